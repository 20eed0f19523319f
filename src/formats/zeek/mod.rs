//! Zeek's tab-separated logs, alone or joined end to end.

mod escapes;
mod row;

use std::sync::Arc;

use super::buffer::ReadBuffer;
use super::lines::{Lines, trim_end_spaces};
use super::{Batch, Cutter};
pub(super) use escapes::write_string;
use row::Layout;

#[derive(Default)]
pub(super) struct Zeek {
    lines: Lines,
    header: Header,
    /// Made from the header when its first row comes.
    layout: Option<Result<Arc<Layout>, String>>,
}

impl Cutter for Zeek {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while let Some(cut) = self.lines.next(buffer) {
            // Zeek escapes a `#` that would start a row.
            if let Some(directive) = buffer.text(&cut).strip_prefix(b"#") {
                if self.header.read(directive) {
                    self.layout = None;
                }
                continue;
            }
            match self.layout.get_or_insert_with(|| Layout::new(&self.header).map(Arc::new)) {
                Ok(layout) => batch.push_for(cut, layout),
                Err(why) => batch.push_rejected(cut, why),
            }
        }
    }
}

/// What the `#` lines above a log's rows say.
struct Header {
    marks: Marks,
    path: Vec<u8>,
    fields: Vec<Vec<u8>>,
    types: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct Marks {
    separator: u8,
    set_separator: u8,
    empty: Vec<u8>,
    unset: Vec<u8>,
    /// Whether lines end in spaces that are not theirs, as when copied from a terminal.
    is_padded: bool,
}

impl Default for Header {
    fn default() -> Self {
        let empty = b"(empty)".into();
        let unset = b"-".into();
        let marks = Marks { separator: b'\t', set_separator: b',', empty, unset, is_padded: false };
        Self { marks, path: Vec::new(), fields: Vec::new(), types: Vec::new() }
    }
}

impl Header {
    /// Returns false for `#open`, `#close` and comments, which say nothing of the rows.
    fn read(&mut self, directive: &[u8]) -> bool {
        if let Some(separator) = directive.strip_prefix(b"separator ") {
            *self = Self::default();
            self.marks.separator = match &escapes::unescape(separator)[..] {
                [b'\\', b't', ..] => b'\t',
                spelled => *spelled.first().unwrap_or(&b' '),
            };
            return true;
        }
        let separator = self.marks.separator;
        let mut words =
            trim_end_spaces(directive).split(|&byte| byte == separator).map(escapes::unescape);
        match &words.next().unwrap_or_default()[..] {
            b"set_separator" => {
                self.marks.set_separator = words.flatten().next().unwrap_or(separator);
            }
            b"empty_field" => self.marks.empty = words.next().unwrap_or_default(),
            b"unset_field" => self.marks.unset = words.next().unwrap_or_default(),
            b"path" => self.path = words.next().unwrap_or_default(),
            b"fields" => {
                self.fields = words.collect();
                self.types = Vec::new();
                self.marks.is_padded = directive.ends_with(b" ");
            }
            b"types" => self.types = words.collect(),
            _ => return false,
        }
        true
    }
}
