//! One total order for many values.
//!
//! `<` is not such an order: `'10' < '9'` as texts, yet `'9' < 9.5` and `9.5 < '10'` as numbers.
//! So the values first agree on one kind, and are all compared as that.

use std::cmp::Ordering;
use std::mem::discriminant;

use crate::value::{Error, Result, Value};

/// The kind as which some values are compared, given by one of them.
#[derive(Clone, Copy)]
pub(in crate::functions) struct Scale<'a>(Value<'a>);

impl<'a> Scale<'a> {
    /// Numbers if any value is one, else the kind of the first that is not null.
    #[inline]
    pub fn of(values: impl Iterator<Item = Value<'a>> + Clone) -> Self {
        let number = values.clone().find(|value| matches!(value, Value::Int(_) | Value::Float(_)));
        Self(number.or_else(|| values.clone().find(|value| !value.is_null())).unwrap_or_default())
    }

    /// The value in the form that [`compare`] takes.
    #[inline]
    pub fn place(self, value: Value<'a>) -> Result<Value<'a>> {
        let placed = match self.0 {
            _ if value.is_null() => Some(value),
            Value::Int(_) | Value::Float(_) => value.as_number(),
            Value::Text(_) | Value::Bool(_) => {
                (discriminant(&value) == discriminant(&self.0)).then_some(value)
            }
            _ => return Err(Error::expected("a number or text", value)),
        };
        placed.ok_or_else(|| Error::expected(self.0.kind(), value))
    }
}

/// Compares two values that one scale has placed. NaN follows the numbers, and null follows all.
#[inline]
pub(in crate::functions) fn compare(a: Value<'_>, b: Value<'_>) -> Ordering {
    let tier = |value: Value<'_>| (value.is_null(), value.as_float().is_some_and(f64::is_nan));
    a.order(b).ok().flatten().unwrap_or_else(|| tier(a).cmp(&tier(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_total_where_less_than_is_not() {
        let values = [
            Value::Text("9"),
            Value::Float(9.5),
            Value::Text("10"),
            Value::Float(9007199254740992.0),
            Value::Int(9007199254740993),
            Value::Float(f64::INFINITY),
            Value::Float(f64::NAN),
            Value::Null,
        ];
        let scale = Scale::of(values.into_iter());
        let placed = values.map(|value| scale.place(value).unwrap());
        for (i, a) in placed.iter().enumerate() {
            for (j, b) in placed.iter().enumerate() {
                assert_eq!(compare(*a, *b), i.cmp(&j), "{a} against {b}");
            }
        }
    }
}
