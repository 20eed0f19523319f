//! The rows of one feed, as bytes that are written once and searched in place. A table from a file
//! holds them in memory, and the store maps them from a file.
//!
//! | Part | Holds |
//! |---|---|
//! | Magic | Eight bytes |
//! | Records | For each row, in postcard: its key, how many cells it has, and each with its column |
//! | Index | A linear-probing table of words: 24 bits of a key's hash, then its record's offset |
//! | Filter | A Bloom filter that keeps each key within one word, so a miss reads one cache line |
//! | Contents | [`Contents`] in postcard, then its offset as a word |
//!
//! Words are 64 bits, little-endian. Every read is checked, so damaged bytes cannot cause a panic.

use std::io::{self, Write};
use std::ops::{Deref, Range};

use indexmap::IndexSet;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::Fields;
use super::key::{Key, Subject};
use crate::value::{Arena, Error, MAX_BYTES, Result, Value};

const MAGIC: &[u8; 8] = b"SIDROWS1";
const OFFSET_BITS: u32 = 40;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;

/// With five bits set for each key, about one miss in 200 gets past the filter.
const KEYS_PER_FILTER_WORD: usize = 4;

#[derive(Serialize, Deserialize)]
enum Cell<'a> {
    Text(&'a str),
    Int(i64),
    Json(&'a str),
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    rows: usize,
    columns: Vec<String>,
    kinds: KeyKinds,
    /// How many slots a probe can start at. The index runs on for as long as the last probe does.
    homes: usize,
    index: Range<usize>,
    filter: Range<usize>,
}

/// What a feed's keys are like, so that a search can skip what it cannot find.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct KeyKinds {
    /// Longest first.
    pub ipv4_prefixes: Vec<u8>,
    pub ipv6_prefixes: Vec<u8>,
    pub texts: bool,
    pub ports: bool,
}

impl KeyKinds {
    fn add(&mut self, key: Key<'_>) {
        self.ports |= key.port.is_some();
        let Subject::Network(network) = key.subject else {
            self.texts = true;
            return;
        };
        let prefixes =
            if network.is_ipv4() { &mut self.ipv4_prefixes } else { &mut self.ipv6_prefixes };
        if let Err(position) = prefixes.binary_search_by(|other| network.prefix.cmp(other)) {
            prefixes.insert(position, network.prefix);
        }
    }
}

/// Writes records as they come, and keeps 16 bytes of each for the index.
#[derive(Default)]
pub(super) struct RowWriter {
    columns: IndexSet<String, foldhash::fast::RandomState>,
    kinds: KeyKinds,
    /// Each record's hash and offset.
    entries: Vec<(u64, usize)>,
    written: usize,
    record: Vec<u8>,
}

impl RowWriter {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds a row, unless its key is empty.
    pub fn push(&mut self, key: &str, fields: &Fields<'_>, out: &mut impl Write) -> io::Result<()> {
        if key.is_empty() {
            return Ok(());
        }
        let key = Key::parse(key);
        self.record.clear();
        if self.is_empty() {
            self.record.extend(MAGIC);
        }
        let offset = self.written + self.record.len();
        encode(&(key, fields.len()), &mut self.record)?;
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
        self.kinds.add(key);
        self.entries.push((key.hash(), offset));
        self.written += self.record.len();
        out.write_all(&self.record)
    }

