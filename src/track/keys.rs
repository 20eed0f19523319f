//! One tracker's windows by key, in order of use.

use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;

use hashbrown::HashTable;
use siphasher::sip::SipHasher13;

use super::{Window, allocated};

/// Room for any one address.
const INLINE: usize = 22;

/// No entry.
const NONE: u32 = u32::MAX;

/// What an entry costs in the table of positions, at its emptiest, and in spare capacity.
const OVERHEAD: usize = 12 + size_of::<Entry>() / 16;

enum Key {
    Inline(u8, [u8; INLINE]),
    Boxed(Box<[u8]>),
}

impl Key {
    fn new(key: &[u8]) -> Self {
        let mut bytes = [0; INLINE];
        let Some(start) = bytes.get_mut(..key.len()) else { return Self::Boxed(key.into()) };
        start.copy_from_slice(key);
        Self::Inline(key.len() as u8, bytes)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline(length, bytes) => &bytes[..usize::from(*length)],
            Self::Boxed(bytes) => bytes,
        }
    }
}

pub(super) struct Entry {
    key: Key,
    hash: u32,
    older: u32,
    newer: u32,
    /// Whether the journal lists this key.
    pub is_journaled: bool,
    pub window: Window,
}

impl Entry {
    pub fn key(&self) -> &[u8] {
        self.key.bytes()
    }

    /// Reads a part of each of its cache lines.
    #[inline]
    pub fn prefetch(&self) {
        black_box(self.hash);
        self.window.prefetch();
    }

    fn bytes(&self) -> usize {
        let key = if self.key().len() > INLINE { allocated(self.key().len()) } else { 0 };
        size_of::<Self>() + OVERHEAD + key + self.window.heap_bytes()
    }
}

/// Entries lie side by side, linked by position, so that a key costs no allocation of its own.
pub(super) struct Keys {
    entries: Vec<Entry>,
    positions: HashTable<u32>,
    /// SipHash with a random key: events choose the keys, and their sender may watch the timing.
    hasher: SipHasher13,
    oldest: u32,
    newest: u32,
    bytes: usize,
}

/// The standard library keys each of its hashers at random.
fn secret() -> u64 {
    RandomState::new().hash_one(())
}

impl Keys {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            positions: HashTable::new(),
            hasher: SipHasher13::new_with_keys(secret(), secret()),
            oldest: NONE,
            newest: NONE,
            bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The memory that the keys and their windows take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Changes a key's entry, which `start` makes if need be. It becomes the most recently used.
    #[inline]
    pub fn update<T>(
        &mut self,
        key: &[u8],
        start: impl FnOnce() -> Window,
        change: impl FnOnce(&mut Entry) -> T,
    ) -> T {
        let hash = self.hash(key);
        let position = self.find(key, hash).unwrap_or_else(|| self.insert(key, hash, start()));
        if position != self.newest {
            let Entry { older, newer, .. } = self.entries[position as usize];
            self.link(older, newer);
            self.link_as_newest(position);
        }
        let entry = &mut self.entries[position as usize];
        let before = entry.window.heap_bytes();
        let result = change(entry);
        self.bytes = self.bytes + entry.window.heap_bytes() - before;
        result
    }

    /// Most likely the entry of the key with this hash, found without a look at any.
    #[inline(always)]
    pub fn guess(&self, hash: u32) -> Option<&Entry> {
        self.entries.get(*self.positions.find(spread(hash), |_| true)? as usize)
    }

    /// Reads the entries that using this one relinks.
    #[inline]
    pub fn prefetch_neighbours(&self, entry: &Entry) {
        black_box(self.entries.get(entry.older as usize).map(|older| older.newer));
        black_box(self.entries.get(entry.newer as usize).map(|newer| newer.older));
    }

    /// Finds an entry without using it. Its window must keep its size.
    pub fn peek(&mut self, key: &[u8]) -> Option<&mut Entry> {
        let position = self.find(key, self.hash(key))?;
        Some(&mut self.entries[position as usize])
    }

