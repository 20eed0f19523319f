//! The rows of one feed, as bytes that are written once and searched in place. A table from a file
//! holds them in memory, and the store maps them from a file.
//!
//! | Part | Holds |
//! |---|---|
//! | Magic | Eight bytes, the last of which is the version |
//! | Records | For each key, in postcard: the key, how many cells it has, and each with its column |
//! | Index | An [`Index`] of the records |
//! | Contents | [`Contents`] and [`TextKinds`] in postcard, then their offset as a word |
//!
//! Version 1 has no [`TextKinds`], shared rows or exceptions, and hashes URLs as they are written.
//! Every read is checked, so damaged bytes cannot cause a panic.

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::index::{Bytes, Index, IndexLayout};
use super::key::{Key, Subject, may_be_url};
use super::{Entry, Fields};
use crate::value::{Arena, Error, MAX_BYTES, Result, Value};

const MAGIC: &[u8; 8] = b"SIDROWS2";
const MAGIC_V1: &[u8; 8] = b"SIDROWS1";

/// In place of a record's cells: one cell, of a kind that [`Cell`] lacks. After `SHARED` comes the
/// offset of an earlier record's cells.
const SHARED: &[u8] = &[1, 0, 3];
const EXCEPTION: &[u8] = &[1, 0, 4];

#[derive(Serialize, Deserialize)]
enum Cell<'a> {
    Text(&'a str),
    Int(i64),
    Json(&'a str),
}

#[derive(Serialize, Deserialize)]
struct Contents {
    rows: usize,
    columns: Vec<String>,
    kinds: KeyKinds,
    index: IndexLayout,
}

/// What a feed's keys are like, so that a search can skip what it cannot find.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct KeyKinds {
    /// Longest first.
    pub ipv4_prefixes: Vec<u8>,
    pub ipv6_prefixes: Vec<u8>,
    pub texts: bool,
    pub ports: bool,
    #[serde(skip)]
    pub of_texts: TextKinds,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct TextKinds {
    pub urls: bool,
    /// Such as `*.test`.
    pub top_level_domains: bool,
}

impl KeyKinds {
    pub fn add(&mut self, key: Key<'_>) {
        self.ports |= key.port.is_some();
        match key.subject {
            Subject::Text(text) => {
                self.texts = true;
                self.of_texts.urls |= may_be_url(text);
                self.of_texts.top_level_domains |= key
                    .wildcard()
                    .is_some_and(|domain| !domain.trim_end_matches('.').contains('.'));
            }
            Subject::Network(network) => {
                let prefixes = match network.is_ipv4() {
                    true => &mut self.ipv4_prefixes,
                    false => &mut self.ipv6_prefixes,
                };
                if let Err(position) = prefixes.binary_search_by(|other| network.prefix.cmp(other))
                {
                    prefixes.insert(position, network.prefix);
                }
            }
        }
    }
}

/// Tells whether rows with these columns may be STIX indicators that hold only for a time.
fn has_validity<'a>(mut columns: impl Iterator<Item = &'a String> + Clone) -> bool {
    columns.clone().any(|name| name == "id")
        && columns.any(|name| name == "valid_from" || name == "valid_until")
}

/// Writes records as they come, and keeps 16 bytes of each for the index.
#[derive(Default)]
pub(super) struct RowWriter {
    columns: IndexSet<String, foldhash::fast::RandomState>,
    kinds: KeyKinds,
    /// Each record's hash and offset.
    entries: Vec<(u64, usize)>,
    exceptions: usize,
    written: usize,
    record: Vec<u8>,
}

impl RowWriter {
    /// Tells whether it has no rows. Exceptions are none.
    pub fn is_empty(&self) -> bool {
        self.entries.len() == self.exceptions
    }

