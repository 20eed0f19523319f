//! The types that a built-in can return.

use crate::value::{Arena, Result, Value};

/// A type that a built-in can return.
pub(crate) trait Output<'a> {
    /// What the function gives for a missing input.
    const EMPTY: Value<'static> = Value::Null;

    /// Whether the function is a test, which is true or false.
    const IS_TEST: bool = matches!(Self::EMPTY, Value::Bool(_));

    fn into_value(self, arena: &'a Arena) -> Result<Value<'a>>;
}

macro_rules! direct {
    ($($type:ty),+) => {$(
        impl<'a> Output<'a> for $type {
            #[inline(always)]
            fn into_value(self, _: &'a Arena) -> Result<Value<'a>> {
                Ok(self.into())
            }
        }
    )+};
}
direct!(Value<'a>, &'a str, i64, f64);

impl<'a> Output<'a> for bool {
    const EMPTY: Value<'static> = Value::Bool(false);

    #[inline(always)]
    fn into_value(self, _: &'a Arena) -> Result<Value<'a>> {
        Ok(self.into())
    }
}

impl<'a> Output<'a> for usize {
    #[inline(always)]
    fn into_value(self, _: &'a Arena) -> Result<Value<'a>> {
        Ok(Value::Int(self as i64))
    }
}

impl<'a> Output<'a> for String {
    fn into_value(self, arena: &'a Arena) -> Result<Value<'a>> {
        arena.text(&self).map(Value::Text)
    }
}

impl<'a, T: Output<'a>> Output<'a> for Option<T> {
    #[inline(always)]
    fn into_value(self, arena: &'a Arena) -> Result<Value<'a>> {
        self.map_or(Ok(Value::Null), |output| output.into_value(arena))
    }
}

impl<'a, T: Output<'a>> Output<'a> for Result<T> {
    const EMPTY: Value<'static> = T::EMPTY;

    #[inline(always)]
    fn into_value(self, arena: &'a Arena) -> Result<Value<'a>> {
        self?.into_value(arena)
    }
}