    pub fn remove(&mut self, key: &[u8]) {
        if let Some(position) = self.find(key, self.hash(key)) {
            self.remove_at(position);
        }
    }

    /// Removes the least recently used entry if they take more than `limit`, but never the last.
    #[inline]
    pub fn evict(&mut self, limit: usize) -> Option<Entry> {
        let is_over = self.bytes > limit || self.len() >= NONE as usize;
        (is_over && self.len() > 1).then(|| self.remove_at(self.oldest))
    }

    /// From the least recently used.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        let entry = |position: u32| self.entries.get(position as usize);
        std::iter::successors(entry(self.oldest), move |older| entry(older.newer))
    }

    /// In no order. The windows must keep their sizes.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut()
    }

    #[inline]
    pub fn hash(&self, key: &[u8]) -> u32 {
        self.hasher.hash(key) as u32
    }

    #[inline]
    fn find(&self, key: &[u8], hash: u32) -> Option<u32> {
        let is_it = |position: &u32| self.entries[*position as usize].key() == key;
        self.positions.find(spread(hash), is_it).copied()
    }

    fn insert(&mut self, key: &[u8], hash: u32, window: Window) -> u32 {
        let position = self.len() as u32;
        let key = Key::new(key);
        let entry = Entry { key, hash, older: NONE, newer: NONE, is_journaled: false, window };
        self.bytes += entry.bytes();
        if self.len() == self.entries.capacity() {
            // Doubling could leave half of the memory unused.
            self.entries.reserve_exact(self.len() / 16 + 4);
        }
        self.entries.push(entry);
        let hash_of = |position: &u32| spread(self.entries[*position as usize].hash);
        self.positions.insert_unique(spread(hash), position, hash_of);
        self.link_as_newest(position);
        position
    }

    fn remove_at(&mut self, position: u32) -> Entry {
        let Entry { older, newer, hash, .. } = self.entries[position as usize];
        self.link(older, newer);
        if let Ok(found) = self.positions.find_entry(spread(hash), |other| *other == position) {
            found.remove();
        }
        let removed = self.entries.swap_remove(position as usize);
        let last = self.len() as u32;
        if let Some(&Entry { older, newer, hash, .. }) = self.entries.get(position as usize) {
            self.link(older, position);
            self.link(position, newer);
            if let Some(moved) = self.positions.find_mut(spread(hash), |other| *other == last) {
                *moved = position;
            }
        }
        if self.len() + 64 < self.entries.capacity() / 8 * 7 {
            self.entries.shrink_to_fit();
        }
        self.bytes -= removed.bytes();
        removed
    }

    #[inline]
    fn link_as_newest(&mut self, position: u32) {
        self.link(self.newest, position);
        self.link(position, NONE);
    }

    /// Makes two entries neighbours. `NONE` stands for the end of the list.
    #[inline]
    fn link(&mut self, older: u32, newer: u32) {
        match self.entries.get_mut(older as usize) {
            Some(entry) => entry.newer = newer,
            None => self.oldest = newer,
        }
        match self.entries.get_mut(newer as usize) {
            Some(entry) => entry.older = older,
            None => self.newest = older,
        }
    }
}

/// The table reads both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::track::Plan;

    #[test]
    fn keys_leave_in_the_order_of_a_plain_list() {
        let plan = Plan::new("t", "", Duration::from_secs(1), 1, Vec::new()).unwrap();
        let mut keys = Keys::new();
        let mut model = Vec::<Vec<u8>>::new();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let key = vec![random.u8(..30); random.usize(INLINE..INLINE + 2)];
            model.retain(|other| *other != key);
            if random.u8(..5) == 0 {
                keys.remove(&key);
            } else {
                keys.update(&key, || Window::new(&plan, 0), |_| ());
                model.push(key);
            }
            while let Some(evicted) = keys.evict(4000) {
                assert_eq!(evicted.key(), model.remove(0));
            }
            assert_eq!(keys.iter().map(Entry::key).collect::<Vec<_>>(), model);
            assert_eq!(keys.bytes(), keys.iter().map(Entry::bytes).sum::<usize>());
        }
    }
}