    pub fn push(&mut self, entry: Entry<'_>, out: &mut impl Write) -> io::Result<()> {
        let mut cells_offset = None;
        for key in entry.keys.iter().filter(|key| !key.is_empty()) {
            let key = Key::parse(key);
            self.record.clear();
            if self.written == 0 {
                self.record.extend(MAGIC);
            }
            let offset = self.written + self.record.len();
            encode(&key, &mut self.record)?;
            match (entry.row, cells_offset) {
                (None, _) => {
                    self.record.extend(EXCEPTION);
                    self.exceptions += 1;
                }
                (Some(_), Some(cells_offset)) => {
                    self.record.extend(SHARED);
                    encode(&cells_offset, &mut self.record)?;
                }
                (Some(fields), None) => {
                    cells_offset = Some(self.written + self.record.len());
                    self.encode_cells(fields)?;
                }
            }
            self.kinds.add(key);
            self.entries.push((key.hash(), offset));
            self.written += self.record.len();
            out.write_all(&self.record)?;
        }
        Ok(())
    }

    fn encode_cells(&mut self, fields: &Fields<'_>) -> io::Result<()> {
        encode(&fields.len(), &mut self.record)?;
        for (name, value) in fields {
            let known = self.columns.get_index_of(*name);
            let column = known.unwrap_or_else(|| self.columns.insert_full((*name).to_owned()).0);
            let mut json = Vec::new();
            let cell = match *value {
                Value::Text(text) => Cell::Text(text),
                Value::Int(number) => Cell::Int(number),
                other => {
                    other.write_json(&mut json).map_err(io::Error::other)?;
                    Cell::Json(str::from_utf8(&json).map_err(io::Error::other)?)
                }
            };
            encode(&(column, cell), &mut self.record)?;
        }
        Ok(())
    }

    /// Writes what follows `records`, which is all that `push` wrote.
    pub fn finish(mut self, records: &[u8], out: &mut impl Write) -> io::Result<()> {
        let rows = self.keep_last_of_each_key(records);
        let start = records.len().next_multiple_of(8);
        out.write_all(&[0; 8][..start - records.len()])?;
        let index = IndexLayout::write(&self.entries, start, out)?;
        let contents_offset = index.end() as u64;
        let of_texts = self.kinds.of_texts;
        let columns = self.columns.into_iter().collect();
        encode(&(Contents { rows, columns, kinds: self.kinds, index }, of_texts), out)?;
        out.write_all(&contents_offset.to_le_bytes())
    }

    /// Also puts the entries in hash order, and counts the distinct keys that have a row.
    fn keep_last_of_each_key(&mut self, records: &[u8]) -> usize {
        let identity = |offset| Record::at(records, offset).map(|it| (it.is_exception(), it.key));
        self.entries.sort_unstable_by_key(|(hash, _)| *hash);
        for same_hash in self.entries.chunk_by_mut(|one, other| one.0 == other.0) {
            same_hash.sort_unstable_by_key(|(_, offset)| (identity(*offset), !*offset));
        }
        // An earlier row may be valid when the last one is not.
        let keeps_earlier = has_validity(self.columns.iter());
        let mut rows = self.entries.len() - self.exceptions;
        self.entries.dedup_by(|one, other| {
            let is_repeat = one.0 == other.0 && identity(one.1) == identity(other.1);
            rows -= usize::from(is_repeat && matches!(identity(one.1), Some((false, _))));
            is_repeat && !keeps_earlier
        });
        rows
    }

    pub fn finish_in_memory(self, mut records: Vec<u8>) -> Rows {
        if records.is_empty() {
            records.extend(MAGIC);
        }
        let mut rest = Vec::new();
        self.finish(&records, &mut rest).expect("writing to memory cannot fail");
        records.append(&mut rest);
        Rows::open(Bytes::Memory(records)).expect("they were just written")
    }
}

#[inline]
fn encode(item: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    postcard::to_io(item, out).map(drop).map_err(io::Error::other)
}

/// What a [`RowWriter`] wrote.
pub(super) struct Rows {
    bytes: Arc<Bytes>,
    index: Index,
    rows: usize,
    columns: Vec<String>,
    kinds: KeyKinds,
    has_validity: bool,
}

/// A row whose cells are not decoded yet.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub key: Key<'a>,
    pub offset: usize,
    cells: &'a [u8],
}

impl<'a> Record<'a> {
    fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        let (key, cells) = postcard::take_from_bytes(bytes.get(offset..)?).ok()?;
        Some(Self { key, offset, cells })
    }

    pub fn is_exception(self) -> bool {
        self.cells.starts_with(EXCEPTION)
    }
}

