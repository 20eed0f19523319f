//! Reading JSON text as a value.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::{Arena, Error, ListBuilder, MAX_DEPTH, Result, Value};

impl<'a> Value<'a> {
    /// Reads JSON text. With a repeated key the last one counts.
    pub fn from_json(json: &'a str, arena: &'a Arena) -> Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        deserializer.disable_recursion_limit();
        Reader { arena, depth: 0 }
            .deserialize(&mut deserializer)
            .and_then(|value| deserializer.end().map(|()| value))
            .map_err(|error| Error::new(format_args!("invalid JSON: {error}")))
    }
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
        let mut list = ListBuilder::with_capacity(self.arena, 4);
        while let Some(item) = items.next_element_seed(inner)? {
            list.push(item).map_err(de::Error::custom)?;
        }
        list.finish().map_err(de::Error::custom)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Value<'a>, A::Error> {
        let inner = self.nested()?;
        let mut entries = bumpalo::collections::Vec::new_in(self.arena.bump());
        while let Some((Value::Text(key), value)) = members.next_entry_seed(inner, inner)? {
            entries.push((key, value));
        }
        self.arena.map(entries).map_err(de::Error::custom)
    }
}
