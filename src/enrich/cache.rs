//! A bounded cache that all threads share, and in which a hit writes to no shared memory.
//!
//! Entries are only ever added, so a reader borrows them with no lock and no reference count.
//! When a generation of entries is full, an empty one takes its place.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use smallvec::SmallVec;

use crate::value::{Arena, Result};

const MAX_ENTRIES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 24 << 20;

/// Under half of them are ever taken, which keeps searches short.
const SLOTS: usize = 1 << 18;

/// A slot holds the position of an entry, counted from 1, and in the other bits part of its hash.
const POSITION_MASK: u32 = (1 << 17) - 1;
const FREE: u32 = 0;

/// Room for entries is allocated in pages of this many.
const PAGE: usize = 1024;

/// The keys that are prefetched together, or what each has led to.
pub(crate) type Group<T> = SmallVec<[T; 64]>;

pub(crate) trait Entry: Send + Sync + 'static {
    type Key: Hash + Eq + ?Sized;
    type Hasher: BuildHasher + Default;

    fn key(&self) -> &Self::Key;
    /// All that it keeps on the heap.
    fn text(&self) -> &str;
}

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

/// One thread's handle on a cache. A clone shares the entries.
pub(crate) struct Cache<E: Entry> {
    shared: Arc<Shared<E>>,
    /// Held from the first look-up until the next [`release_caches`](Self::release_caches).
    held: OnceLock<Arc<Generation<E>>>,
    /// Since the last release.
    hits: AtomicU64,
}

struct Shared<E: Entry> {
    newest: RwLock<Option<Arc<Generation<E>>>>,
    hits: AtomicU64,
    misses: AtomicU64,
}

impl<E: Entry> Cache<E> {
    fn of(shared: Arc<Shared<E>>) -> Self {
        Self { shared, held: OnceLock::new(), hits: 0.into() }
    }

    /// The entry with this key, which `make` is asked for if it is not there.
    #[inline]
    pub fn get<'a>(
        &'a self,
        key: &E::Key,
        arena: &'a Arena,
        make: impl FnOnce() -> Result<E>,
    ) -> Result<&'a E> {
        let generation = self.held.get_or_init(|| self.shared.with_room());
        let hash = generation.hasher.hash_one(key);
        if let Some(entry) = generation.find(hash, key) {
            // No other thread uses this handle, so the addition need not be atomic.
            self.hits.store(self.hits.load(Relaxed) + 1, Relaxed);
            return Ok(entry);
        }
        self.shared.misses.fetch_add(1, Relaxed);
        Ok(generation.add(hash, make()?).unwrap_or_else(|entry| arena.keep(Arc::new(entry))))
    }

    /// Brings the entries of these keys into the processor's cache, if this one is in use. Each step
    /// is taken for all keys before the next, so that their waits overlap.
    pub fn prefetch<'k>(&self, keys: impl Iterator<Item = &'k E::Key>) {
        let Some(generation) = self.held.get() else { return };
        let hashes: Group<_> = keys.map(|key| generation.hasher.hash_one(key)).collect();
        for hash in &hashes {
            black_box(generation.slots[*hash as usize % SLOTS].load(Relaxed));
        }
        let positions: Group<_> =
            hashes.iter().filter_map(|it| generation.alike(*it).next()).collect();
        let entries = positions.iter().filter_map(|position| generation.entry(*position));
        for text in Group::from_iter(entries.map(|entry| entry.text().as_bytes())) {
            black_box([text.first(), text.get(text.len() / 2), text.last()].map(|it| it.copied()));
        }
    }

    /// Lets go of the entries, so that a full generation can be replaced and freed.
    pub fn release_caches(&mut self) {
        if self.held.take().is_some() {
            self.shared.hits.fetch_add(std::mem::take(self.hits.get_mut()), Relaxed);
        }
    }

    pub fn stats(&self) -> CacheStats {
        let Shared { newest, hits, misses } = &*self.shared;
        let newest = newest.read().unwrap_or_else(PoisonError::into_inner);
        let entries = newest.as_ref().map_or(0, |newest| newest.taken.load(Relaxed));
        CacheStats {
            hits: hits.load(Relaxed),
            misses: misses.load(Relaxed),
            entries: entries as u64,
        }
    }
}

impl<E: Entry> Default for Cache<E> {
    fn default() -> Self {
        Self::of(Arc::new(Shared { newest: None.into(), hits: 0.into(), misses: 0.into() }))
    }
}

impl<E: Entry> Clone for Cache<E> {
    fn clone(&self) -> Self {
        Self::of(Arc::clone(&self.shared))
    }
}

impl<E: Entry> Shared<E> {
    fn with_room(&self) -> Arc<Generation<E>> {
        let usable =
            |newest: &Option<Arc<Generation<E>>>| newest.clone().filter(|it| it.has_room());
        if let Some(newest) = usable(&self.newest.read().unwrap_or_else(PoisonError::into_inner)) {
            return newest;
        }
        let mut newest = self.newest.write().unwrap_or_else(PoisonError::into_inner);
        usable(&newest).unwrap_or_else(|| Arc::clone(newest.insert(Arc::new(Generation::new()))))
    }
}

