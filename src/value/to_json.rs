//! Writing a value as JSON text.

use std::fmt;

use super::{Result, Value, fail};

/// How to write NaN and the infinities, which JSON lacks.
#[derive(Clone, Copy, PartialEq)]
enum NonFinite {
    Null,
    Bare,
}

impl Value<'_> {
    /// Appends the value as valid JSON, in which NaN and the infinities are null.
    #[inline]
    pub fn write_json(self, out: &mut Vec<u8>) -> Result<()> {
        self.write(out, NonFinite::Null)
    }

    /// The value as JSON, with `NaN` and `Infinity` bare.
    pub fn to_json(self) -> Result<String> {
        let mut out = Vec::new();
        self.write(&mut out, NonFinite::Bare)?;
        Ok(String::from_utf8(out).expect("only text was written"))
    }

    #[inline]
    fn write(self, out: &mut Vec<u8>, non_finite: NonFinite) -> Result<()> {
        match self {
            Self::Text(text) => write_string(out, text),
            Self::Bool(true) => out.extend_from_slice(b"true"),
            Self::Bool(false) => out.extend_from_slice(b"false"),
            Self::Int(number) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            }
            Self::Float(number) if number.is_finite() || non_finite == NonFinite::Bare => {
                with_float_text(number, |text| out.extend_from_slice(text.as_bytes()));
            }
            Self::Null | Self::Float(_) => out.extend_from_slice(b"null"),
            _ => return self.write_nested(out, non_finite),
        }
        Ok(())
    }

    fn write_nested(self, out: &mut Vec<u8>, non_finite: NonFinite) -> Result<()> {
        match self {
            Self::List(items) | Self::Set(items) => {
                out.push(b'[');
                for (position, item) in items.iter().enumerate() {
                    out.extend((position > 0).then_some(b','));
                    item.write(out, non_finite)?;
                }
                out.push(b']');
            }
            Self::Map(map) => {
                out.push(b'{');
                for (position, (key, value)) in map.iter().enumerate() {
                    out.extend((position > 0).then_some(b','));
                    write_string(out, key);
                    out.push(b':');
                    value.write(out, non_finite)?;
                }
                out.push(b'}');
            }
            _ => fail!("{} cannot be written as JSON or text", self.kind()),
        }
        Ok(())
    }
}

/// Shows the value as JSON, or its kind if it has no JSON.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_json() {
            Ok(json) => f.write_str(&json),
            Err(_) => write!(f, "<{}>", self.kind()),
        }
    }
}

/// Lends the shortest text that reads back as the same float.
#[inline]
pub(super) fn with_float_text<T>(number: f64, lend: impl FnOnce(&str) -> T) -> T {
    let mut buffer = zmij::Buffer::new();
    match number {
        f64::INFINITY => lend("Infinity"),
        f64::NEG_INFINITY => lend("-Infinity"),
        _ if number.abs() >= 1e15 => lend(&buffer.format(number).replace('+', "")),
        _ => lend(buffer.format(number)),
    }
}

/// Appends text as a JSON string.
#[inline]
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_escaped(out, text);
    out.push(b'"');
}

/// Appends the inside of a JSON string.
#[inline]
pub(crate) fn write_escaped(out: &mut Vec<u8>, text: &str) {
    let special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    // A fold, unlike `any`, has no early exit and so is vectorised.
    if text.as_bytes().iter().fold(false, |found, byte| found | special(byte)) {
        let quoted = serde_json::to_vec(text).expect("text always serialises");
        out.extend_from_slice(&quoted[1..quoted.len() - 1]);
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}
