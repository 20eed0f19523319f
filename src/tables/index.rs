//! From the hash of a key to the offsets of its records, as bytes that are searched in place.
//!
//! | Part | Holds |
//! |---|---|
//! | Slots | A linear-probing table of words: 24 bits of a key's hash, then its record's offset |
//! | Filter | A Bloom filter that keeps each key within one word, so a miss reads one cache line |
//!
//! Words are 64 bits, little-endian.

use std::io::{self, Write};
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

const OFFSET_BITS: u32 = 40;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;

/// With five bits set for each key, about one miss in 200 gets past the filter.
const KEYS_PER_FILTER_WORD: usize = 4;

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

/// Where the parts of an index lie.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct IndexLayout {
    /// How many slots a probe can start at. The slots run on for as long as the last probe does.
    homes: usize,
    slots: Range<usize>,
    filter: Range<usize>,
}

impl IndexLayout {
    /// Writes an index that begins at `start`. Each entry is a hash and an offset above zero, and
    /// they are in the order of their hashes.
    pub fn write(entries: &[(u64, usize)], start: usize, out: &mut impl Write) -> io::Result<Self> {
        // In hash order each key lands after the one before, so the slots stream out.
        let homes = entries.len() + entries.len() / 2;
        let mut count = 0;
        for (hash, offset) in entries {
            while count < scale(*hash, homes) {
                out.write_all(&[0; 8])?;
                count += 1;
            }
            out.write_all(&(hash << OFFSET_BITS | *offset as u64).to_le_bytes())?;
            count += 1;
        }
        let slots = start..start + 8 * count;

        let mut words = vec![0; entries.len().div_ceil(KEYS_PER_FILTER_WORD)];
        for (hash, _) in entries {
            let position = scale(*hash, words.len());
            words[position] |= filter_bits(*hash);
        }
        words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))?;
        let filter = slots.end..slots.end + 8 * words.len();
        Ok(Self { homes, slots, filter })
    }

    pub fn end(&self) -> usize {
        self.filter.end
    }
}

#[derive(Clone)]
pub(super) struct Index {
    bytes: Arc<Bytes>,
    layout: IndexLayout,
}

impl Index {
    /// Gives nothing if a part lies outside the bytes.
    pub fn open(bytes: Arc<Bytes>, layout: IndexLayout) -> Option<Self> {
        bytes.get(layout.slots.clone()).and(bytes.get(layout.filter.clone()))?;
        Some(Self { bytes, layout })
    }

    pub fn in_memory(mut entries: Vec<(u64, usize)>) -> Self {
        entries.sort_unstable();
        let mut bytes = Vec::new();
        let layout =
            IndexLayout::write(&entries, 0, &mut bytes).expect("writing to memory cannot fail");
        Self { bytes: Arc::new(Bytes::Memory(bytes)), layout }
    }

    /// Somewhat more than the number of its keys.
    pub fn capacity(&self) -> usize {
        self.layout.homes
    }

    /// False if no key has this hash.
    #[inline]
    pub fn may_hold(&self, hash: u64) -> bool {
        let (words, _) = self.bytes[self.layout.filter.clone()].as_chunks();
        let bits = filter_bits(hash);
        words
            .get(scale(hash, words.len()))
            .is_some_and(|word| u64::from_le_bytes(*word) & bits == bits)
    }

    /// The offsets of the records whose keys may have this hash.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = usize> {
        (self.slots_from(scale(hash, self.layout.homes)))
            .take_while(|slot| *slot != 0)
            .filter(move |slot| slot & !OFFSET_MASK == hash << OFFSET_BITS)
            .map(|slot| (slot & OFFSET_MASK) as usize)
    }

    /// The offsets of all records, in the order of their hashes.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        self.slots_from(0).filter(|slot| *slot != 0).map(|slot| (slot & OFFSET_MASK) as usize)
    }

    fn slots_from(&self, first: usize) -> impl Iterator<Item = u64> {
        let (slots, _) = self.bytes[self.layout.slots.clone()].as_chunks();
        slots.iter().skip(first).map(|slot| u64::from_le_bytes(*slot))
    }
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
