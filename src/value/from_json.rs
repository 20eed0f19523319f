//! Reading JSON text as a value.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::arena::too_large;
use super::{Arena, Error, MAX_BYTES, MAX_DEPTH, Result, Value};

/// Room for the items of most lists and maps.
const USUAL_ITEMS: usize = 16;

impl<'a> Value<'a> {
    /// Reads JSON text. With a repeated key the last one counts. A number that is too large for a
    /// float is read as the text that spells it.
    pub fn from_json(json: &'a str, arena: &'a Arena) -> Result<Self> {
        arena.check_room()?;
        let value = read(json, arena).or_else(|error| {
            if error.to_string().starts_with("number out of range") {
                read(quote_huge_numbers(json, arena), arena)
            } else {
                Err(error)
            }
        });
        value.map_err(|error| Error::new(format_args!("invalid JSON: {error}")))
    }
}

fn read<'a>(json: &'a str, arena: &'a Arena) -> serde_json::Result<Value<'a>> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    let value = Reader { arena, depth: 0 }.deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

/// serde_json refuses `1e999`, and one such number must not hide all that lies around it.
#[cold]
fn quote_huge_numbers<'a>(json: &str, arena: &'a Arena) -> &'a str {
    static TEXT_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"#)
            .expect("the pattern is valid")
    });
    let mut quoted = String::new();
    let mut copied = 0;
    for token in TEXT_OR_NUMBER.find_iter(json) {
        if token.as_str().parse().is_ok_and(f64::is_infinite) {
            quoted.extend([&json[copied..token.start()], "\"", token.as_str(), "\""]);
            copied = token.end();
        }
    }
    arena.bump().alloc_str(&(quoted + &json[copied..]))
}

/// Collects outside the arena, which could not take back what a growing list leaves behind. That
/// way the largest event fits in it, whatever its shape.
fn gather<T, E: de::Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut items = Vec::with_capacity(USUAL_ITEMS);
    while let Some(item) = next()? {
        if items.len() == MAX_BYTES / 2 {
            return Err(E::custom(too_large()));
        }
        items.push(item);
    }
    Ok(items)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    arena: &'a Arena,
    depth: usize,
}

impl Reader<'_> {
    fn nested<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("it nests deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'a> DeserializeSeed<'a> for Reader<'a> {
    type Value = Value<'a>;

    fn deserialize<D: de::Deserializer<'a>>(self, deserializer: D) -> Result<Value<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Reader<'a> {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value<'a>, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value<'a>, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value<'a>, E> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value<'a>, E> {
        Ok(number.into())
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(text.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value<'a>, E> {
        self.arena.text(text).map(Value::Text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Value<'a>, A::Error> {
        let inner = self.nested()?;
        let items = gather(|| items.next_element_seed(inner))?;
        self.arena.list(items).map_err(de::Error::custom)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Value<'a>, A::Error> {
        let inner = self.nested()?;
        let entries = gather(|| match members.next_entry_seed(inner, inner)? {
            Some((Value::Text(key), value)) => Ok(Some((key, value))),
            _ => Ok(None),
        })?;
        self.arena.map(entries).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_too_large_for_a_float_is_its_text() {
        let arena = Arena::default();
        let value = Value::from_json(r#"{"\"1e999": [1e308, -1.5E+999, "1e999"]}"#, &arena);
        let list = value.unwrap().find("\"1e999").unwrap();
        let items = list.items().unwrap();
        assert!(matches!(
            items,
            [Value::Float(1e308), Value::Text("-1.5E+999"), Value::Text("1e999")]
        ));
        assert_eq!(items[1].as_float(), Some(f64::NEG_INFINITY));
        assert!(Value::from_json("[1e999 1]", &arena).is_err());
    }
}
