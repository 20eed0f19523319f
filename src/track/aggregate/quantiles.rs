//! Percentiles of a window, without merging its slices.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::track::allocated;
use crate::track::timeline::SLICES;

/// A slice with more numbers rounds them.
const MAX_EXACT: u64 = 100;

/// Rounding to this many bits after the first is off by 1.6% at most.
const KEPT_BITS: u32 = 5;

/// Enough for numbers that span 19 powers of ten. Past it, a number counts as its neighbour.
pub(super) const MAX_ENTRIES: usize = 2048;

/// The numbers of one slice.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Quantiles {
    /// Ascending, each once.
    values: Vec<f64>,
    /// For each value, how many numbers are no greater.
    ranks: Vec<u64>,
}

impl Quantiles {
    pub(super) fn add(&mut self, number: f64) {
        if self.count() == MAX_EXACT {
            let exact = std::mem::take(self);
            for (position, value) in exact.values.iter().enumerate() {
                self.insert(round(*value), exact.count_at(position));
            }
        }
        self.insert(if self.count() < MAX_EXACT { number } else { round(number) }, 1);
    }

    fn insert(&mut self, value: f64, count: u64) {
        let position = self.values.partition_point(|other| *other < value);
        if self.values.get(position) != Some(&value) && self.values.len() < MAX_ENTRIES {
            self.ranks.insert(position, self.below(position));
            self.values.insert(position, value);
        }
        let ranks = &mut self.ranks[position.min(MAX_ENTRIES - 1)..];
        ranks.iter_mut().for_each(|rank| *rank += count);
    }

    fn below(&self, position: usize) -> u64 {
        position.checked_sub(1).map_or(0, |previous| self.ranks[previous])
    }

    fn count_at(&self, position: usize) -> u64 {
        self.ranks[position] - self.below(position)
    }

    fn count(&self) -> u64 {
        self.below(self.ranks.len())
    }

    pub(super) fn is_sound(&self) -> bool {
        self.values.len() == self.ranks.len()
            && self.values.len() <= MAX_ENTRIES
            && self.values.iter().all(|value| value.is_finite())
            && self.values.is_sorted_by(|a, b| a < b)
            && self.ranks.is_sorted()
            && self.count() < 1 << 52
    }

    pub(super) fn heap_bytes(&self) -> usize {
        allocated(self.values.capacity() * 8) + allocated(self.ranks.capacity() * 8)
    }
}

fn round(number: f64) -> f64 {
    let unit = 1 << (f64::MANTISSA_DIGITS - 1 - KEPT_BITS);
    f64::from_bits((number.to_bits() + unit / 2) & !(unit - 1)).clamp(f64::MIN, f64::MAX)
}

/// The value at rank p(n - 1), counted from 0, and interpolated between two numbers.
pub(super) fn percentile<'a>(
    slices: impl Iterator<Item = &'a Quantiles>,
    percent: f64,
) -> Option<f64> {
    let mut cursor = Cursor { places: slices.map(|slice| (slice, 0)).collect(), below: 0 };
    let count: u64 = cursor.places.iter().map(|(slice, _)| slice.count()).sum();
    let rank = count.checked_sub(1)? as f64 * percent / 100.0;
    // The fullest slice's own percentile is seldom more than a few steps from the window's.
    let (fullest, _) = cursor.places.iter().max_by_key(|(slice, _)| slice.count())?;
    let own_rank = ((fullest.count() - 1) as f64 * percent / 100.0) as u64;
    let start = fullest.values[fullest.ranks.partition_point(|rank| *rank <= own_rank)];
    for (slice, position) in &mut cursor.places {
        *position = slice.values.partition_point(|value| *value < start);
        cursor.below += slice.below(*position);
    }
    let [low, high] = [rank.floor(), rank.ceil()].map(|rank| cursor.seek(rank as u64));
    Some(low? + (high? - low?) * rank.fract())
}

/// A place between two values, in all of a window's slices.
struct Cursor<'a> {
    places: SmallVec<[(&'a Quantiles, usize); SLICES as usize]>,
    /// How many numbers lie before it.
    below: u64,
}

impl Cursor<'_> {
    /// Moves to just before the number of this rank, and gives that.
    fn seek(&mut self, rank: u64) -> Option<f64> {
        let previous = |(slice, at): &(&Quantiles, usize)| slice.values[..*at].last().copied();
        let next = |(slice, at): &(&Quantiles, usize)| slice.values.get(*at).copied();
        while self.below > rank {
            let value = self.places.iter().filter_map(previous).reduce(f64::max)?;
            for (slice, at) in self.places.iter_mut().filter(|it| previous(it) == Some(value)) {
                *at -= 1;
                self.below -= slice.count_at(*at);
            }
        }
        loop {
            let value = self.places.iter().filter_map(next).reduce(f64::min)?;
            let holders = self.places.iter().filter(|it| next(it) == Some(value));
            let beyond = self.below + holders.map(|(slice, at)| slice.count_at(*at)).sum::<u64>();
            if beyond > rank {
                return Some(value);
            }
            self.places.iter_mut().filter(|it| next(it) == Some(value)).for_each(|it| it.1 += 1);
            self.below = beyond;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_exact_up_to_100_numbers_and_within_2_percent_beyond() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 7, 100, 101, 900, 20_000] {
            let mut slices: Vec<_> =
                (0..random.usize(1..12)).map(|_| Quantiles::default()).collect();
            let mut numbers = Vec::new();
            for _ in 0..count {
                // Later slices have larger numbers, so that no slice is like the window.
                let slice = random.usize(..slices.len());
                let number = (random.f64() * 20.0 + slice as f64).exp().floor();
                slices[slice].add(number);
                numbers.push(number);
            }
            numbers.sort_by(f64::total_cmp);
            for percent in [0.0, 1.0, 50.0, 72.5, 99.0, 100.0] {
                let rank = (count - 1) as f64 * percent / 100.0;
                let [low, high] = [rank.floor(), rank.ceil()].map(|rank| numbers[rank as usize]);
                let exact = low + (high - low) * rank.fract();
                let error = (percentile(slices.iter(), percent).unwrap() / exact - 1.0).abs();
                assert!(error <= if count <= 100 { 0.0 } else { 0.02 }, "{percent} of {count}");
            }
        }
    }
}
