//! Cutting an input into lines.

use super::buffer::{Cut, ReadBuffer};
use super::{BYTE_ORDER_MARK, Batch, Cutter};

/// Finds line ends. As a [`Cutter`], it reads JSON lines.
#[derive(Default)]
pub(super) struct Lines {
    /// How much of the unread text is known to hold no line end.
    scanned: usize,
}

impl Lines {
    /// The next whole line that is not blank.
    #[inline]
    pub fn next(&mut self, buffer: &mut ReadBuffer) -> Option<Cut> {
        loop {
            let length = self.find(buffer)?;
            if let Some(cut) = self.take(buffer, length, 1) {
                return Some(cut);
            }
        }
    }

    /// The length of the next line with its end, once all of it has been read.
    #[inline]
    pub fn find(&mut self, buffer: &mut ReadBuffer) -> Option<usize> {
        let unread = buffer.unread();
        match memchr::memchr(b'\n', &unread[self.scanned..]) {
            Some(offset) => {
                self.scanned += offset;
                Some(self.scanned + 1)
            }
            None if buffer.has_ended => Some(unread.len()).filter(|&length| length > 0),
            None => {
                buffer.skip_hole();
                self.scanned = buffer.drop_oversized(buffer.unread().len());
                None
            }
        }
    }

    /// Takes whole lines as one record without its line end, unless it is blank.
    #[inline]
    pub fn take(&mut self, buffer: &mut ReadBuffer, length: usize, lines: u64) -> Option<Cut> {
        self.scanned = 0;
        let mut cut = buffer.cut(length, lines);
        let text = buffer.text(&cut);
        cut.is_unfinished = buffer.is_cut_off && !text.ends_with(b"\n");
        let record = trim_line(text);
        cut.range.start = cut.range.end - trim_line_start(text).len();
        cut.range.end = cut.range.start + record.len();
        (cut.is_too_large || !record.trim_ascii_start().is_empty()).then_some(cut)
    }
}

impl Cutter for Lines {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while let Some(cut) = self.next(buffer) {
            batch.push_json(cut);
        }
    }
}

pub(super) fn trim_end_spaces(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = line {
        line = rest;
    }
    line
}

#[inline]
fn trim_line_start(mut line: &[u8]) -> &[u8] {
    while let [0, rest @ ..] = line {
        line = rest;
    }
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}

/// A line without its byte-order mark, its end and the NUL bytes around it.
#[inline]
pub(super) fn trim_line(line: &[u8]) -> &[u8] {
    let mut line = trim_line_start(line);
    while let [rest @ .., b'\n' | b'\r' | 0] = line {
        line = rest;
    }
    line
}
