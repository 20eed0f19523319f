//! Equality, order and membership.

use std::cmp::Ordering;

use super::{Error, Result, Value, ValueIndex, fail};

impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Null, other) | (other, Self::Null) => other.is_null(),
            (a, b) => equal(a, b),
        }
    }
}

fn equal(a: Value<'_>, b: Value<'_>) -> bool {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Text(text), other) | (other, Value::Text(text)) => {
            spelled(text).is_some_and(|spelled| spelled == other)
        }
        (Value::List(a), Value::List(b)) => a[..] == b[..],
        (Value::Set(a), Value::Set(b)) => {
            let index = ValueIndex::of(b);
            a.len() == b.len() && a.iter().all(|item| index.contains(b, *item))
        }
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, value)| b.get(key) == Some(*value))
        }
        _ => order_numbers(a, b) == Some(Ordering::Equal),
    }
}

/// The number or boolean that text spells.
#[inline]
pub(crate) fn spelled(text: &str) -> Option<Value<'static>> {
    if text.eq_ignore_ascii_case("true") {
        Some(Value::Bool(true))
    } else if text.eq_ignore_ascii_case("false") {
        Some(Value::Bool(false))
    } else {
        Value::Text(text).as_number()
    }
}

/// Exact, also for integers that no float can hold. `None` for NaN and for other kinds.
fn order_numbers(a: Value<'_>, b: Value<'_>) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(&b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(&b),
        (Value::Int(a), Value::Float(b)) => {
            let rounded = (a as f64).partial_cmp(&b)?;
            Some(rounded.then_with(|| i128::from(a).cmp(&(b as i128))))
        }
        (Value::Float(_), Value::Int(_)) => order_numbers(b, a).map(Ordering::reverse),
        _ => None,
    }
}

impl<'a> Value<'a> {
    /// Orders two values as `<` does. Null and NaN have no place in the order.
    #[inline]
    pub(crate) fn order(self, other: Self) -> Result<Option<Ordering>> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Ok(Some(a.cmp(&b))),
            _ => self.order_mixed(other),
        }
    }

    fn order_mixed(self, other: Self) -> Result<Option<Ordering>> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => Ok(None),
            (Self::Text(a), Self::Text(b)) => Ok(Some(a.cmp(b))),
            (Self::Bool(a), Self::Bool(b)) => Ok(Some(a.cmp(&b))),
            _ => match (self.as_number(), other.as_number()) {
                (Some(a), Some(b)) => Ok(order_numbers(a, b)),
                _ => fail!("cannot order {} against {}", self.brief(), other.brief()),
            },
        }
    }

    /// `item in self`: an item of a list or set, a key of a map, or a part of text.
    pub fn contains(self, item: Self) -> Result<bool> {
        Ok(match self {
            Self::Null => false,
            Self::List(items) | Self::Set(items) => items.contains(&item),
            Self::Map(map) => map.lookup(item).is_some(),
            Self::Text(text) => item.scalar_text().is_some_and(|part| text.contains(&*part)),
            // A number stands for its text only where text is looked for: `5 in 5` is a mistake.
            _ => match (self.scalar_text(), item) {
                (Some(text), Self::Text(part)) => text.contains(part),
                (Some(_), Self::Null) => false,
                _ => return Err(Error::expected("text or a collection", self)),
            },
        })
    }
}
