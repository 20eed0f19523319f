//! Finding the end of a row whose cells span lines, without waiting for more text than it needs.

use crate::csv::{Cell, Cells, closing_quote};
use crate::event::MAX_EVENT_BYTES;
use crate::formats::lines::{trim_end_spaces, trim_line};

/// A quote that has taken in this many lines that would be rows, or this many of any kind, is stray.
const MAX_ROWS: usize = 1000;
const MAX_LINES: usize = 100_000;

/// The text before the last run of an odd number of quotes.
#[inline]
fn before_unpaired_quote(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        let end = memchr::memrchr(b'"', text)? + 1;
        let run = text[..end].iter().rev().take_while(|&&byte| byte == b'"').count();
        text = &text[..end - run];
        if run % 2 == 1 {
            return Some(text);
        }
    }
}

/// A row whose first line ends inside quotes.
pub(super) struct OpenRow {
    delimiter: u8,
    first_line: usize,
    /// The length of the lines so far, and how far the next has been searched for its end.
    length: usize,
    scanned: usize,
    cells: usize,
    lines: usize,
    /// How many of the lines inside the quotes would be rows by themselves.
    rows: usize,
}

impl OpenRow {
    /// Returns `None` if the line is a whole row.
    #[inline]
    pub fn new(line: &[u8], delimiter: u8) -> Option<Self> {
        // Most rows are told from their end: only a quote that starts a cell can be left open.
        let text = trim_line(line);
        if trim_end_spaces(before_unpaired_quote(text)?).last().is_some_and(|&b| b != delimiter) {
            return None;
        }
        let (position, last) = Cells::new(text, delimiter).enumerate().last()?;
        let length = line.len();
        let cells = position + 1;
        let row = Self {
            delimiter,
            first_line: length,
            length,
            scanned: length,
            cells,
            lines: 1,
            rows: 0,
        };
        last.is_unclosed().then_some(row)
    }

    /// Whether rows are held back, if the quote is a stray one.
    pub fn may_hold_rows(&self) -> bool {
        self.rows > 0
    }

    /// Takes the quote for a stray one.
    pub fn give_up(&mut self) {
        self.rows = MAX_ROWS;
    }

    /// The length of the row at the start of `text`, or `None` if that takes more text. If the quote
    /// does not close so as to give an acceptable number of cells, it is that of the first line.
    pub fn length(
        &mut self,
        text: &[u8],
        has_ended: bool,
        widths: std::ops::RangeInclusive<usize>,
    ) -> Option<usize> {
        while self.scanned <= MAX_EVENT_BYTES
            && self.cells <= *widths.end()
            && self.rows < MAX_ROWS
            && self.lines < MAX_LINES
        {
            let end = match memchr::memchr(b'\n', &text[self.scanned..]) {
                Some(offset) => self.scanned + offset + 1,
                None if has_ended && self.length < text.len() => text.len(),
                None if has_ended || text.len() > MAX_EVENT_BYTES => break,
                None => {
                    self.scanned = text.len();
                    return None;
                }
            };
            let line = trim_line(&text[self.length..end]);
            (self.length, self.scanned) = (end, end);
            self.lines += 1;
            self.rows += usize::from(widths.contains(&Cells::new(line, self.delimiter).count()));
            let Some(quote) = closing_quote(line) else { continue };
            let mut cells = Cells::new(line, self.delimiter);
            if !cells.end_cell(&line[quote + 1..]) {
                break;
            }
            if !cells.inspect(|_| self.cells += 1).last().is_some_and(Cell::is_unclosed) {
                return Some(if widths.contains(&self.cells) { end } else { self.first_line });
            }
        }
        Some(self.first_line)
    }
}
