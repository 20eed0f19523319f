//! Splitting a feed into rows, some of which are comments.

use std::borrow::Cow;

use crate::csv::{self, Cell, closing_quote};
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
        let row = |end: usize| text[..end].trim_end_matches(['\r', '\n']);
        if self.is_zeek {
            let cells = row(end).split(char::from(self.delimiter)).map(str::trim);
            return Some((
                cells.map(|cell| if cell == "-" { "" } else { cell }.into()).collect(),
                end,
            ));
        }
        let ahead = &text.as_bytes()[..end.max(LOOK_AHEAD_BYTES).min(text.len())];
        'row: for tall_cells in 0..=MAX_TALL_CELLS {
            let mut cells = Vec::with_capacity(8);
            for cell in csv::Cells::new(row(end).as_bytes(), self.delimiter) {
                match cell {
                    Cell::Unclosed(inside) => {
                        let open = row(end).len() - inside.len();
                        let close = open + closing_quote(ahead.get(open..)?)?;
                        end = close + line_length(&text[close..]);
                        continue 'row;
                    }
                    // The quote that let the row go on does not close where a cell ends.
                    Cell::Bare(bytes) if tall_cells > 0 && is_broken(bytes, self.delimiter) => {
                        return None;
                    }
                    _ => cells.push(trimmed(cell)),
                }
            }
            return Some((cells, end));
        }
        None
    }
}

fn is_broken(bare: &[u8], delimiter: u8) -> bool {
    let alone = csv::Cells::new(bare, delimiter).next();
    bare.iter().any(|byte| matches!(byte, b'\r' | b'\n')) || alone.is_some_and(Cell::is_unclosed)
}

fn trimmed(cell: Cell<'_>) -> Cow<'_, str> {
    match cell.text() {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).expect("it was cut at ASCII").trim().into(),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).trim().to_owned().into(),
    }
}
