//! Bloom filters that are cheap to copy.

use std::iter::successors;
use std::sync::Arc;

use fastbloom::BloomFilter;

use super::Sketch;
use crate::value::{Arena, MAX_BYTES, Result, Value, fail};

/// A 64-bit fingerprint can do no better, and the work for each value grows as the rate falls.
const LOWEST_ERROR_RATE: f64 = 1e-18;

/// Adding gives a new filter and leaves the old one as it was. So that this need not copy the bits
/// each time, new values wait in runs until those are as large as the bits.
#[derive(Clone)]
pub(super) struct Bloom {
    capacity: usize,
    bit_count: usize,
    bits: Option<Arc<BloomFilter>>,
    pending: Option<Arc<Run>>,
}

/// Sorted fingerprints. Runs whose lengths have the same logarithm are joined, so there are few.
struct Run {
    fingerprints: Box<[u64]>,
    older: Option<Arc<Run>>,
}

impl Sketch for Bloom {
    const KIND: &'static str = "a Bloom filter";
}

impl Bloom {
    pub fn new(capacity: Option<i64>, error_rate: Option<f64>) -> Result<Self> {
        let Ok(capacity) = usize::try_from(capacity.unwrap_or(100_000)) else {
            fail!("the capacity cannot be negative");
        };
        let error_rate = error_rate.unwrap_or(0.01);
        if !(error_rate > 0.0 && error_rate < 1.0) {
            fail!("the error rate must lie between 0 and 1");
        }
        // The clamp keeps the library's arithmetic from overflowing.
        let capacity = capacity.clamp(1, 1 << 48);
        let bit_count = fastbloom::optimal_size(capacity, error_rate.max(LOWEST_ERROR_RATE));
        if bit_count / 8 > MAX_BYTES {
            fail!("the filter would be larger than the limit of {} MiB", MAX_BYTES >> 20);
        }
        Ok(Self { capacity, bit_count, bits: None, pending: None })
    }

    pub fn contains(&self, fingerprint: u64) -> bool {
        self.bits.as_ref().is_some_and(|bits| bits.contains_hash(fingerprint))
            || self.runs().any(|run| run.binary_search(&fingerprint).is_ok())
    }

    fn runs(&self) -> impl Iterator<Item = &[u64]> {
        successors(self.pending.as_deref(), |run| run.older.as_deref())
            .map(|run| &*run.fingerprints)
    }

    pub fn insert(&mut self, mut fingerprints: Vec<u64>, arena: &Arena) -> Result<()> {
        let waiting = fingerprints.len() + self.runs().map(<[u64]>::len).sum::<usize>();
        if waiting * 64 >= self.bit_count {
            fingerprints.extend(self.runs().flatten());
            self.pending = None;
            let bits = self.own_bits(arena)?;
            fingerprints.into_iter().for_each(|fingerprint| _ = bits.insert_hash(fingerprint));
        } else if !fingerprints.is_empty() {
            let mut older = self.pending.take();
            while let Some(run) =
                older.take_if(|run| run.fingerprints.len().ilog2() <= fingerprints.len().ilog2())
            {
                fingerprints.extend(&run.fingerprints);
                older.clone_from(&run.older);
            }
            arena.charge(size_of::<Run>() + size_of_val(&fingerprints[..]))?;
            fingerprints.sort();
            self.pending = Some(Arc::new(Run { fingerprints: fingerprints.into(), older }));
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self, arena: &Arena) -> Result<()> {
        if (self.capacity, self.bit_count) != (other.capacity, other.bit_count) {
            fail!("the filters differ in capacity or error rate");
        }
        if let Some(bits) = &other.bits {
            // Counting the bits that are read bounds the work for a list that repeats one filter.
            arena.charge(self.bit_count / 8)?;
            self.own_bits(arena)?.union(bits);
        }
        self.insert(other.runs().flatten().copied().collect(), arena)
    }

    pub fn into_value(self, arena: &Arena) -> Result<Value<'_>> {
        arena.opaque(Self::KIND, size_of::<Self>(), self)
    }

    fn own_bits(&mut self, arena: &Arena) -> Result<&mut BloomFilter> {
        if self.bits.as_mut().and_then(Arc::get_mut).is_none() {
            arena.charge(self.bit_count / 8)?;
        }
        let empty =
            || BloomFilter::with_num_bits(self.bit_count).seed(&0).expected_items(self.capacity);
        Ok(Arc::make_mut(self.bits.get_or_insert_with(|| Arc::new(empty()))))
    }
}
