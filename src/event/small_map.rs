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

    #[inline]
    pub fn push(&mut self, key: K, value: V) -> usize {
        let position = self.entries.len();
        self.entries.push((key, value));
        if let Some(positions) = &mut self.positions {
            positions.insert(key, position);
        } else if position == SCANNED {
            self.positions = Some(self.entries.iter().map(|(key, _)| *key).zip(0..).collect());
        }
        position
    }
}