impl Rows {
    /// Gives nothing if the bytes are cut short or of another kind.
    pub fn open(bytes: Bytes) -> Option<Self> {
        let (body, offset) = bytes.split_last_chunk()?;
        let offset = usize::try_from(u64::from_le_bytes(*offset)).ok()?;
        let (Contents { rows, columns, mut kinds, index }, rest) =
            postcard::take_from_bytes(body.get(offset..)?).ok()?;
        match body.first_chunk()? {
            MAGIC => kinds.of_texts = postcard::from_bytes(rest).ok()?,
            MAGIC_V1 => {}
            _ => return None,
        }
        let bytes = Arc::new(bytes);
        let index = Index::open(Arc::clone(&bytes), index)?;
        let has_validity = has_validity(columns.iter());
        Some(Self { bytes, index, rows, columns, kinds, has_validity })
    }

    /// How many distinct keys have a row.
    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn kinds(&self) -> &KeyKinds {
        &self.kinds
    }

    /// The stored index, unless it may hash keys as an earlier version did.
    pub fn index(&self) -> Option<&Index> {
        (self.bytes.starts_with(MAGIC) || !self.kinds.texts).then_some(&self.index)
    }

    pub fn record(&self, offset: usize) -> Option<Record<'_>> {
        Record::at(&self.bytes, offset)
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.index.offsets().filter_map(|offset| self.record(offset))
    }

    /// The distinct keys that have a row.
    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let mut previous = None;
        let keys = self.records().filter(|record| !record.is_exception()).map(|record| record.key);
        keys.filter(move |key| previous.replace(*key) != Some(*key))
    }

    /// The keys with a row that are [like](Key::is_like) this one. It takes the stored index.
    pub fn keys_like(&self, key: Key<'_>) -> impl Iterator<Item = Key<'_>> {
        let records = self.index.candidates(key.hash()).filter_map(|offset| self.record(offset));
        records.filter(move |it| !it.is_exception() && it.key.is_like(key)).map(|it| it.key)
    }

    /// False for a STIX indicator before its `valid_from`, and from its `valid_until` on.
    pub fn is_valid_now(&self, record: Record<'_>) -> bool {
        if !self.has_validity {
            return true;
        }
        let now = Timestamp::now();
        let time = |text: &str| text.parse::<Timestamp>().ok();
        let mut is_stix = false;
        let mut is_valid = true;
        for cell in self.cells(record).into_iter().flatten().map_while(|cell| cell) {
            match cell {
                ("id", Cell::Text(id)) => is_stix = id.starts_with("indicator--"),
                ("valid_from", Cell::Text(from)) => is_valid &= time(from).is_none_or(|t| t <= now),
                ("valid_until", Cell::Text(to)) => is_valid &= time(to).is_none_or(|t| now < t),
                _ => {}
            }
        }
        is_valid || !is_stix
    }

    /// Decodes a record, and adds `more` to it. Its text is borrowed, not copied.
    pub fn decode<'a>(
        &'a self,
        record: Record<'a>,
        more: &Fields<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let damaged = || Error::new("a stored row is damaged; load its feed again");
        let fields = self.cells(record).ok_or_else(damaged)?.map(|cell| {
            let (name, cell) = cell.ok_or_else(damaged)?;
            let value = match cell {
                Cell::Text(text) => text.into(),
                Cell::Int(number) => number.into(),
                Cell::Json(json) => Value::from_json(json, arena)?,
            };
            Ok((name, value))
        });
        arena.try_map(fields.chain(more.iter().copied().map(Ok)))
    }

    /// Each cell with its column's name. `None` stands for damage.
    fn cells<'a>(
        &'a self,
        record: Record<'a>,
    ) -> Option<impl Iterator<Item = Option<(&'a str, Cell<'a>)>>> {
        let bytes = match record.cells.strip_prefix(SHARED) {
            Some(offset) => self.bytes.get(postcard::from_bytes::<usize>(offset).ok()?..)?,
            None => record.cells,
        };
        let mut cells = postcard::Deserializer::from_bytes(bytes);
        let count = usize::deserialize(&mut cells).ok().filter(|count| *count <= MAX_BYTES)?;
        Some((0..count).map(move |_| {
            let (column, cell) = <(usize, Cell)>::deserialize(&mut cells).ok()?;
            Some((self.columns.get(column)?.as_str(), cell))
        }))
    }
}
