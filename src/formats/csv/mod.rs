//! CSV with a header.

mod column;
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
use column::{Column, Exporter};
use header::Header;
pub(super) use header::Search;
use open_row::OpenRow;

/// How long the rows of a stream wait behind a quote that may yet be closed.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// How many rows may show that the points in a column are decimal.
const SAMPLE_ROWS: usize = 200;

pub(super) struct Csv {
    lines: Lines,
    open_row: Option<OpenRow>,
    /// The header's text, which comes again where files were joined end to end.
    header: Vec<u8>,
    layout: Arc<Layout>,
}

struct Layout {
    delimiter: u8,
    columns: Vec<Column>,
    /// How many cells a row must have: up to the last column with a name.
    required: usize,
}

impl Csv {
    /// Reads the header, and passes over the titles above it. If the user named the format, a point
    /// is a decimal point.
    pub fn new(header: &Header, buffer: &mut ReadBuffer, is_named: bool) -> io::Result<Self> {
        let Header { delimiter, .. } = *header;
        let text = trim_line(&buffer.unread()[header.range.clone()]).to_vec();
        buffer.skip(header.range.end);
        let mut names: Vec<_> = Cells::new(&text, delimiter).map(Cell::text).collect();
        let required = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if required > 0 && header::is_followed_by_message(&names[required - 1]) {
            names.truncate(required);
            names.push(b"Message".into());
        }
        let exporter = Exporter::of(&names);
        let keys = cells::keys(&names).map_err(io::Error::other)?.into_iter().zip(&names);
        let mut columns: Vec<_> =
            keys.map(|(key, name)| Column::new(key, name, exporter, delimiter)).collect();
        for row in buffer.unread().split(|&byte| byte == b'\n').take(SAMPLE_ROWS) {
            for (column, cell) in columns.iter_mut().zip(Cells::new(row, delimiter)) {
                column.may_group_with_points &= !column::has_decimal_point(&cell.text());
            }
        }
        columns.iter_mut().for_each(|column| column.may_group_with_points &= !is_named);
        let layout = Arc::new(Layout { delimiter, columns, required });
        Ok(Self { lines: Lines::default(), open_row: None, header: text, layout })
    }

    /// The length of the next row and its number of lines, once all of it has been read.
    fn find(&mut self, buffer: &mut ReadBuffer) -> Option<(usize, u64)> {
        let line = self.lines.find(buffer)?;
        if self.open_row.is_none() && !buffer.has_dropped() {
            self.open_row = OpenRow::new(&buffer.unread()[..line], self.layout.delimiter);
        }
        let Some(row) = &mut self.open_row else { return Some((line, 1)) };
        // A delimiter at the end of the row adds an empty cell.
        let widths = self.layout.required..=self.layout.columns.len() + 1;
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

    fn flush_timeout(&self) -> Option<Duration> {
        self.open_row.as_ref()?.may_hold_rows().then_some(FLUSH_TIMEOUT)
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
            match self.columns.get(width) {
                _ if cell.is_unclosed() => {
                    return Err(format!("the quote in column {} is never closed", width + 1));
                }
                _ if cell.is_empty() => {}
                Some(column) => column.write(out, cell)?,
                None => overflows = true,
            }
            width += 1;
        }
        if overflows || width < self.required {
            return Err(cells::wrong_width(width, self.columns.len()));
        }
        cells::close(out, b'}');
        Ok(())
    }
}
