//! Finding a table's delimiter and header, below whatever banner or title it has.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use super::split::{Cells, Dialect, Split};
use crate::tables::feed::buffer::{is_comment, lines};
use crate::tables::feed::columns::{Column, SAMPLE_ROWS, is_same_name};
use crate::tables::feed::extract::split_cell;
use crate::tables::feed::indicator::is_indicator;

/// When two fit as well, the later one wins: it is the less likely to be mere text.
const DELIMITERS: [u8; 4] = *b"|,;\t";

/// How many rows of several cells may be titles.
const MAX_TITLE_ROWS: usize = 20;

pub(in crate::tables::feed) struct Layout {
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// Where the rows start, in bytes.
    pub start: usize,
    /// How many rows the columns have observed.
    pub rows: usize,
}

struct Row<'a> {
    cells: Cells<'a>,
    start: usize,
    end: usize,
}

/// The first rows, as one dialect splits them.
struct Sample<'a> {
    dialect: Dialect,
    rows: Vec<Row<'a>>,
    /// The most common number of cells above one, and how many rows have it.
    width: usize,
    regular: usize,
}

impl Layout {
    /// Gives nothing if the text has just one column.
    pub fn find(head: &str, key: Option<&str>) -> Option<Self> {
        let mut banner = lines(head).take_while(|line| is_comment(line.trim()));
        if let Some(names) = banner.find_map(|line| line.strip_prefix("#fields\t")) {
            let sample = Sample::new(head, Dialect { delimiter: b'\t', is_zeek: true });
            return Some(sample.layout(&names.trim().split('\t').map(Cow::from).collect(), 0));
        }
        let samples =
            DELIMITERS.map(|delimiter| Sample::new(head, Dialect { delimiter, is_zeek: false }));
        let sample = samples
            .iter()
            .filter(|sample| sample.is_table())
            .max_by_key(|sample| (sample.regular, sample.width))?;
        let (names, start) = sample.header(head, key);
        Some(sample.layout(&names, start))
    }

    /// Files that were joined repeat their header.
    pub(super) fn is_header(&self, cells: &Cells<'_>) -> bool {
        self.columns.iter().zip(cells).all(|(column, cell)| column.name == *cell)
    }
}