    /// Writes what follows `records`, which is all that `push` wrote, and counts the distinct keys.
    pub fn finish(mut self, records: &[u8], out: &mut impl Write) -> io::Result<usize> {
        self.keep_last_of_each_key(records);
        let rows = self.entries.len();
        let start = records.len().next_multiple_of(8);
        out.write_all(&[0; 8][..start - records.len()])?;

        // In hash order each key lands after the one before, so the index streams out.
        let homes = rows + rows / 2;
        let mut slots = 0;
        for (hash, offset) in &self.entries {
            while slots < scale(*hash, homes) {
                out.write_all(&[0; 8])?;
                slots += 1;
            }
            out.write_all(&(hash << OFFSET_BITS | *offset as u64).to_le_bytes())?;
            slots += 1;
        }
        let index = start..start + 8 * slots;

        let mut words = vec![0; rows.div_ceil(KEYS_PER_FILTER_WORD)];
        for (hash, _) in &self.entries {
            let position = scale(*hash, words.len());
            words[position] |= filter_bits(*hash);
        }
        words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))?;
        let filter = index.end..index.end + 8 * words.len();

        let contents_offset = filter.end as u64;
        let columns = self.columns.into_iter().collect();
        encode(&Contents { rows, columns, kinds: self.kinds, homes, index, filter }, out)?;
        out.write_all(&contents_offset.to_le_bytes())?;
        Ok(rows)
    }

    /// Also puts the entries in hash order.
    fn keep_last_of_each_key(&mut self, records: &[u8]) {
        let key = |offset| Record::at(records, offset).map(|record| record.key);
        self.entries.sort_unstable_by_key(|(hash, _)| *hash);
        for same_hash in self.entries.chunk_by_mut(|one, other| one.0 == other.0) {
            same_hash.sort_unstable_by_key(|(_, offset)| (key(*offset), !*offset));
        }
        self.entries.dedup_by(|one, other| one.0 == other.0 && key(one.1) == key(other.1));
    }

    pub fn finish_in_memory(self, mut records: Vec<u8>) -> Rows {
        if self.is_empty() {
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

/// Maps a hash onto `0..count`, keeping the order of hashes.
#[inline]
fn scale(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

#[inline]
fn filter_bits(hash: u64) -> u64 {
    (0..5).fold(0, |bits, part| bits | 1 << (hash >> (6 * part) & 63))
}

pub(super) enum Bytes {
    Memory(Vec<u8>),
    Mapped(Mmap),
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Memory(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

/// What a [`RowWriter`] wrote.
pub(super) struct Rows {
    bytes: Bytes,
    contents: Contents,
}

/// A row whose cells are not decoded yet.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub key: Key<'a>,
    cells: &'a [u8],
}

impl<'a> Record<'a> {
    fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        let (key, cells) = postcard::take_from_bytes(bytes.get(offset..)?).ok()?;
        Some(Self { key, cells })
    }
}

impl Rows {
    /// Gives nothing if the bytes are cut short or of another kind.
    pub fn open(bytes: Bytes) -> Option<Self> {
        let (body, offset) = bytes.split_last_chunk().filter(|_| bytes.starts_with(MAGIC))?;
        let offset = usize::try_from(u64::from_le_bytes(*offset)).ok()?;
        let contents: Contents = postcard::from_bytes(body.get(offset..)?).ok()?;
        body.get(contents.index.clone()).and(body.get(contents.filter.clone()))?;
        Some(Self { bytes, contents })
    }

    pub fn len(&self) -> usize {
        self.contents.rows
    }

    pub fn kinds(&self) -> &KeyKinds {
        &self.contents.kinds
    }

    /// False if no key has this hash.
    #[inline]
    pub fn may_hold(&self, hash: u64) -> bool {
        let (words, _) = self.bytes[self.contents.filter.clone()].as_chunks();
        let bits = filter_bits(hash);
        words
            .get(scale(hash, words.len()))
            .is_some_and(|word| u64::from_le_bytes(*word) & bits == bits)
    }

    /// The records whose keys may have this hash.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = Record<'_>> {
        let (slots, _) = self.bytes[self.contents.index.clone()].as_chunks();
        (slots.iter().skip(scale(hash, self.contents.homes)))
            .map(|slot| u64::from_le_bytes(*slot))
            .take_while(|slot| *slot != 0)
            .filter(move |slot| slot & !OFFSET_MASK == hash << OFFSET_BITS)
            .filter_map(|slot| Record::at(&self.bytes, (slot & OFFSET_MASK) as usize))
    }

    /// Decodes a record, and adds `more` to it. Its text is borrowed, not copied.
    pub fn decode<'a>(
        &'a self,
        record: Record<'a>,
        more: &Fields<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let damaged = || Error::new("a stored row is damaged; load its feed again");
        let mut cells = postcard::Deserializer::from_bytes(record.cells);
        let count = usize::deserialize(&mut cells).ok().filter(|count| *count <= MAX_BYTES);
        let count = count.ok_or_else(damaged)?;
        let fields = (0..count).map(|_| {
            let (column, cell) = <(usize, Cell)>::deserialize(&mut cells).map_err(|_| damaged())?;
            let value = match cell {
                Cell::Text(text) => text.into(),
                Cell::Int(number) => number.into(),
                Cell::Json(json) => Value::from_json(json, arena)?,
            };
            Ok((self.contents.columns.get(column).ok_or_else(damaged)?.as_str(), value))
        });
        arena.try_map(fields.chain(more.iter().copied().map(Ok)))
    }
}
