//! Splitting text into rows of cells.
//!
//! Feeds put a space before an opening quote, and one stray quote must not swallow the rows after
//! it. The `csv` crate allows for neither. Logs have a splitter of their own, since they need not be
//! UTF-8, have no comments, and must not wait for text ahead.

use std::borrow::Cow;

use crate::tables::feed::buffer::{LOOK_AHEAD_BYTES, is_comment, line_length};

/// How many cells of a row may span lines. It bounds how often broken text is read again.
const MAX_TALL_CELLS: usize = 16;

pub(super) type Cells<'a> = Vec<Cow<'a, str>>;

pub(super) enum Split<'a> {
    Cells(Cells<'a>),
    /// A comment, or a row with nothing in it.
    Comment,
    Unclosed,
}

#[derive(Clone, Copy)]
pub(in crate::tables::feed) struct Dialect {
    pub delimiter: u8,
    /// Zeek has no quotes, and writes `-` for nothing.
    pub is_zeek: bool,
}

impl Dialect {
    /// Splits off the first row, and gives its length.
    #[inline]
    pub(super) fn split(self, text: &str) -> (Split<'_>, usize) {
        let first_line = line_length(text);
        let line = text[..first_line].trim_matches([' ', '\r', '\n']);
        if is_comment(line) && line.as_bytes().first() != Some(&self.delimiter) {
            return (Split::Comment, first_line);
        }
        match self.cells(text, first_line) {
            Some((cells, length)) if cells.iter().all(|cell| cell.is_empty()) => {
                (Split::Comment, length)
            }
            Some((cells, length)) => (Split::Cells(cells), length),
            None => (Split::Unclosed, first_line),
        }
    }

    /// Reads cells up to `end`, which moves on whenever a line ends within quotes.
    #[inline]
    pub(super) fn cells(self, text: &str, mut end: usize) -> Option<(Cells<'_>, usize)> {
        let mut cells = Vec::with_capacity(8);
        let mut at = 0;
        let mut tall_cells = 0;
        let stop = |from: usize, end: usize| {
            let found = text.as_bytes()[from..end].iter().position(|byte| *byte == self.delimiter);
            found.map_or(end, |offset| from + offset)
        };
        loop {
            let mut next = stop(at, end);
            let plain = text[at..next].trim();
            cells.push(if self.is_zeek {
                Cow::from(if plain == "-" { "" } else { plain })
            } else if plain.starts_with('"') {
                let open = at + text[at..].find('"')? + 1;
                let close = closing_quote(
                    &text.as_bytes()[..end.max(LOOK_AHEAD_BYTES).min(text.len())],
                    open,
                )?;
                let is_tall = close >= end;
                if is_tall {
                    end = close + line_length(&text[close..]);
                    tall_cells += 1;
                }
                next = stop(close + 1, end);
                let inside = text[open..close].trim();
                match text[close + 1..next].trim() {
                    _ if tall_cells > MAX_TALL_CELLS => return None,
                    "" if inside.contains('"') => inside.replace("\"\"", "\"").into(),
                    "" => inside.into(),
                    // The quotes are part of the text, as in `"C:\a.exe" -x`.
                    _ if !is_tall => text[at..next].trim().into(),
                    _ => return None,
                }
            } else {
                plain.into()
            });
            if next == end {
                return Some((cells, end));
            }
            at = next + 1;
        }
    }
}

fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
