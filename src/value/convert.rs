//! Reading a value as a number, as text or as an address.

use std::borrow::Cow;
use std::net::IpAddr;

use super::address::read_address;
use super::to_json::with_float_text;
use super::{Arena, Result, TextBuffer, Value};

/// Longer text spells no number. It is read again for each item that it is compared with.
const MAX_NUMBER_BYTES: usize = 400;

/// How much of a value an error message quotes, in characters.
const QUOTED: usize = 60;

impl<'a> Value<'a> {
    /// The integer or float that the value is, or that its text spells.
    #[inline]
    pub fn as_number(self) -> Option<Value<'static>> {
        match self {
            Self::Int(number) => Some(Value::Int(number)),
            Self::Float(number) => Some(Value::Float(number)),
            Self::Text(text) if text.len() <= MAX_NUMBER_BYTES => parse_number(text),
            _ => None,
        }
    }

    /// The value as a float, if it is or spells a number.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        match self.as_number()? {
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The value as an integer, if it is or spells a whole number that fits.
    #[inline]
    pub fn as_int(self) -> Option<i64> {
        match self.as_number()? {
            Value::Int(number) => Some(number),
            Value::Float(number) if number.fract() == 0.0 => i64::try_from(number as i128).ok(),
            _ => None,
        }
    }

    /// The address that the value's text spells, less any port or white space. An IPv4-mapped
    /// address is its IPv4 address.
    #[inline]
    pub fn as_ip(self) -> Option<IpAddr> {
        match self {
            Self::Text(text) => read_address(text),
            _ => None,
        }
    }

    /// The text of a number, a boolean or text.
    pub(crate) fn scalar_text(self) -> Option<Cow<'a, str>> {
        Some(match self {
            Self::Text(text) => text.into(),
            Self::Bool(flag) => if flag { "true" } else { "false" }.into(),
            Self::Int(number) => number.to_string().into(),
            Self::Float(number) => with_float_text(number, str::to_owned).into(),
            _ => return None,
        })
    }

    /// The text under which a map keeps this key. Numbers are equal by value, so `443.0` is `443`.
    #[inline]
    pub(crate) fn to_key(self, arena: &'a Arena) -> Result<&'a str> {
        let whole = if let Self::Float(_) = self { self.as_int() } else { None };
        whole.map_or(self, Self::Int).to_text(arena)
    }

    /// The value as `TO_STRING` gives it: text as it is, and anything else as JSON.
    #[inline]
    pub fn to_text(self, arena: &'a Arena) -> Result<&'a str> {
        match self {
            Self::Text(text) => Ok(text),
            _ => arena.write_text(|buffer| buffer.value(self)),
        }
    }

    /// The kind of value and its start, for messages.
    pub(crate) fn brief(self) -> String {
        match self {
            Self::Text(text) => match text.char_indices().nth(QUOTED) {
                Some((cut, _)) => format!("the text '{}...'", &text[..cut]),
                None => format!("the text '{text}'"),
            },
            Self::Int(_) | Self::Float(_) => format!("the number {self}"),
            Self::Bool(flag) => flag.to_string(),
            _ => self.kind().to_owned(),
        }
    }
}

impl TextBuffer {
    /// Appends a value as [`Value::to_text`] spells it.
    #[inline]
    pub fn value(&mut self, value: Value<'_>) -> Result<()> {
        match value {
            Value::Text(text) => self.push(text),
            Value::Int(number) => self.push(itoa::Buffer::new().format(number)),
            Value::Float(number) => with_float_text(number, |text| self.push(text)),
            _ => self.push(&value.to_json()?),
        }
    }
}

/// Reads a decimal number. Whole numbers that fit in 64 bits are integers.
#[inline]
pub(crate) fn parse_number(text: &str) -> Option<Value<'static>> {
    // This keeps out `inf` and `nan`, which Rust would read, and most other text at once.
    if !text.ends_with(|last: char| last.is_ascii_digit() || last == '.') {
        return None;
    }
    text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok()
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),+) => {$(
        impl<'a> From<$from> for Value<'a> {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value)
            }
        }
    )+};
}
value_from!(bool => Bool, i64 => Int, f64 => Float, &'a str => Text);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
