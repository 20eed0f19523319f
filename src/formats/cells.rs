//! Writing the cells of a row as JSON.

use std::collections::HashSet;

use crate::value::lanes::find_unusual;
use crate::value::write_escaped;

/// With these, the JSON of a row stays within a fixed multiple of its size.
pub(super) const MAX_COLUMNS: usize = 4096;
pub(super) const MAX_NAME_BYTES: usize = 256;

/// The `"name":` of each column. No cell is lost: the third column is `column_3` if it has no
/// name, and `name_3` if its name is taken.
pub(super) fn keys(names: &[impl AsRef<[u8]>]) -> Result<Vec<Box<[u8]>>, String> {
    if names.len() > MAX_COLUMNS {
        return Err(format!("the header has more than the limit of {MAX_COLUMNS} columns"));
    }
    if names.iter().any(|name| name.as_ref().len() > MAX_NAME_BYTES) {
        return Err(format!("a column's name is over the limit of {MAX_NAME_BYTES} bytes"));
    }
    let mut taken = HashSet::new();
    let key = |(name, column): (&[u8], usize)| {
        let mut name = name.to_vec();
        if name.is_empty() {
            name = format!("column_{column}").into();
        }
        while !taken.insert(name.clone()) {
            name.extend_from_slice(format!("_{column}").as_bytes());
        }
        let mut key = Vec::new();
        write_text(&mut key, &name);
        key.push(b':');
        key.into()
    };
    Ok(names.iter().map(AsRef::as_ref).zip(1..).map(key).collect())
}

/// Ends an object or array in which a comma follows every item.
pub(super) fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

pub(super) fn wrong_width(found: usize, expected: usize) -> String {
    let columns = if found == 1 { "column" } else { "columns" };
    format!("the row has {found} {columns}, but the header has {expected}")
}

/// Appends a JSON string. Invalid UTF-8 stays, to be repaired and tagged as in any event.
#[inline]
pub(super) fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    write_quoted(out, text, 1);
}

/// Appends a number if the text is plainly one, and else a string.
#[inline]
pub(super) fn write_typed(out: &mut Vec<u8>, text: &[u8]) {
    if is_plain_number(text) { out.extend_from_slice(text) } else { write_text(out, text) }
}

/// Like [`write_text`], for text in which each quote is spelled as `quote_length` of them.
#[inline]
pub(super) fn write_quoted(out: &mut Vec<u8>, mut text: &[u8], quote_length: usize) {
    out.push(b'"');
    while let Some(position) = find_unusual(text, *b"\"\\", b' '..=u8::MAX) {
        out.extend_from_slice(&text[..position]);
        let byte = text[position];
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\t' => out.extend_from_slice(b"\\t"),
            _ => write_escaped(out, char::from(byte).encode_utf8(&mut [0; 4])),
        }
        text = &text[position + if byte == b'"' { quote_length } else { 1 }..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

/// Whether a cell of unknown type is a number that any reader of JSON holds without loss. Leading
/// zeros, a plus sign, an exponent or too many digits suggest an identifier instead.
#[inline]
pub(super) fn is_plain_number(cell: &[u8]) -> bool {
    match decimal(cell) {
        Some((whole, 0)) => {
            cell != b"-0" && (whole.len(), whole) <= (16, b"9007199254740992".as_slice())
        }
        Some((whole, places)) => whole.len() + places <= 17,
        None => false,
    }
}

/// The whole digits and the number of places, if this is a JSON number with no exponent.
#[inline]
pub(super) fn decimal(cell: &[u8]) -> Option<(&[u8], usize)> {
    let cell = cell.strip_prefix(b"-").unwrap_or(cell);
    let first_other = |text| find_unusual(text, [], b'0'..=b'9');
    let digits = first_other(cell).unwrap_or(cell.len());
    match cell.split_at(digits) {
        ([] | [b'0', _, ..], _) | (_, b".") => None,
        (whole, []) => Some((whole, 0)),
        (whole, [b'.', places @ ..]) if first_other(places).is_none() => {
            Some((whole, places.len()))
        }
        _ => None,
    }
}
