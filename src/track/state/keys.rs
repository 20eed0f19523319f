//! One tracker's timelines by key.

use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use smallvec::SmallVec;

use super::Losses;
use crate::track::timeline::Timeline;
use crate::track::{Plan, allocated};

/// Has room for any one address.
pub(super) type Key = SmallVec<[u8; 16]>;

/// What a key costs in the map: its entry with its hash, and its place in the table at its emptiest.
const ENTRY_BYTES: usize = size_of::<(u64, Key, Entry)>() + 20;

#[derive(Default)]
pub(super) struct Entry {
    pub timeline: Timeline,
    /// What it adds to [`Keys::bytes`].
    pub bytes: usize,
}

/// The caller hashes each key, so that one hash serves to prefetch and to find it.
pub(super) struct Keys {
    pub plan: Arc<Plan>,
    pub entries: IndexMap<Key, Entry, ()>,
    pub bytes: usize,
    /// When an event was last added, by the clock of the state.
    pub touched: u64,
    /// The time of its earliest event.
    pub first: i64,
    /// The times of the last few events.
    recent: [i64; 15],
    added: usize,
    /// Slices up to this time have left for lack of memory.
    pub forgotten_until: i64,
    pub losses: Losses,
}

impl Keys {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            plan,
            entries: IndexMap::with_hasher(()),
            bytes: 0,
            touched: 0,
            first: i64::MAX,
            recent: [0; _],
            added: 0,
            forgotten_until: i64::MIN,
            losses: Losses::default(),
        }
    }

    #[inline]
    pub fn note_time(&mut self, time: i64) {
        self.recent[self.added % self.recent.len()] = time;
        self.added += 1;
    }

    /// The time that events are at now. It is a median, so a wild time does not move it.
    pub fn event_time(&self) -> i64 {
        let mut recent = self.recent;
        let known = &mut recent[..self.added.clamp(1, self.recent.len())];
        *known.select_nth_unstable(known.len() / 2).1
    }

    /// The position of a key's entry.
    #[inline]
    pub fn find(&self, key: &[u8], hash: u64) -> Option<usize> {
        self.entries.raw_entry_v1().index_from_hash(hash, |other| **other == *key)
    }

    /// Most likely the position of the key with this hash, found without a look at any key.
    #[inline]
    pub fn guess(&self, hash: u64) -> Option<usize> {
        self.entries.raw_entry_v1().index_from_hash(hash, |_| true)
    }

    #[inline]
    pub fn find_or_insert(&mut self, key: &[u8], hash: u64) -> usize {
        match self.entries.raw_entry_mut_v1().from_hash(hash, |other| **other == *key) {
            RawEntryMut::Occupied(entry) => entry.index(),
            RawEntryMut::Vacant(entry) => {
                let position = entry.index();
                entry.insert_hashed_nocheck(hash, Key::from_slice(key), Entry::default());
                position
            }
        }
    }

    /// Brings [`bytes`](Self::bytes) up to date after a change to the entry at `position`.
    #[inline]
    pub fn account(&mut self, position: usize) {
        let (key, entry) = self.entries.get_index_mut(position).expect("the key is there");
        let bytes = own_bytes(key) + entry.timeline.heap_bytes();
        self.bytes = self.bytes + bytes - std::mem::replace(&mut entry.bytes, bytes);
    }

    pub fn remove(&mut self, position: usize) {
        self.bytes -= self.entries.swap_remove_index(position).map_or(0, |(_, entry)| entry.bytes);
    }
}

/// What a key takes without its timeline's slices.
#[inline]
pub(super) fn own_bytes(key: &Key) -> usize {
    ENTRY_BYTES + if key.spilled() { allocated(key.capacity()) } else { 0 }
}
