//! Counting the different values in any window, without merging its slices.
//!
//! A window counts each value in the oldest of its slices that has it. So a slice keeps, for each
//! length of look-back, how many of its values the slices before it lack.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::track::allocated;
use crate::track::timeline::SLICES;

/// The count stops here. A slice that is full makes every window that holds it full too.
pub(crate) const MAX_DISTINCT: usize = 10_000;

/// Format version 1 did not keep these low bits of a hash.
const UNUSED_BITS: u32 = 5;

/// The values of one slice.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Distinct {
    /// Sorted hashes, each with a low bit that tells whether it has come more than once.
    values: SmallVec<[u64; 2]>,
    /// At `n`, how many of them occur in none of the `n` slices before.
    #[serde(skip)]
    unseen: [u16; SLICES as usize],
}

impl Distinct {
    #[inline]
    pub fn unseen_in(&self, earlier_slices: usize) -> usize {
        self.unseen[earlier_slices].into()
    }

    /// Gives the value that stands for the hash, if that is new.
    #[inline]
    pub fn insert(&mut self, hash: u64) -> Option<u64> {
        let value = hash >> UNUSED_BITS;
        match self.find(value) {
            Ok(position) => self.values[position] |= 1,
            Err(position) if self.values.len() < MAX_DISTINCT => {
                self.values.insert(position, value << 1);
                return Some(value);
            }
            Err(_) => {}
        }
        None
    }

    #[inline]
    pub fn contains(&self, value: u64) -> bool {
        self.find(value).is_ok()
    }

    /// How often a hash has come, up to twice.
    pub fn occurrences(&self, hash: u64) -> usize {
        self.find(hash >> UNUSED_BITS)
            .map_or(0, |position| 1 + (self.values[position] & 1) as usize)
    }

    #[inline]
    fn find(&self, value: u64) -> Result<usize, usize> {
        self.values.binary_search_by_key(&value, |entry| entry >> 1)
    }

    /// Counts a value that last occurred `distance` slices earlier.
    #[inline]
    pub fn count(&mut self, distance: usize) {
        self.unseen[..distance].iter_mut().for_each(|count| *count = count.saturating_add(1));
    }

    /// A value that was counted at the distance `former` has turned up at the shorter `distance`.
    pub fn move_closer(&mut self, former: usize, distance: usize) {
        self.unseen[distance..former].iter_mut().for_each(|count| *count = count.saturating_sub(1));
    }

    /// The same values, counted at the distances that `distance` gives.
    pub fn recounted(&self, distance: impl Fn(u64) -> usize) -> Self {
        let mut copy = Self { values: self.values.clone(), ..Self::default() };
        self.values.iter().for_each(|value| copy.count(distance(value >> 1)));
        copy
    }

    pub fn is_sound(&self) -> bool {
        self.values.len() <= MAX_DISTINCT && self.values.is_sorted_by(|a, b| a >> 1 < b >> 1)
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        if self.values.spilled() { allocated(self.values.capacity() * size_of::<u64>()) } else { 0 }
    }
}
