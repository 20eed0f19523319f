//! Values, their conversions and their comparisons.
//!
//! A [`Value`] is `Copy` and owns nothing. It borrows from the event's line, from the program's
//! constants or from an [`Arena`] that is emptied after each event.

mod address;
mod arena;
mod collection;
mod compare;
mod convert;
mod error;
mod from_json;
pub(crate) mod glob;
mod index;
pub(crate) mod lanes;
mod needle;
mod opaque;
mod owned;
mod path;
mod time;
mod to_json;
mod unescape;
mod url;

pub(crate) use address::{may_be_ipv6, parse_ip, parse_ipv4};
pub use arena::{Arena, TextBuffer};
pub use collection::{List, ListBuilder, Map};
pub(crate) use compare::spelled;
pub(crate) use convert::parse_number;
pub(crate) use error::fail;
pub use error::{Error, Result};
pub(crate) use index::ValueIndex;
pub(crate) use needle::Needle;
pub use opaque::Opaque;
pub use owned::OwnedValue;
pub(crate) use time::{read_local_time, read_time};
pub(crate) use to_json::{needs_escape, write_escaped, write_string};
pub(crate) use unescape::unescape;
pub(crate) use url::Url;

/// The largest value that a rule may compute, in bytes of JSON.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// How deeply lists and maps may nest, in events and in computed values.
pub(crate) const MAX_DEPTH: usize = 128;

/// A value of the rule language. `==` is the language's equality.
#[derive(Clone, Copy, Debug, Default)]
// A value then moves as three whole words. With a one-byte tag, the padding after it is copied in
// overlapping pieces, which stalls the processor.
#[repr(u64)]
pub enum Value<'a> {
    /// No value; also what a missing field reads as.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A 64-bit integer.
    Int(i64),
    /// A 64-bit float.
    Float(f64),
    /// Unicode text.
    Text(&'a str),
    /// Items in order.
    List(&'a List<'a>),
    /// Distinct items, in the order in which they were added.
    Set(&'a List<'a>),
    /// Values under text keys, in the order in which they were added.
    Map(&'a Map<'a>),
    /// A sketch or summary that only its own functions can read.
    Opaque(&'a Opaque),
}

impl<'a> Value<'a> {
    /// Tells whether this is null.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// Reads the value as a condition.
    #[inline]
    pub fn is_true(self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => flag,
            Self::Int(number) => number != 0,
            Self::Float(number) => number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty() && !text.eq_ignore_ascii_case("false"),
            Self::List(list) | Self::Set(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Opaque(_) => true,
        }
    }

    /// The items of a list or a set.
    #[inline]
    pub fn items(self) -> Option<&'a [Value<'a>]> {
        match self {
            Self::List(list) | Self::Set(list) => Some(list),
            _ => None,
        }
    }

    /// The kind of value, as messages name it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Opaque(opaque) => opaque.kind(),
        }
    }

    /// About the length of the value's JSON, and never more. Shared parts count each time, so
    /// this bounds the work of any walk over the value.
    #[inline]
    pub(crate) fn weight(self) -> usize {
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => 1,
            Self::Text(text) => text.len(),
            Self::List(list) | Self::Set(list) => list.size().weight,
            Self::Map(map) => map.size().weight,
            Self::Opaque(opaque) => opaque.bytes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_and_its_result_are_three_words() {
        assert_eq!(size_of::<Value>(), 24);
        assert_eq!(size_of::<Result<Value>>(), 24);
    }
}
