//! Choosing the key among a feed's columns.

use std::borrow::Cow;
use std::net::IpAddr;

use super::extract::split_cell;
use super::indicator::{Kind, is_placeholder, kind};
use super::labels::is_label;
use super::range::{address, are_ranges, networks};
use super::{Sink, Stop};

/// How many rows are looked at to tell a feed's layout and its key.
pub(super) const SAMPLE_ROWS: usize = 200;

const MAX_LISTED: usize = 50;

/// Names that settle the matter, whatever the column holds.
const KEY_NAMES: [&str; 4] = ["indicator", "ioc", "ioc_value", "key"];

/// A column whose name holds one of these says where an indicator came from.
const CITATIONS: [&str; 5] = ["link", "reference", "source_url", "reporter", "description"];

/// The words by which the names of a range's two columns differ.
const RANGE_WORDS: [(&str, &str); 6] = [
    ("start", "end"),
    ("start", "stop"),
    ("begin", "end"),
    ("first", "last"),
    ("from", "to"),
    ("low", "high"),
];

/// A column whose name holds one of these may give the size of a network.
const MASK_WORDS: [&str; 3] = ["mask", "prefix", "cidr"];

/// Where a row's key is.
#[derive(Clone)]
pub(super) struct KeyColumn<T> {
    pub column: T,
    /// The column that makes a range of the key's address.
    pub extent: Option<(Extent, T)>,
}

#[derive(Clone, Copy)]
pub(super) enum Extent {
    End,
    Mask,
}

impl Extent {
    /// The key of a row with these two cells.
    pub fn join<'a>(self, start: &'a str, extent: &str) -> Cow<'a, str> {
        let Some(first) = address(start).filter(|_| !extent.is_empty()) else {
            return start.into();
        };
        match self {
            Self::End => format!("{start}-{extent}").into(),
            Self::Mask => {
                let text = format!("{first}/{}", extent.trim_start_matches('/'));
                let network = networks(&text).and_then(|mut all| all.next()).or(text.parse().ok());
                // A host has a netmask too, and is no network for that.
                network.filter(|it| it.network() == first).map_or(start.into(), |_| text.into())
            }
        }
    }
}

/// A column, and what the first rows have in it.
pub(super) struct Column {
    pub name: String,
    filled: usize,
    indicators: usize,
    /// Of the indicators: addresses, networks and ranges.
    networks: usize,
    /// Each cell, if it is one address.
    addresses: Vec<Option<IpAddr>>,
}

impl Column {
    pub fn new(name: String) -> Self {
        Self { name, filled: 0, indicators: 0, networks: 0, addresses: Vec::new() }
    }

    pub fn observe(&mut self, cell: &str) {
        let kind = kind(cell).or_else(|| kind(split_cell(cell)?.first()?));
        self.filled += usize::from(!cell.is_empty() && !is_placeholder(cell));
        self.indicators += usize::from(kind.is_some());
        self.networks += usize::from(kind == Some(Kind::Address));
        self.addresses.push(address(cell));
    }

    pub fn holds_networks(&self) -> bool {
        self.networks * 2 > self.filled
    }

    pub fn is_mostly_indicators(&self) -> bool {
        self.indicators > 0 && self.indicators * 2 >= self.filled
    }

    fn holds_indicators(&self, rows: usize) -> bool {
        self.is_mostly_indicators() && self.indicators * 3 >= rows
    }

    fn is_citation(&self) -> bool {
        let name = self.name.to_lowercase();
        CITATIONS.iter().any(|word| name.contains(word))
    }
}

/// Finds the key among columns that have observed this many rows.
pub(super) fn choose_key(
    columns: &[Column],
    rows: usize,
    sink: &mut Sink<'_>,
) -> Result<KeyColumn<usize>, Stop> {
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
        Stop::Invalid(format!("{problem}; its columns are: {}", names.join(", ")))
    })?;
    sink.expects_indicators = columns[position].is_mostly_indicators();
    sink.report.key = Some(columns[position].name.clone());
    Ok(KeyColumn { column: position, extent: extent_of(columns, position) })
}

fn extent_of(columns: &[Column], key: usize) -> Option<(Extent, usize)> {
    let start = &columns[key];
    start.addresses.iter().find(|address| address.is_some())?;
    let name = start.name.to_lowercase();
    let is_end = |position: &usize| {
        let end = &columns[*position];
        let is_named_so = RANGE_WORDS.iter().any(|(first, last)| {
            name.contains(first) && is_same_name(&name.replace(first, last), &end.name)
        });
        let pairs = start.addresses.iter().zip(&end.addresses).filter_map(|(a, b)| a.zip(*b));
        (is_named_so || *position == key + 1) && are_ranges(&pairs.collect::<Vec<_>>(), is_named_so)
    };
    let is_mask = |position: &usize| {
        let column = &columns[*position];
        let is_netmask =
            |it: &Option<IpAddr>| matches!(it, Some(IpAddr::V4(it)) if it.octets()[0] == 255);
        MASK_WORDS.iter().any(|word| column.name.to_lowercase().contains(word))
            || !column.addresses.is_empty() && column.addresses.iter().all(is_netmask)
    };
    let others = || (0..columns.len()).filter(|position| *position != key);
    (others().find(is_mask).filter(|mask| columns[*mask].networks > 0).map(|it| (Extent::Mask, it)))
        .or_else(|| Some((Extent::End, others().find(is_end)?)))
        .or_else(|| Some((Extent::Mask, others().find(is_mask)?)))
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
    let position = |name| columns.iter().position(|column| is_label(&column.name, name));
    // The second column of a range holds addresses too, and is no rival.
    let range = || {
        let holding: Vec<_> =
            (0..columns.len()).filter(|at| columns[*at].holds_networks()).collect();
        let [one, other] = holding[..] else { return None };
        let is_pair = |(start, end): &(usize, usize)| {
            extent_of(columns, *start).is_some_and(|it| it.1 == *end)
        };
        [(one, other), (other, one)].into_iter().find(is_pair).map(|(start, _)| start)
    };
    only(&|column| is_named(column) && column.holds_indicators(rows))
        .or_else(|| position("to_ids").and(position("value")))
        .or_else(range)
        .or_else(|| only(&|column| column.holds_indicators(rows) && !column.is_citation()))
        .or_else(|| only(&is_named))
        .or_else(|| only(&|_| true))
}
