//! A map for the few entries that one event usually needs.

use std::collections::HashMap;
use std::hash::Hash;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// Up to this many entries, a scan beats hashing.
const SCANNED: usize = 96;

/// Keys and their values by position. It hashes only once it is large, which an event can force.
pub(super) struct SmallMap<'a, K, V> {
    pub entries: ArenaVec<'a, (K, V)>,
    positions: Option<HashMap<K, usize>>,
}

impl<'a, K: Copy + Eq + Hash, V> SmallMap<'a, K, V> {
    pub fn new(bump: &'a Bump) -> Self {
        Self { entries: ArenaVec::with_capacity_in(SCANNED / 2, bump), positions: None }
    }

    /// The position of the last entry with this key.
    #[inline]
    pub fn find(&self, key: K) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(&key).copied(),
            None => self.entries.iter().rposition(|(other, _)| *other == key),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, key: K, value: V) -> usize {
        let position = self.entries.len();
        self.entries.push((key, value));
        if position >= SCANNED {
            self.hash_new_keys();
        }
        position
    }

    #[cold]
    fn hash_new_keys(&mut self) {
        let first = if self.positions.is_some() { self.entries.len() - 1 } else { 0 };
        let keys = self.entries[first..].iter().map(|(key, _)| *key);
        self.positions.get_or_insert_default().extend(keys.zip(first..));
    }
}
