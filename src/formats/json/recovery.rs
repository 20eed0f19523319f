//! Finding the next record after one whose brackets or quotes are broken.
//!
//! The grammar is of no more help there, so the layout decides.

use super::LOOKAHEAD;
use crate::event::NotAnEvent;

pub(super) struct Recovery {
    pub why: NotAnEvent,
    pub scanned: usize,
    /// A line that opens an object and is indented no further than this starts a record.
    pub indent: usize,
    pub in_array: bool,
    /// Where records share a line, one starts with one of these `{"key"`.
    pub openings: Vec<Vec<u8>>,
}

impl Recovery {
    /// The length of the broken record at the start of `text`, or `None` if that takes more text.
    pub fn length(&mut self, text: &[u8], has_ended: bool) -> Option<usize> {
        while let Some(offset) = memchr::memchr2(b'\n', b'{', &text[self.scanned..]) {
            self.scanned += offset;
            let (before, rest) = text.split_at(self.scanned);
            let ahead = &rest[..rest.len().min(LOOKAHEAD)];
            let may_wait = !has_ended && ahead.len() < LOOKAHEAD;
            if let [b'\n', line @ ..] = ahead {
                if may_wait && line.iter().all(|byte| b" \t\r},".contains(byte)) {
                    return None;
                }
                if let Some(kept) = self.end_in(line) {
                    return Some(self.scanned + 1 + kept);
                }
            } else if self.openings.iter().any(|opening| ahead.starts_with(opening)) {
                if !matches!(before.trim_ascii_end(), [.., b':' | b'[']) {
                    return Some(self.scanned);
                }
            } else if may_wait && self.openings.iter().any(|opening| opening.starts_with(ahead)) {
                return None;
            }
            self.scanned += 1;
        }
        self.scanned = text.len();
        has_ended.then_some(text.len())
    }

    /// How much of a line is still the broken record's, unless all of it is.
    fn end_in(&self, line: &[u8]) -> Option<usize> {
        let indent = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        match &line[indent..] {
            _ if indent > self.indent => None,
            [b'{' | b'[', ..] => Some(0),
            [b']', ..] if self.in_array && indent < self.indent => Some(0),
            [b'}', b',', b' ', b'{', ..] | [b'}', b',', b'{', ..] => Some(indent + 1),
            [] | [b'"' | b',' | b'}' | b']' | b'\r' | b'\n', ..] => None,
            _ => (indent == 0 && !self.in_array).then_some(0),
        }
    }
}

/// The `{"key"` that a record starts with.
pub(super) fn opening(record: &[u8]) -> Option<&[u8]> {
    let record = &record[..record.len().min(LOOKAHEAD)];
    let end = record.strip_prefix(b"{\"")?.iter().position(|&byte| byte == b'"')?;
    let (opening, rest) = record.split_at(end + 3);
    rest.starts_with(b":").then_some(opening)
}
