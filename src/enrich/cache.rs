//! A bounded cache that all threads share.

use std::hash::{BuildHasher, Hash};

use quick_cache::{Equivalent, Weighter};

const MAX_ENTRIES: usize = 100_000;

/// Every entry counts as at least this large, so one limit bounds both entries and bytes.
const ENTRY_BYTES: usize = 320;

/// How a cache has fared since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CacheStats {
    pub hits: u64,
    pub misses: u64,
    pub entries: u64,
}

impl std::iter::Sum for CacheStats {
    fn sum<I: Iterator<Item = Self>>(caches: I) -> Self {
        caches.fold(Self::default(), |sum, cache| Self {
            hits: sum.hits + cache.hits,
            misses: sum.misses + cache.misses,
            entries: sum.entries + cache.entries,
        })
    }
}

/// A hit takes a shared lock on one shard, and clones the value.
pub(super) struct Cache<K, V, H>(quick_cache::sync::Cache<K, V, Bytes<K, V>, H>);

impl<K: Eq + Hash + Clone, V: Clone, H: BuildHasher + Clone + Default> Cache<K, V, H> {
    /// `bytes` tells how much text an entry holds.
    pub fn new(bytes: fn(&K, &V) -> usize) -> Self {
        let (capacity, hasher) = ((MAX_ENTRIES * ENTRY_BYTES) as u64, H::default());
        let lifecycle = Default::default();
        Self(quick_cache::sync::Cache::with(MAX_ENTRIES, capacity, Bytes(bytes), hasher, lifecycle))
    }

    #[inline]
    pub fn get(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<V> {
        self.0.get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        self.0.insert(key, value);
    }

    pub fn stats(&self) -> CacheStats {
        CacheStats { hits: self.0.hits(), misses: self.0.misses(), entries: self.0.len() as u64 }
    }
}

#[derive(Clone)]
struct Bytes<K, V>(fn(&K, &V) -> usize);

impl<K, V> Weighter<K, V> for Bytes<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        self.0(key, value).max(ENTRY_BYTES) as u64
    }
}

#[cfg(test)]
mod tests {
    use foldhash::fast::RandomState;

    use super::*;

    fn entries_after(inserts: usize, bytes: usize) -> usize {
        let cache = Cache::<usize, usize, RandomState>::new(|_, bytes| *bytes);
        (0..inserts).for_each(|key| cache.insert(key, bytes));
        cache.stats().entries as usize
    }

    #[test]
    fn entries_and_bytes_are_both_bounded() {
        assert!((90_000..=MAX_ENTRIES).contains(&entries_after(110_000, 1)));
        assert!((9_000..=10_000).contains(&entries_after(15_000, 10 * ENTRY_BYTES)));
    }

    #[test]
    fn hits_and_misses_are_counted() {
        let cache = Cache::<u32, u32, RandomState>::new(|_, _| 0);
        cache.insert(1, 10);
        assert_eq!([1, 1, 2].map(|key| cache.get(&key)), [Some(10), Some(10), None]);
        assert_eq!(cache.stats(), CacheStats { hits: 2, misses: 1, entries: 1 });
    }
}
