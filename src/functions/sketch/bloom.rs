//! Bloom filters that are cheap to copy.

use std::sync::Arc;

use fastbloom::BloomFilter;

use super::Sketch;
use crate::value::{Arena, MAX_BYTES, Result, Value, fail};

/// How many values wait in a list before they are set in the bits.
const PENDING: usize = 64;

/// A 64-bit fingerprint can do no better, and the work for each value grows as the rate falls.
const LOWEST_ERROR_RATE: f64 = 1e-18;

/// Copies share their bits, so adding a few values neither copies nor even allocates them.
#[derive(Clone)]
pub(super) struct Bloom {
    capacity: usize,
    bit_count: usize,
    bits: Option<Arc<BloomFilter>>,
    pending: Vec<u64>,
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
        Ok(Self { capacity, bit_count, bits: None, pending: Vec::new() })
    }

    pub fn contains(&self, fingerprint: u64) -> bool {
        self.pending.contains(&fingerprint)
            || self.bits.as_ref().is_some_and(|bits| bits.contains_hash(fingerprint))
    }

    pub fn insert(&mut self, fingerprint: u64, arena: &Arena) -> Result<()> {
        self.pending.push(fingerprint);
        if self.pending.len() > PENDING {
            let pending = std::mem::take(&mut self.pending);
            let bits = self.own_bits(arena)?;
            for fingerprint in pending {
                bits.insert_hash(fingerprint);
            }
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
        other.pending.iter().try_for_each(|fingerprint| self.insert(*fingerprint, arena))
    }

    pub fn into_value(self, arena: &Arena) -> Result<Value<'_>> {
        arena.opaque(Self::KIND, size_of::<Self>() + 8 * self.pending.capacity(), self)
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
