//! Choosing the key among a feed's columns.

use super::indicator::is_indicator;
use super::{Sink, Stop};

/// How many rows are looked at to tell a feed's layout and its key.
pub(super) const SAMPLE_ROWS: usize = 200;

const MAX_LISTED: usize = 50;

/// Names that settle the matter, whatever the column holds.
const KEY_NAMES: [&str; 4] = ["indicator", "ioc", "ioc_value", "key"];

/// A column whose name holds one of these says where an indicator came from.
const CITATIONS: [&str; 5] = ["link", "reference", "source_url", "reporter", "description"];

/// A column, and what the first rows have in it.
pub(super) struct Column {
    pub name: String,
    filled: usize,
    indicators: usize,
}

impl Column {
    pub fn new(name: String) -> Self {
        Self { name, filled: 0, indicators: 0 }
    }

    pub fn observe(&mut self, cell: &str) {
        self.filled += usize::from(!cell.is_empty());
        self.indicators += usize::from(is_indicator(cell));
    }

    fn holds_indicators(&self, rows: usize) -> bool {
        self.indicators > 0 && self.indicators * 2 >= self.filled && self.indicators * 3 >= rows
    }

    fn is_citation(&self) -> bool {
        let name = self.name.to_lowercase();
        CITATIONS.iter().any(|word| name.contains(word))
    }
}

/// Gives the position of the key among columns that have observed this many rows.
pub(super) fn choose_key(
    columns: &[Column],
    rows: usize,
    sink: &mut Sink<'_>,
) -> Result<usize, Stop> {
    let chosen = match &sink.options.key {
        Some(key) => named(columns, key).ok_or_else(|| format!("it has no column `{key}`")),
        None => plain_key(columns, rows).ok_or_else(|| {
            "its key is not plain; name it with `--key COLUMN`, or with `key COLUMN` in a rule file".to_owned()
        }),
    };
    let position = chosen.map_err(|problem| {
        let mut names: Vec<_> =
            columns.iter().take(MAX_LISTED).map(|column| &*column.name).collect();
        names.extend((columns.len() > MAX_LISTED).then_some("..."));
        Stop::Unfit(format!("{problem}; its columns are: {}", names.join(", ")))
    })?;
    sink.expects_indicators = columns[position].holds_indicators(rows);
    sink.report.key = Some(columns[position].name.clone());
    Ok(position)
}

fn named(columns: &[Column], key: &str) -> Option<usize> {
    (columns.iter().position(|column| column.name == key))
        .or_else(|| columns.iter().position(|column| is_same_name(&column.name, key)))
        .or_else(|| key.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < columns.len()))
}

pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

fn plain_key(columns: &[Column], rows: usize) -> Option<usize> {
    let only = |test: &dyn Fn(&Column) -> bool| {
        let mut passed = (0..columns.len()).filter(|at| test(&columns[*at]));
        passed.next().filter(|_| passed.next().is_none())
    };
    let is_named = |column: &Column| KEY_NAMES.iter().any(|name| is_same_name(name, &column.name));
    only(&|column| is_named(column) && column.holds_indicators(rows))
        .or_else(|| only(&|column| column.holds_indicators(rows) && !column.is_citation()))
        .or_else(|| only(&is_named))
        .or_else(|| only(&|_| true))
}