impl Row<'_> {
    fn has(&self, column: usize) -> bool {
        self.cells.get(column).is_some_and(|cell| !cell.is_empty())
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

impl<'a> Sample<'a> {
    fn new(head: &'a str, dialect: Dialect) -> Self {
        let mut rows = Vec::new();
        let mut start = 0;
        while start < head.len() && rows.len() < SAMPLE_ROWS {
            let (split, length) = dialect.split(&head[start..]);
            // Above the table, `; ` starts a comment even if semicolons part the cells.
            let is_banner = rows.is_empty() && head[start..].starts_with("; ");
            if let (Split::Cells(cells), false) = (split, is_banner) {
                rows.push(Row { cells, start, end: start + length });
            }
            start += length;
        }
        let mut widths = BTreeMap::<_, usize>::new();
        for row in rows.iter().filter(|row| row.cells.len() > 1) {
            *widths.entry(row.cells.len()).or_default() += 1;
        }
        let (width, regular) =
            widths.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default();
        Self { dialect, rows, width, regular }
    }

    /// A list may have the delimiter in some of its entries, as URLs and user agents do.
    fn is_table(&self) -> bool {
        let titles = self.rows.iter().take_while(|row| row.cells.len() == 1);
        let is_entry = |row: &Row<'_>| row.cells[0].split(' ').next().is_some_and(is_indicator);
        let is_list = titles.clone().any(is_entry) && self.rows.iter().all(is_entry);
        let titles = titles.take_while(|row| !is_list && !is_indicator(&row.cells[0])).count();
        let body = &self.rows[titles..];
        // Below so many, it may be a list of words of which the last few have the delimiter.
        let is_proven = titles <= MAX_TITLE_ROWS
            || self.regular > titles
            || body.iter().any(|row| row.cells.iter().any(|cell| is_indicator(cell)));
        let is_in_brackets = |cell: &str| cell.rfind('(') > cell.rfind(')');
        let split =
            body.iter().filter(|row| row.cells.len() > 1 && !is_in_brackets(&row.cells[0])).count();
        let is_adblock =
            self.dialect.delimiter == b'|' && body.iter().all(|row| !row.has(0) && !row.has(1));
        body.first().is_some_and(|first| first.cells.len() > 1)
            && split * 2 > body.len()
            && (titles <= 1 || split > 1)
            && is_proven
            && !is_adblock
    }

    /// Gives the names, if there are any, and where the rows start.
    fn header(&self, head: &'a str, key: Option<&str>) -> (Cells<'a>, usize) {
        let holds_one = |cell: &Cow<'_, str>| is_indicator(cell) || split_cell(cell).is_some();
        let has_indicator = |row: &Row<'_>| row.cells.iter().any(holds_one);
        let first_data = self.rows.iter().position(|row| row.cells.len() > 1 && has_indicator(row));
        let above = &self.rows[..first_data.unwrap_or(self.rows.len())];
        let titles = above.iter().position(|row| row.filled() > 1).unwrap_or(0);
        let above = &above[..above.len().min(titles + MAX_TITLE_ROWS)];
        let first_row = first_data.or_else(|| self.rows.iter().position(|row| row.cells.len() > 1));
        let first_row = first_row.map_or(0, |row| self.rows[row].start);
        let commented = self.commented_header(&head[..first_row]);
        let names_key = |cells: &Cells<'_>| {
            cells.iter().any(|cell| key.is_some_and(|key| is_same_name(cell, key)))
        };

        // The first column of an export is often an index with no name.
        let is_used = |column: &usize| self.rows.iter().any(|row| row.has(*column));
        let used: Vec<_> = (1..self.width).filter(is_used).collect();
        let fullest = above.iter().rev().max_by_key(|row| row.filled());
        let complete =
            above.iter().find(|row| row.filled() > 1 && used.iter().all(|column| row.has(*column)));
        let likely =
            complete.or(fullest.filter(|_| commented.is_none())).filter(|row| row.cells.len() > 1);

        let is_numbered = key.is_some_and(|key| key.parse::<usize>().is_ok());
        let row = match above.iter().find(|row| row.cells.len() > 1 && names_key(&row.cells)) {
            Some(row) if !is_numbered => Some(row),
            _ if commented.as_ref().is_some_and(names_key) => None,
            // Nothing tells a header from a row here, and a row must not be lost.
            _ if is_numbered && first_data.is_none() => None,
            _ => likely,
        };
        row.map_or((commented.unwrap_or_default(), first_row), |row| (row.cells.clone(), row.end))
    }

    /// The banner's last words, if they are a name for each column.
    fn commented_header(&self, banner: &'a str) -> Option<Cells<'a>> {
        let line = lines(banner).filter(|line| line.contains(char::is_alphanumeric)).last()?;
        let line = line.trim_start().strip_prefix(['#', ';'])?.trim_start_matches(['#', ' ']);
        let (names, _) = self.dialect.cells(line, line.len())?;
        let is_prose = names.first()?.contains(':') || names[0].split(' ').count() > 2;
        (names.len() == self.width && !is_prose && !names.iter().any(|name| is_indicator(name)))
            .then_some(names)
    }

    fn layout(&self, names: &Cells<'_>, start: usize) -> Layout {
        let mut taken = HashSet::new();
        let width = if names.is_empty() { self.width } else { names.len() };
        let columns = (0..width).map(|position| match names.get(position) {
            Some(name) if !name.is_empty() && taken.insert(name) => name.to_string(),
            _ => format!("column_{}", position + 1),
        });
        let mut columns: Vec<_> = columns.map(Column::new).collect();
        let rows: Vec<_> = self.rows.iter().filter(|row| row.start >= start).collect();
        for row in &rows {
            columns.iter_mut().zip(&row.cells).for_each(|(column, cell)| column.observe(cell));
        }
        Layout { dialect: self.dialect, columns, start, rows: rows.len() }
    }
}
