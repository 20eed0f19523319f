//! A value as a tracker keeps it: flat and small.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::allocated;
use crate::value::{Arena, Result, Value};

/// Kept text is cut at this many bytes.
pub(super) const MAX_TEXT: usize = 256;

/// A list or map with longer JSON is kept as text. A place from `GEOIP` fits.
const MAX_JSON: usize = 512;

/// A value with more lists and maps in it is kept as text, so that no finding nests too deeply.
const MAX_NESTED: usize = 32;

/// The most that a datum takes when encoded.
pub(super) const MAX_ENCODED: usize = MAX_JSON + 3;

/// The order of the variants is part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Datum<T> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(T),
    /// A list, set or map whose JSON needed no cut.
    Json(T),
}

/// A datum that outlives its observation.
pub(super) type Kept = Datum<String>;

/// The data that were encoded one after another, as far as they are whole.
#[inline]
pub(super) fn each(mut encoded: &[u8]) -> impl Iterator<Item = Datum<&str>> {
    std::iter::from_fn(move || {
        let datum;
        (datum, encoded) = postcard::take_from_bytes(encoded).ok()?;
        Some(datum)
    })
}

impl<'a> Datum<&'a str> {
    #[inline(always)]
    pub fn of(value: Value<'a>, arena: &'a Arena) -> Result<Self> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(number) => Self::Int(number),
            Value::Float(number) if number.is_finite() => Self::Float(number),
            Value::Float(_) => Self::Null,
            Value::Text(text) => Self::Text(cut(text)),
            _ => match value.to_text(arena)? {
                json if json.len() <= MAX_JSON
                    && json.matches(['[', '{']).count() <= MAX_NESTED =>
                {
                    Self::Json(json)
                }
                json => Self::Text(cut(json)),
            },
        })
    }

    #[inline]
    pub fn value(self, arena: &'a Arena) -> Result<Value<'a>> {
        match self {
            Self::Text(text) => Ok(Value::Text(text)),
            Self::Json(json) => Value::from_json(json, arena),
            Self::Bool(flag) => Ok(Value::Bool(flag)),
            _ => Ok(self.number()),
        }
    }

    /// Null for anything but a number.
    #[inline]
    pub fn number(self) -> Value<'static> {
        match self {
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            _ => Value::Null,
        }
    }

    #[inline]
    pub fn float(self) -> Option<f64> {
        self.number().as_float().filter(|number| number.is_finite())
    }

    /// Whether this lies further towards `side` than `other`. A number beats any text, so that a
    /// placeholder such as `-` is never the extreme of a numeric field.
    pub fn beats(self, other: Datum<&str>, side: Ordering) -> bool {
        match (self, other) {
            (_, Datum::Null) => true,
            (Self::Text(a), Datum::Text(b)) => a.cmp(b) == side,
            (_, Datum::Text(_)) => true,
            _ => self.number().order(other.number()) == Ok(Some(side)),
        }
    }
}

impl Kept {
    #[inline]
    pub fn get(&self) -> Datum<&str> {
        self.map(String::as_str)
    }

    /// Replaces the value, and reuses its buffer.
    pub fn set(&mut self, datum: Datum<&str>) {
        let mut buffer = match std::mem::take(self) {
            Self::Text(buffer) | Self::Json(buffer) => buffer,
            _ => String::new(),
        };
        *self = datum.map(|text| {
            buffer.clear();
            buffer.push_str(text);
            buffer
        });
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => allocated(text.capacity()),
            _ => 0,
        }
    }
}

impl<T> Datum<T> {
    #[inline]
    fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Datum<U> {
        match self {
            Self::Null => Datum::Null,
            Self::Bool(flag) => Datum::Bool(*flag),
            Self::Int(number) => Datum::Int(*number),
            Self::Float(number) => Datum::Float(*number),
            Self::Text(text) => Datum::Text(convert(text)),
            Self::Json(json) => Datum::Json(convert(json)),
        }
    }
}

#[inline]
fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT)]
}
