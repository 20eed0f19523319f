//! Turning a row into the event that Zeek would have written as JSON.

use wide::u8x16;

use super::{Header, Marks, escapes};
use crate::event::Snippet;
use crate::formats::batch::Convert;
use crate::formats::cells::{self, MAX_NAME_BYTES};
use crate::formats::lines::trim_end_spaces;
use crate::value::lanes;

pub(super) struct Layout {
    marks: Marks,
    /// The start of every event: a brace, and `_path` if the log has one.
    opening: Vec<u8>,
    columns: Vec<Column>,
}

struct Column {
    key: Snippet,
    kind: Kind,
    is_list: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Bool,
    Text,
    /// The log has no `#types`.
    Unknown,
}

impl Layout {
    pub fn new(header: &Header) -> Result<Self, String> {
        let Header { marks, path, fields, types } = header;
        if fields.is_empty() {
            return Err("no `#fields` line comes before this row".into());
        }
        if !types.is_empty() && types.len() != fields.len() {
            return Err("the `#fields` and `#types` above this row differ in number".into());
        }
        if [path, &marks.empty, &marks.unset].iter().any(|word| word.len() > MAX_NAME_BYTES) {
            return Err(format!(
                "a word in the header is over the limit of {MAX_NAME_BYTES} bytes"
            ));
        }
        let columns = cells::keys(fields)?.into_iter().enumerate();
        let columns = columns.map(|(position, key)| Column::new(key, types.get(position)));
        let mut opening = b"{".to_vec();
        if !path.is_empty() && !fields.iter().any(|field| field == b"_path") {
            opening.extend_from_slice(b"\"_path\":");
            cells::write_text(&mut opening, path);
            opening.push(b',');
        }
        Ok(Self { marks: marks.clone(), opening, columns: columns.collect() })
    }

    fn write_list(&self, out: &mut Vec<u8>, kind: Kind, cell: &[u8], is_plain: bool) {
        out.push(b'[');
        if !is_mark(cell, &self.marks.empty) {
            for item in cell.split(|&byte| byte == self.marks.set_separator) {
                if is_mark(item, &self.marks.unset) {
                    out.extend_from_slice(b"null");
                } else {
                    self.write_value(out, kind, item, is_plain);
                }
                out.push(b',');
            }
        }
        cells::close(out, b']');
    }

    /// `is_plain` tells that nothing in the row needs an escape.
    #[inline(always)]
    fn write_value(&self, out: &mut Vec<u8>, kind: Kind, cell: &[u8], is_plain: bool) {
        match (kind, cell) {
            (Kind::Number, _) if is_number(cell) => out.extend_from_slice(cell),
            (Kind::Number, b"nan" | b"-nan" | b"inf" | b"-inf") => out.extend_from_slice(b"null"),
            (Kind::Bool, b"T") => out.extend_from_slice(b"true"),
            (Kind::Bool, b"F") => out.extend_from_slice(b"false"),
            (Kind::Unknown, _) if cells::is_plain_number(cell) => out.extend_from_slice(cell),
            _ if is_mark(cell, &self.marks.empty) => out.extend_from_slice(b"\"\""),
            // So is a cell that defies its type, such as a time that `zeek-cut -d` spelled out.
            _ if is_plain => {
                out.push(b'"');
                out.extend_from_slice(cell);
                out.push(b'"');
            }
            _ => escapes::write_string(out, cell),
        }
    }
}

impl Convert for Layout {
    fn convert(&self, row: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let separator = self.marks.separator;
        let row = if self.marks.is_padded { trim_end_spaces(row) } else { row };
        let is_unusual = |bytes: u8x16| {
            let is = |byte| bytes.simd_eq(u8x16::splat(byte));
            !(lanes::between(bytes, b' ', b'~') | is(separator)) | is(b'"') | is(b'\\')
        };
        let is_plain = lanes::find(row, is_unusual).is_none();
        let before = out.len();
        out.extend_from_slice(&self.opening);
        let mut ends = lanes::positions(row, separator);
        let mut start = 0;
        let refuse = |out: &mut Vec<u8>| {
            out.truncate(before);
            let width = lanes::positions(row, separator).count() + 1;
            Err(cells::wrong_width(width, self.columns.len()))
        };
        for column in &self.columns {
            let end = ends.next().unwrap_or(row.len());
            let Some(cell) = row.get(std::mem::replace(&mut start, end + 1)..end) else {
                return refuse(out);
            };
            if is_mark(cell, &self.marks.unset) {
                continue;
            }
            column.key.append_to(out);
            if column.is_list {
                self.write_list(out, column.kind, cell, is_plain);
            } else {
                self.write_value(out, column.kind, cell, is_plain);
            }
            out.push(b',');
        }
        // A spreadsheet pads each row to the width of the `#fields` line.
        if row.iter().skip(start).any(|byte| *byte != separator) {
            return refuse(out);
        }
        cells::close(out, b'}');
        Ok(())
    }
}

impl Column {
    fn new(key: Box<[u8]>, type_name: Option<&Vec<u8>>) -> Self {
        let key = Snippet::new(&key);
        let Some(name) = type_name else {
            return Self { key, kind: Kind::Unknown, is_list: false };
        };
        // `set[addr]` and `vector[count]`; old logs say `table[addr]`.
        let item = name.split(|byte| b"[]".contains(byte)).nth(1);
        let kind = match item.unwrap_or(name) {
            b"count" | b"int" | b"port" | b"double" | b"time" | b"interval" => Kind::Number,
            b"bool" => Kind::Bool,
            _ => Kind::Text,
        };
        Self { key, kind, is_list: item.is_some() }
    }
}

/// Marks are a few bytes long, too few to be worth a call to `memcmp`.
#[inline]
fn is_mark(cell: &[u8], mark: &[u8]) -> bool {
    cell.len() == mark.len() && cell.iter().zip(mark).all(|(a, b)| a == b)
}

/// Zeek writes very large and very small numbers with an exponent.
#[inline]
fn is_number(cell: &[u8]) -> bool {
    cells::decimal(cell).is_some()
        || cell.iter().any(|byte| matches!(byte, b'e' | b'E'))
            && serde_json::from_slice::<f64>(cell).is_ok()
}
