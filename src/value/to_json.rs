//! Writing a value as JSON text.

use std::fmt;

use wide::u8x16;

use super::lanes;
use super::{Result, Value, fail};

/// How to write NaN and the infinities, which JSON lacks.
#[derive(Clone, Copy, PartialEq)]
enum NonFinite {
    Null,
    Bare,
}

impl Value<'_> {
    /// Appends the value as valid JSON, in which NaN and the infinities are null.
    #[inline(always)]
    pub(crate) fn write_json(self, out: &mut Vec<u8>) -> Result<()> {
        self.write(out, NonFinite::Null)
    }

    /// The value as JSON, with `NaN` and `Infinity` bare.
    pub fn to_json(self) -> Result<String> {
        let mut out = Vec::new();
        self.write(&mut out, NonFinite::Bare)?;
        Ok(String::from_utf8(out).expect("only text was written"))
    }

    #[inline(always)]
    fn write(self, out: &mut Vec<u8>, non_finite: NonFinite) -> Result<()> {
        match self {
            Self::Text(text) => write_string(out, text),
            Self::Bool(flag) => write_bool(out, flag),
            Self::Int(number) => write_int(out, number),
            Self::Float(number) => write_float(out, number, non_finite),
            _ => return self.write_other(out, non_finite),
        }
        Ok(())
    }

    #[inline(never)]
    fn write_other(self, out: &mut Vec<u8>, non_finite: NonFinite) -> Result<()> {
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
            Self::Null => out.extend_from_slice(b"null"),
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

#[inline(never)]
fn write_int(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline(never)]
fn write_float(out: &mut Vec<u8>, number: f64, non_finite: NonFinite) {
    if (1.0..1e15).contains(&number) && number as i64 as f64 == number {
        // Scores are such numbers. Gain: 3%.
        write_int(out, number as i64);
        out.extend_from_slice(b".0");
    } else if number.is_finite() || non_finite == NonFinite::Bare {
        with_float_text(number, |text| out.extend_from_slice(text.as_bytes()));
    } else {
        out.extend_from_slice(b"null");
    }
}

/// Has no branch, because a processor cannot guess the flag. Gain: 1.2%.
#[inline(always)]
fn write_bool(out: &mut Vec<u8>, flag: bool) {
    let end = out.len() + 5 - usize::from(flag);
    let [yes, no] = [*b"true    ", *b"false   "].map(u64::from_le_bytes);
    out.extend_from_slice(&std::hint::select_unpredictable(flag, yes, no).to_le_bytes());
    out.truncate(end);
}

/// Appends text as a JSON string.
#[inline(always)]
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_escaped(out, text);
    out.push(b'"');
}

/// Appends the inside of a JSON string.
#[inline(always)]
pub(crate) fn write_escaped(out: &mut Vec<u8>, text: &str) {
    // Most text needs no escape. Gain: 3%.
    if lanes::find(text.as_bytes(), needs_escape).is_some() {
        write_with_escapes(out, text);
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

#[cold]
fn write_with_escapes(out: &mut Vec<u8>, text: &str) {
    let start = out.len();
    serde_json::to_writer(&mut *out, text).expect("text always serialises");
    out.pop();
    out.remove(start);
}

/// Picks the bytes that a JSON string cannot hold as they are.
#[inline(always)]
pub(crate) fn needs_escape(bytes: u8x16) -> u8x16 {
    // Flipping bit 1 maps the quote to 0x20 and keeps control characters below it.
    let flipped = bytes ^ u8x16::splat(2);
    flipped.min(u8x16::splat(0x20)).simd_eq(flipped) | bytes.simd_eq(u8x16::splat(b'\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_is_escaped_wherever_it_stands() {
        for (length, special) in
            (0..40).flat_map(|length| ['"', '\\', '\n', 'é'].map(|c| (length, c)))
        {
            for position in 0..=length {
                let mut text = "a".repeat(length);
                text.insert(position, special);
                assert_eq!(Value::Text(&text).to_string(), serde_json::to_string(&text).unwrap());
            }
        }
    }

    #[test]
    fn whole_floats_are_written_like_any_other() {
        for number in [0.0, -0.0, 1.0, 45.0, -45.0, 2.5, 999_999_999_999_999.0, 1e15] {
            assert_eq!(Value::Float(number).to_string(), with_float_text(number, str::to_owned));
        }
    }
}