/// A hash table with linear probing, over entries that lie in the order of their coming.
struct Generation<E: Entry> {
    hasher: E::Hasher,
    slots: Box<[AtomicU32]>,
    pages: [OnceLock<Box<[OnceLock<E>]>>; MAX_ENTRIES.div_ceil(PAGE)],
    taken: AtomicUsize,
    text_bytes: AtomicUsize,
}

impl<E: Entry> Generation<E> {
    fn new() -> Self {
        Self {
            hasher: E::Hasher::default(),
            slots: (0..SLOTS).map(|_| FREE.into()).collect(),
            pages: [const { OnceLock::new() }; _],
            taken: 0.into(),
            text_bytes: 0.into(),
        }
    }

    fn has_room(&self) -> bool {
        self.taken.load(Relaxed) < MAX_ENTRIES && self.text_bytes.load(Relaxed) < MAX_TEXT_BYTES
    }

    #[inline]
    fn find(&self, hash: u64, key: &E::Key) -> Option<&E> {
        self.alike(hash).filter_map(|position| self.entry(position)).find(|it| it.key() == key)
    }

    /// The positions of the entries whose keys may have this hash.
    #[inline]
    fn alike(&self, hash: u64) -> impl Iterator<Item = usize> {
        (self.probe(hash).map(|slot| slot.load(Acquire)))
            .take_while(|slot| *slot != FREE)
            .filter(move |slot| slot & !POSITION_MASK == tag(hash))
            .map(|slot| (slot & POSITION_MASK) as usize - 1)
    }

    #[inline]
    fn entry(&self, position: usize) -> Option<&E> {
        self.pages[position / PAGE].get()?[position % PAGE].get()
    }

    /// Gives the entry back if there is no room. Two threads may both add a key, to no harm.
    #[inline(never)]
    fn add(&self, hash: u64, entry: E) -> Result<&E, E> {
        let next = |taken| (taken < MAX_ENTRIES && self.has_room()).then_some(taken + 1);
        let Ok(position) = self.taken.fetch_update(Relaxed, Relaxed, next) else {
            return Err(entry);
        };
        self.text_bytes.fetch_add(entry.text().len(), Relaxed);
        let page = self.pages[position / PAGE]
            .get_or_init(|| (0..PAGE).map(|_| OnceLock::new()).collect());
        let entry = page[position % PAGE].get_or_init(|| entry);
        let filled = tag(hash) | (position as u32 + 1);
        self.probe(hash).find(|slot| slot.compare_exchange(FREE, filled, Release, Relaxed).is_ok());
        Ok(entry)
    }

    #[inline]
    fn probe(&self, hash: u64) -> impl Iterator<Item = &AtomicU32> {
        (hash as usize % SLOTS..).map(|position| &self.slots[position % SLOTS])
    }
}

#[inline]
fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32 & !POSITION_MASK
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Entry for (u32, String) {
        type Key = u32;
        type Hasher = foldhash::fast::RandomState;

        fn key(&self) -> &u32 {
            &self.0
        }

        fn text(&self) -> &str {
            &self.1
        }
    }

    fn ask(cache: &mut Cache<(u32, String)>, keys: std::ops::Range<u32>, bytes: usize) -> [u64; 3] {
        let arena = Arena::default();
        for key in keys {
            assert_eq!(cache.get(&key, &arena, || Ok((key, "x".repeat(bytes)))).unwrap().0, key);
        }
        cache.release_caches();
        let stats = cache.stats();
        [stats.hits, stats.misses, stats.entries]
    }

    #[test]
    fn a_full_cache_still_answers_and_starts_anew_once_released() {
        let mut cache = Cache::default();
        assert_eq!(ask(&mut cache, 0..99_999, 0), [0, 99_999, 99_999]);
        assert_eq!(ask(&mut cache, 0..100_500, 0), [99_999, 100_500, 100_000]);
        assert_eq!(ask(&mut cache, 0..10, 0), [99_999, 100_510, 10]);
    }

    #[test]
    fn text_is_bounded_too() {
        assert_eq!(ask(&mut Cache::default(), 0..100, 1 << 20), [0, 100, 24]);
    }

    #[test]
    fn threads_find_what_the_others_have_added() {
        let mut cache = Cache::default();
        std::thread::scope(|scope| {
            for start in [0, 1000, 2000, 3000] {
                let mut own = cache.clone();
                scope.spawn(move || ask(&mut own, start..start + 5000, 0));
            }
        });
        let [hits, misses, entries] = ask(&mut cache, 0..0, 0);
        assert_eq!(ask(&mut cache, 0..8000, 0), [hits + 8000, misses, entries]);
    }
}
