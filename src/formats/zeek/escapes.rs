//! How Zeek spells the bytes of a string.

use std::io::Write;

use data_encoding::HEXLOWER_PERMISSIVE;

use crate::formats::cells;
use crate::value::lanes::{find_any, find_unusual};

/// Reads `\xNN` and `\\`. Any other backslash is itself.
pub(super) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let plain = find_any(text, *b"\\").unwrap_or(text.len());
        let mut byte = [0];
        bytes.extend_from_slice(&text[..plain]);
        text = match &text[plain..] {
            [] => return bytes,
            [b'\\', b'x', high, low, rest @ ..]
                if HEXLOWER_PERMISSIVE.decode_mut(&[*high, *low], &mut byte).is_ok() =>
            {
                rest
            }
            [b'\\', first @ b'\\', rest @ ..] | [first, rest @ ..] => {
                byte = [*first];
                rest
            }
        };
        bytes.extend(byte);
    }
}

/// Appends a cell as Zeek's JSON writer would: as text if all of it is, and otherwise with each
/// byte that is not printable ASCII spelled `\xNN`.
#[inline]
pub(in crate::formats) fn write_string(out: &mut Vec<u8>, cell: &[u8]) {
    match find_unusual(cell, *b"\\", b' '..=b'~') {
        None => cells::write_text(out, cell),
        Some(_) => write_unusual(out, &unescape(cell)),
    }
}

#[cold]
fn write_unusual(out: &mut Vec<u8>, bytes: &[u8]) {
    let is_text = |c: char| !c.is_control() || matches!(c, '\x08' | '\x0c' | '\n' | '\r' | '\t');
    if str::from_utf8(bytes).is_ok_and(|text| text.chars().all(is_text)) {
        return cells::write_text(out, bytes);
    }
    let mut spelled = Vec::new();
    for &byte in bytes {
        if byte.is_ascii() && is_text(byte.into()) {
            spelled.push(byte);
        } else {
            write!(spelled, "\\x{byte:02x}").expect("writing to memory cannot fail");
        }
    }
    cells::write_text(out, &spelled);
}
