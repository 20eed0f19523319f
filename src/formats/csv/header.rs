//! Finding the delimiter and the header, under any title rows.
//!
//! A log shows them by the shape of its rows. A feed shows them by where its indicators start, so
//! `tables::feed` has a search of its own.

use std::ops::Range;

use super::open_row::OpenRow;
use crate::csv::Cells;
use crate::formats::cells::MAX_NAME_BYTES;
use crate::formats::lines::trim_line;

/// When two give as large a table, the later one wins: it is the less likely to be mere text.
const DELIMITERS: [u8; 4] = *b"|,;\t";

/// The header is one of the first 32 rows that are not empty, and is judged by those that follow.
const CANDIDATES: usize = 32;
const ROWS: usize = 64;

/// Of so few rows, most may be broken without showing that there is no table.
const FEW_ROWS: usize = 8;

/// The start of an input that may be CSV.
pub(in crate::formats) struct Search<'a> {
    /// Whole lines.
    pub sample: &'a [u8],
    /// Whether no more will come.
    pub is_final: bool,
    /// Whether the user said that it is CSV.
    pub is_csv: bool,
}

/// The first row of a table.
pub(in crate::formats) struct Header {
    pub(super) delimiter: u8,
    pub(super) range: Range<usize>,
    /// False if it looks like data.
    pub holds_names: bool,
    filled: usize,
}

/// The shape of a row.
struct Row {
    range: Range<usize>,
    width: usize,
    filled: usize,
    /// The width without the empty cells at the end.
    used: usize,
    holds_names: bool,
    is_json: bool,
}

impl Search<'_> {
    pub fn header(&self) -> Option<Header> {
        let tables = DELIMITERS.into_iter().filter_map(|delimiter| {
            let rows = self.rows(delimiter);
            let header = self.table_start(&rows).or_else(|| self.lone_header(&rows))?;
            let size = (rows.iter().filter(|row| row.fits(header)).count(), header.filled);
            Some((size, header.header(delimiter)))
        });
        let largest = tables.max_by_key(|(size, _)| *size).map(|(_, header)| header);
        largest.or_else(|| self.is_csv.then(|| self.first_row())?)
    }

    /// The first row that the rows below it agree with.
    fn table_start<'r>(&self, rows: &'r [Row]) -> Option<&'r Row> {
        let at = (0..rows.len().min(CANDIDATES)).find(|&at| rows[at].heads(&rows[at + 1..]))?;
        let above = &rows[..at];
        let first = &rows[at];
        let below = &rows[at + 1..];
        // Rows that are all too short or too long agree with one another, but are still data.
        let misfit = above.last().filter(|row| row.holds_names && row.filled > 2);
        // A spreadsheet pads a title of several cells to the table's width.
        let has_data = below.iter().any(|row| !row.holds_names);
        let fuller = below.iter().find(|row| row.used > first.used);
        (fuller.filter(|row| row.holds_names && has_data))
            .or(misfit.filter(|_| self.is_csv && !first.holds_names))
            .or(Some(first))
    }

    /// An export that found no events has only its header.
    fn lone_header<'r>(&self, rows: &'r [Row]) -> Option<&'r Row> {
        let [row] = rows else { return None };
        let is_prose = self.sample.windows(2).any(|pair| pair == b", " || pair == b"; ");
        (self.is_final && row.filled > 1 && row.holds_names && !is_prose).then_some(row)
    }

    /// When nothing looks like a table, but the user insists.
    fn first_row(&self) -> Option<Header> {
        let tables = DELIMITERS.map(|delimiter| (delimiter, self.rows(delimiter)));
        let has_one_column =
            |(_, rows): &(u8, Vec<Row>)| rows.len() > 1 && rows.iter().all(|row| row.width == 1);
        if !self.is_final && !tables.iter().all(has_one_column) {
            return None;
        }
        let headers = tables.iter().filter_map(|(mark, rows)| Some(rows.first()?.header(*mark)));
        headers.max_by_key(|header| (header.filled, header.delimiter == b','))
    }

    /// The first rows that are not empty.
    fn rows(&self, delimiter: u8) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut start = 0;
        while start < self.sample.len() && rows.len() < ROWS {
            let rest = &self.sample[start..];
            let line = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            let length = match OpenRow::new(&rest[..line], delimiter) {
                Some(mut row) => row.length(rest, true, 1..=usize::MAX).unwrap_or(line),
                None => line,
            };
            let row = Row::new(start..start + length, trim_line(&rest[..length]), delimiter);
            rows.extend((row.filled > 0).then_some(row));
            start += length;
        }
        rows
    }
}

impl Row {
    fn new(range: Range<usize>, text: &[u8], delimiter: u8) -> Self {
        let is_json = text.trim_ascii_start().starts_with(b"{\"");
        let mut row = Self { range, width: 0, filled: 0, used: 0, holds_names: !is_json, is_json };
        let mut has_message = false;
        for cell in Cells::new(text, delimiter) {
            row.width += 1;
            if !cell.is_empty() {
                row.filled += 1;
                row.used = row.width;
                row.holds_names &= !cell.is_unclosed() && is_name(&cell.text());
                has_message = is_followed_by_message(&cell.text());
            }
        }
        row.width = row.width.max(row.used + usize::from(has_message));
        row
    }

    fn header(&self, delimiter: u8) -> Header {
        let Self { holds_names, filled, .. } = *self;
        Header { delimiter, range: self.range.clone(), holds_names, filled }
    }

    fn fits(&self, header: &Row) -> bool {
        // A line of pretty-printed JSON ends in a comma, and so has two cells.
        let is_json = self.is_json || (self.width, self.used) == (2, 1);
        self.width >= header.used && self.used <= header.width && !is_json
    }

    fn heads(&self, below: &[Row]) -> bool {
        let fits = |row: &&Row| row.fits(self);
        let fullest = below.iter().filter(fits).map(|row| row.filled).max();
        let starts_table =
            self.filled > 2 && below.len() <= FEW_ROWS && below.first().filter(fits).is_some();
        self.filled > 1
            && fullest.is_some_and(|fullest| self.filled * 2 > fullest)
            && (starts_table || below.iter().filter(fits).count() * 2 >= below.len())
    }
}

/// Event Viewer's header ends with this column, and does not name the message that follows it.
pub(super) fn is_followed_by_message(name: &[u8]) -> bool {
    let names =
        ["Task Category", "Aufgabenkategorie", "Catégorie de la tâche", "Categoría de la tarea"];
    names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

/// Whether a cell could name a column: not a number, an address, a date, a time or `key=value`.
fn is_name(cell: &[u8]) -> bool {
    let count = |is: fn(&u8) -> bool| cell.iter().filter(|byte| is(byte)).count();
    let is_numeric = matches!(cell, [b'0'..=b'9' | b'+' | b'-', ..])
        && count(u8::is_ascii_digit) > count(u8::is_ascii_alphabetic);
    let has_time = cell.windows(3).any(|part| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9']));
    let is_binary = cell.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let after_word = cell.iter().find(|&&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    cell.len() <= MAX_NAME_BYTES
        && after_word != Some(&b'=')
        && !is_numeric
        && !has_time
        && !is_binary
}
