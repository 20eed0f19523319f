//! The shape of one tracker's state.

use std::hash::{BuildHasherDefault, Hasher};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::aggregate::{Dependence, Kind};
use super::timeline::{MAX_HEADER_BYTES, SLICES};
use super::{datum, identity};
use crate::value::{Result, fail};

/// Starts each key. It changes with the tracker's name, key, window or aggregates.
pub(crate) type TrackerId = [u8; 8];

/// For maps by [`TrackerId`], which is a hash already.
pub(super) type ById = BuildHasherDefault<IdHasher>;

#[derive(Default)]
pub(super) struct IdHasher(u64);

impl Hasher for IdHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first_chunk().map_or(0, |id| u64::from_le_bytes(*id));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// All that the windows need to know of a tracker. Lengths of time are in microseconds.
#[derive(Debug)]
pub(crate) struct Plan {
    pub name: String,
    pub id: TrackerId,
    /// What format version 1 called it when it had only its first aggregates, from none to all.
    /// Each comes with the number of `kinds` that it had then.
    pub v1_ids: Vec<(TrackerId, usize)>,
    pub(super) window: i64,
    pub(super) slice: i64,
    pub(super) repeat: Option<i64>,
    pub(super) learn: Option<i64>,
    pub(super) key_parts: usize,
    pub(super) kinds: Vec<Kind>,
    pub(super) dependence: Dependence,
    pub(super) has_age: bool,
    pub(super) has_history: bool,
}

/// What a plan is made from.
#[derive(Default)]
pub(super) struct Shape<'a> {
    pub name: &'a str,
    /// Stands for the key and the aggregates, by their syntax trees.
    pub signature: &'a str,
    /// The same by their text, as in format version 1: the key, and then each aggregate. Each part
    /// comes with the number of `kinds` so far.
    pub v1_signature: Vec<(String, usize)>,
    pub window: Duration,
    pub repeat: Option<Duration>,
    pub learn: Option<Duration>,
    /// That of its condition.
    pub dependence: Dependence,
    pub key_parts: usize,
    pub kinds: Vec<Kind>,
}

impl Plan {
    /// What one key holds of one slice stays under this, so that it fits a Kafka record.
    pub const MAX_RECORD_BYTES: usize = 900_000 + MAX_HEADER_BYTES;

    pub(super) fn new(shape: Shape<'_>) -> Result<Self> {
        let Shape { name, key_parts, kinds, .. } = shape;
        let key = key_parts * (identity::MAX_ENCODED + datum::MAX_ENCODED);
        let largest = key + kinds.iter().map(|kind| kind.max_encoded()).sum::<usize>();
        let limit = Self::MAX_RECORD_BYTES - MAX_HEADER_BYTES;
        if largest > limit {
            let [largest, limit] = [largest, limit].map(|bytes| bytes.div_ceil(1000));
            fail!("one key's slice could take {largest} KB, more than the limit of {limit} KB");
        }
        let micros = |duration: Duration| duration.as_micros() as i64;
        let window = micros(shape.window);
        let slice = window / (SLICES - 1);
        let id = |hash: Sha256| -> TrackerId {
            *hash.finalize().first_chunk().expect("a digest is longer than an id")
        };
        let start = Sha256::new_with_prefix(format!("{name}\n{}\n", slice / 1000));
        let v1_ids = shape.v1_signature.iter().scan(start.clone(), |hash, (text, kinds)| {
            hash.update(text);
            Some((id(hash.clone()), *kinds))
        });
        Ok(Self {
            name: name.to_owned(),
            v1_ids: v1_ids.collect(),
            id: id(start.chain_update(shape.signature)),
            window,
            slice,
            repeat: shape.repeat.map(micros),
            key_parts,
            learn: shape.learn.map(micros),
            dependence: shape.dependence,
            has_age: kinds.contains(&Kind::Age),
            has_history: kinds.iter().any(|kind| matches!(kind, Kind::History { .. })),
            kinds,
        })
    }

    /// If this is its id in format version 1, how many of its `kinds` that format holds values for.
    /// The others were appended later, and start empty.
    pub fn v1_kinds(&self, id: &TrackerId) -> Option<usize> {
        self.v1_ids.iter().find(|(it, _)| it == id).map(|(_, kinds)| *kinds)
    }

    /// The number of the slice that holds a time: how many lie between it and the epoch.
    #[inline]
    pub(super) fn slice_of(&self, time: i64) -> i64 {
        time.div_euclid(self.slice)
    }
}
