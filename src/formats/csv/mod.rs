//! CSV with a header.

mod header;
mod open_row;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::batch::Convert;
use super::buffer::{ReadBuffer, count_lines};
use super::lines::{Lines, trim_line};
use super::{Batch, Cutter, cells};
use crate::csv::{Cell, Cells};
use header::Header;
pub(super) use header::Search;
use open_row::OpenRow;

/// How long the rows of a stream wait behind a quote that may yet be closed.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Csv {
    lines: Lines,
    open_row: Option<OpenRow>,
    /// The header's text, which comes again where files were joined end to end.
    header: Vec<u8>,
    layout: Arc<Layout>,
}

struct Layout {
    delimiter: u8,
    keys: Vec<Box<[u8]>>,
    /// How many cells a row must have: up to the last column with a name.
    required: usize,
    /// The columns are Zeek's, which writes `-` for no value.
    is_zeek: bool,
}

impl Csv {
    /// Reads the header, and passes over the titles above it.
    pub fn new(header: &Header, buffer: &mut ReadBuffer) -> io::Result<Self> {
        let Header { delimiter, .. } = *header;
        let text = trim_line(&buffer.unread()[header.range.clone()]).to_vec();
        buffer.skip(header.range.end);
        let names: Vec<_> = Cells::new(&text, delimiter).map(Cell::text).collect();
        let required = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let keys = cells::keys(&names).map_err(io::Error::other)?;
        let is_zeek = names.iter().any(|name| **name == *b"id.orig_h");
        let layout = Arc::new(Layout { delimiter, keys, required, is_zeek });
        Ok(Self { lines: Lines::default(), open_row: None, header: text, layout })
    }

    /// The length of the next row and its number of lines, once all of it has been read.
    fn find(&mut self, buffer: &mut ReadBuffer) -> Option<(usize, u64)> {
        let line = self.lines.find(buffer)?;
        if self.open_row.is_none() && !buffer.has_shed() {
            self.open_row = OpenRow::new(&buffer.unread()[..line], self.layout.delimiter);
        }
        let Some(row) = &mut self.open_row else { return Some((line, 1)) };
        // A delimiter at the end of the row adds an empty cell.
        let widths = self.layout.required..=self.layout.keys.len() + 1;
        let length = row.length(buffer.unread(), buffer.has_ended, widths)?;
        self.open_row = None;
        Some((length, count_lines(&buffer.unread()[..length])))
    }
}

impl Cutter for Csv {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while let Some((length, lines)) = self.find(buffer) {
            let Some(cut) = self.lines.take(buffer, length, lines) else { continue };
            let row = buffer.text(&cut);
            let is_empty = || Cells::new(row, self.layout.delimiter).all(Cell::is_empty);
            if cut.is_too_large || (row != self.header && !is_empty()) {
                batch.push_for(cut, &self.layout);
            }
        }
    }

    fn patience(&self) -> Option<Duration> {
        self.open_row.as_ref()?.may_hold_rows().then_some(PATIENCE)
    }

    fn release(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        self.open_row.iter_mut().for_each(OpenRow::give_up);
        self.cut(buffer, batch);
    }
}

impl Convert for Layout {
    fn convert(&self, row: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let (mut width, mut overflows) = (0, false);
        out.push(b'{');
        for cell in Cells::new(row, self.delimiter) {
            match self.keys.get(width) {
                _ if cell.is_unclosed() => {
                    return Err(format!("the quote in column {} is never closed", width + 1));
                }
                _ if cell.is_empty() => {}
                Some(_) if self.is_zeek && *cell.text() == *b"-" => {}
                Some(key) => write_member(out, key, cell),
                None => overflows = true,
            }
            width += 1;
        }
        if overflows || width < self.required {
            return Err(cells::wrong_width(width, self.keys.len()));
        }
        cells::close(out, b'}');
        Ok(())
    }
}

#[inline]
fn write_member(out: &mut Vec<u8>, key: &[u8], cell: Cell<'_>) {
    out.extend_from_slice(key);
    match cell {
        Cell::Bare(text) | Cell::Quoted(text) if cells::is_plain_number(text) => {
            out.extend_from_slice(text);
        }
        Cell::Quoted(text) => cells::write_quoted(out, text, 2),
        _ => cells::write_text(out, &cell.text()),
    }
    out.push(b',');
}
