//! Which feeds of a table may have a key, at a cost that does not grow with their number.
//!
//! A large feed is searched through its stored index. The small ones share an index that is built
//! when the table is opened, and so do those whose stored index is of an earlier version.

use std::hint::black_box;

use smallvec::SmallVec;

use super::index::Index;
use super::rows::{KeyKinds, Rows};

/// Indexing a feed of this many rows again would delay a start by more than it saves.
const LARGE_FEED_ROWS: usize = 100_000;

/// An index of one feed, or of several as if their bytes followed each other.
struct Segment {
    index: Index,
    kinds: KeyKinds,
    /// The offset at which each feed starts, and its position in the table.
    feeds: Vec<(usize, usize)>,
}

impl Segment {
    fn shared(feeds: &[(usize, &Rows)]) -> Self {
        let mut entries = Vec::new();
        let mut kinds = KeyKinds::default();
        let mut starts = Vec::new();
        let mut start = 0;
        for (position, rows) in feeds {
            for record in rows.records() {
                kinds.add(record.key);
                entries.push((record.key.hash(), start + record.offset));
            }
            starts.push((start, *position));
            start += rows.size_in_bytes();
        }
        Self { index: Index::in_memory(entries), kinds, feeds: starts }
    }

    fn candidates(&self, hash: u64) -> impl Iterator<Item = (usize, usize)> {
        self.index.candidates(hash).map(|offset| {
            let next = self.feeds.partition_point(|(start, _)| *start <= offset);
            let (start, position) = self.feeds[next - 1];
            (position, offset - start)
        })
    }
}

/// The indexes that have one kind of key, so that a search asks no others.
#[derive(Default)]
pub(super) struct Indexes(Vec<Index>);

impl Indexes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// False if no key of this kind has this hash.
    #[inline]
    pub fn may_hold(&self, hash: u64) -> bool {
        self.0.iter().any(|index| index.may_hold(hash))
    }
}

#[derive(Default)]
pub(super) struct Directory {
    segments: Vec<Segment>,
    /// For each length of prefix, longest first.
    pub ipv4: Vec<(u8, Indexes)>,
    pub ipv6: Vec<(u8, Indexes)>,
    pub texts: Indexes,
    pub ports: Indexes,
    pub urls: Indexes,
    pub has_top_level_domains: bool,
}

impl Directory {
    pub fn new(feeds: &[(String, Rows)]) -> Self {
        let mut segments = Vec::new();
        let mut sharing = Vec::new();
        let is_small = |rows: &Rows| rows.len() < LARGE_FEED_ROWS;
        let has_one_small = feeds.iter().filter(|(_, rows)| is_small(rows)).count() == 1;
        for (position, (_, rows)) in feeds.iter().enumerate() {
            match rows.index().filter(|_| has_one_small || !is_small(rows)) {
                Some(index) => segments.push(Segment {
                    index: index.clone(),
                    kinds: rows.kinds().clone(),
                    feeds: vec![(0, position)],
                }),
                None => sharing.push((position, rows)),
            }
        }
        segments.extend((!sharing.is_empty()).then(|| Segment::shared(&sharing)));

        let having = |has: &dyn Fn(&KeyKinds) -> bool| {
            let holding = segments.iter().filter(|segment| has(&segment.kinds));
            Indexes(holding.map(|segment| segment.index.clone()).collect())
        };
        let by_prefix = |prefixes: fn(&KeyKinds) -> &[u8]| {
            let all = (0..=128)
                .rev()
                .map(|prefix| (prefix, having(&|kinds| prefixes(kinds).contains(&prefix))));
            all.filter(|(_, indexes)| !indexes.is_empty()).collect()
        };
        Self {
            ipv4: by_prefix(|kinds| &kinds.ipv4_prefixes),
            ipv6: by_prefix(|kinds| &kinds.ipv6_prefixes),
            texts: having(&|kinds| kinds.texts),
            ports: having(&|kinds| kinds.ports),
            urls: having(&|kinds| kinds.of_texts.urls),
            has_top_level_domains: !having(&|kinds| kinds.of_texts.top_level_domains).is_empty(),
            segments,
        }
    }

    /// Reads the filter's word for each hash, in one loop so that the waits overlap. The filter of a
    /// small feed is in the processor's cache anyway.
    pub fn prefetch(&self, hashes: impl Iterator<Item = u64>) {
        let large = self.segments.iter().filter(|it| it.index.capacity() >= LARGE_FEED_ROWS);
        if large.clone().next().is_none() {
            return;
        }
        let hashes: SmallVec<[_; 64]> = hashes.collect();
        for Segment { index, .. } in large {
            black_box(hashes.iter().filter(|hash| index.may_hold(**hash)).count());
        }
    }

    /// The records whose keys may have this hash: the position of each one's feed, and its offset.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = (usize, usize)> {
        let likely = self.segments.iter().filter(move |segment| segment.index.may_hold(hash));
        likely.flat_map(move |segment| segment.candidates(hash))
    }
}
