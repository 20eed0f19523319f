//! One version of a table: its feeds and its ignored keys.

use std::io;

use smallvec::SmallVec;

use super::directory::Directory;
use super::key::{Key, Network, Subject};
use super::rows::{Record, RowWriter, Rows};
use super::search::Search;
use super::{Entry, Fields};
use crate::value::{Arena, Error, Result, Value};

/// One version of a table. It never changes, whatever happens to the store.
#[derive(Default)]
pub struct Table {
    /// Newest first.
    feeds: Vec<(String, Rows)>,
    pub(super) directory: Directory,
    ignored: Option<Rows>,
}

/// A record, and the position of its feed.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub feed: usize,
    pub record: Record<'a>,
}

impl Table {
    pub(super) fn new(feeds: Vec<(String, Rows)>, ignored: &[String]) -> Self {
        let ignored = (!ignored.is_empty()).then(|| {
            let mut keys = TableBuilder::default();
            ignored.iter().for_each(|key| keys.push(key, &[]).expect("it has no value to refuse"));
            keys.writer.finish_in_memory(keys.records)
        });
        Self { directory: Directory::new(&feeds), feeds, ignored }
    }

    /// Tells whether the table has no rows.
    pub fn is_empty(&self) -> bool {
        self.feeds.iter().all(|(_, rows)| rows.len() == 0)
    }

    /// Tells whether [`lookup`](Self::lookup) would find a row, without decoding it.
    #[inline]
    pub fn contains(&self, key: Value<'_>, arena: &Arena) -> Result<bool> {
        Ok(first_hit(key, arena, &|text| Search::new(self).key(text))?.is_some())
    }

    /// Brings what a search for each of these reads first into the processor's cache.
    pub(crate) fn prefetch(&self, texts: &[&str]) {
        self.directory.prefetch(texts.iter().map(|text| Key::parse(text).hash_as_host()));
    }

    /// The row with this key, or that of the longest network that holds it. A list tries each item.
    #[inline]
    pub fn lookup<'a>(&'a self, key: Value<'_>, arena: &'a Arena) -> Result<Option<Value<'a>>> {
        let hit = first_hit(key, arena, &|text| Search::new(self).key(text))?;
        hit.map(|hit| self.rows(hit).decode(hit.record, &[], arena)).transpose()
    }

    /// The row of the most specific indicator that covers `value`, with `indicator` and `feeds`.
    #[inline]
    pub fn indicator<'a>(
        &'a self,
        value: Value<'_>,
        port: Option<u16>,
        arena: &'a Arena,
    ) -> Result<Option<Value<'a>>> {
        let hit =
            first_hit(value, arena, &|text| Search::new(self).indicator(text.trim_ascii(), port))?;
        hit.map(|hit| self.describe(hit, arena)).transpose()
    }

    fn describe<'a>(&'a self, hit: Hit<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let key = hit.record.key;
        let alike = self.candidates(key.hash()).filter(|other| other.record.key.is_like(key));
        let mut feeds: SmallVec<[_; 4]> =
            alike.filter(|other| self.is_listed_now(*other)).map(|other| other.feed).collect();
        feeds.sort_unstable();
        feeds.dedup();
        let feeds = arena.list(feeds.iter().map(|feed| Value::Text(&self.feeds[*feed].0)))?;
        let indicator = arena.display(key)?.into();
        self.rows(hit).decode(hit.record, &[("indicator", indicator), ("feeds", feeds)], arena)
    }

    fn rows(&self, hit: Hit<'_>) -> &Rows {
        &self.feeds[hit.feed].1
    }

    /// The records whose keys may have this hash.
    pub(super) fn candidates(&self, hash: u64) -> impl Iterator<Item = Hit<'_>> {
        let hit = |(feed, offset): (usize, usize)| {
            Some(Hit { feed, record: self.feeds[feed].1.record(offset)? })
        };
        self.directory.candidates(hash).filter_map(hit)
    }

    pub(super) fn is_listed_now(&self, hit: Hit<'_>) -> bool {
        !hit.record.is_exception() && self.rows(hit).is_valid_now(hit.record)
    }

    pub(super) fn ignores(&self, key: Key<'_>) -> bool {
        self.ignored.as_ref().is_some_and(|ignored| ignored.keys_like(key).next().is_some())
    }

    /// Tells whether an ignored network holds this one, and is no wider than the `listed` prefix.
    pub(super) fn ignores_between(&self, network: Network, listed: u8) -> bool {
        let Some(kinds) = self.ignored.as_ref().map(Rows::kinds) else { return false };
        let prefixes = if network.is_ipv4() { &kinds.ipv4_prefixes } else { &kinds.ipv6_prefixes };
        (prefixes.iter())
            .filter(|prefix| (listed..=network.prefix).contains(*prefix))
            .any(|prefix| self.ignores(Subject::Network(network.widened(*prefix)).into()))
    }
}

/// Tries the text of a value, or of each item of a list.
#[inline]
fn first_hit<'a>(
    value: Value<'_>,
    arena: &Arena,
    find: &impl Fn(&str) -> Option<Hit<'a>>,
) -> Result<Option<Hit<'a>>> {
    if let Value::Text(text) = value {
        return Ok(find(text));
    }
    match value.items() {
        Some(items) => {
            // An item that is no key counts as an error only if it hides no hit.
            let mut outcome = Ok(None);
            for item in items {
                match first_hit(*item, arena, find) {
                    Ok(None) => {}
                    Ok(hit) => return Ok(hit),
                    Err(error) => outcome = outcome.and(Err(error)),
                }
            }
            outcome
        }
        None if value.is_null() => Ok(None),
        None => match key_text(value, arena) {
            Some(text) => Ok(find(text)),
            None => Err(Error::expected("text, a number or a list", value)),
        },
    }
}

/// The key that a plain value stands for. Numbers are equal by value, so `443.0` is `443`.
pub(super) fn key_text<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value {
        Value::Float(_) => value.as_int().map_or(value, Value::Int).to_text(arena).ok(),
        Value::Text(_) | Value::Int(_) | Value::Bool(_) => value.to_text(arena).ok(),
        _ => None,
    }
}

/// Builds a table of one feed in memory.
#[derive(Default)]
pub(crate) struct TableBuilder {
    writer: RowWriter,
    records: Vec<u8>,
}

impl TableBuilder {
    pub fn push(&mut self, key: &str, fields: &Fields<'_>) -> io::Result<()> {
        self.push_entry(Entry { keys: &[key.into()], row: Some(fields) })
    }

    pub fn push_entry(&mut self, entry: Entry<'_>) -> io::Result<()> {
        self.writer.push(entry, &mut self.records)
    }

    pub fn finish(self, feed: String) -> Table {
        Table::new(vec![(feed, self.writer.finish_in_memory(self.records))], &[])
    }
}
