//! Counting the different values in a window.

use serde::{Deserialize, Serialize};

use super::allocated;
use super::slices::SLICES;

/// The count stops here.
pub(super) const MAX_DISTINCT: usize = 10_000;

/// Enough bits of a slice's number to order any two slices of a window.
const SLICE_BITS: u32 = 5;
const SLICE_MASK: u64 = (1 << SLICE_BITS) - 1;

/// The order of the fields is part of the stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Distinct {
    /// Sorted hashes, whose low bits are those of the newest slice in which each was seen.
    entries: Vec<u64>,
    /// No entry is older than this slice.
    floor: i64,
}

impl Distinct {
    #[inline]
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn add(&mut self, hash: u64, slice: i64) {
        let entry = hash & !SLICE_MASK | slice as u64 & SLICE_MASK;
        match self.entries.binary_search_by_key(&(hash >> SLICE_BITS), |it| it >> SLICE_BITS) {
            Ok(position) if age(self.entries[position], slice) > 0 => {
                self.entries[position] = entry
            }
            Ok(_) => {}
            Err(position) if self.count() >= MAX_DISTINCT => self.displace(entry, position, slice),
            Err(position) => {
                self.entries.insert(position, entry);
                self.floor = self.floor.min(slice);
            }
        }
    }

    /// At the limit a newer value displaces one of the oldest. What is dropped would have left the
    /// window no later than what is kept, so the count is always the true one, or the limit.
    fn displace(&mut self, entry: u64, position: usize, slice: i64) {
        for floor in self.floor.max(slice - SLICES as i64)..slice {
            // The nearer the dropped entry lies to the new one, the less has to move.
            let is_oldest = |entry: &u64| age(*entry, floor) == 0;
            if let Some(offset) = self.entries[position..].iter().position(is_oldest) {
                self.entries.copy_within(position..position + offset, position + 1);
                self.entries[position] = entry;
                return;
            }
            if let Some(dropped) = self.entries[..position].iter().rposition(is_oldest) {
                self.entries.copy_within(dropped + 1..position, dropped);
                self.entries[position - 1] = entry;
                return;
            }
            self.floor = floor + 1;
        }
    }

    pub fn forget_before(&mut self, oldest: i64) {
        self.entries.retain(|entry| age(*entry, oldest) <= 0);
        if self.count() < self.entries.capacity() / 4 {
            self.entries.shrink_to_fit();
        }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocated(self.entries.capacity() * size_of::<u64>())
    }

    /// Reads where a search starts.
    #[inline]
    pub fn prefetch(&self) {
        std::hint::black_box(self.entries.get(self.count() / 2).copied());
    }
}

/// By how many slices an entry is older than `slice`; negative if it is newer.
#[inline]
fn age(entry: u64, slice: i64) -> i64 {
    let spare = i64::BITS - SLICE_BITS;
    slice.wrapping_sub(entry as i64) << spare >> spare
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn the_count_is_the_true_one_or_the_limit() {
        let mut distinct = Distinct::default();
        let mut model = HashMap::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut newest = -40;
        let mut times_full = 0;
        for _ in 0..40 {
            newest += random.i64(1..6);
            distinct.forget_before(newest - 10);
            model.retain(|_, seen| *seen >= newest - 10);
            for _ in 0..random.choice([0, 500, 12_000]).unwrap() {
                let hash = random.u64(..50_000) << SLICE_BITS;
                let slice = newest - if random.u8(..4) == 0 { random.i64(0..=10) } else { 0 };
                distinct.add(hash, slice);
                model
                    .entry(hash)
                    .and_modify(|seen: &mut i64| *seen = slice.max(*seen))
                    .or_insert(slice);
            }
            assert_eq!(distinct.count(), model.len().min(MAX_DISTINCT));
            times_full += usize::from(model.len() > MAX_DISTINCT);
        }
        assert!((10..30).contains(&times_full), "{times_full}");
    }
}
