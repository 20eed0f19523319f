//! The shape of one tracker's state.

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::aggregate::{Kind, MAX_INTEGER};
use super::slices::SLICES;
use super::{datum, identity};
use crate::value::{Result, fail};

/// Starts each key. It changes with the tracker's name, key, window or aggregates.
pub(crate) type TrackerId = [u8; 8];

/// The trackers of one version of the rules.
pub(crate) type Plans = Arc<[Plan]>;

/// The position of the tracker that a key belongs to.
#[inline]
pub(crate) fn position(plans: &[Plan], key: &[u8]) -> Option<usize> {
    let id = key.first_chunk()?;
    plans.iter().position(|plan| plan.id == *id)
}

/// All that the windows need to know of a tracker.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub name: String,
    pub id: TrackerId,
    /// The length of a slice, in milliseconds.
    pub(super) slice: i64,
    pub(super) key_parts: usize,
    pub(super) kinds: Vec<Kind>,
}

impl Plan {
    /// One key's state stays under this, so that it fits a Kafka record.
    pub const MAX_KEY_STATE: usize = 900_000;

    /// State carries over between plans with the same `name`, `signature` and `window`.
    pub fn new(
        name: &str,
        signature: &str,
        window: Duration,
        key_parts: usize,
        kinds: Vec<Kind>,
    ) -> Result<Self> {
        let key = key_parts * (identity::MAX_ENCODED + datum::MAX_ENCODED);
        let aggregates: usize = kinds.iter().map(|kind| kind.max_encoded()).sum();
        let largest = key + (SLICES + 4) * MAX_INTEGER + aggregates;
        if largest > Self::MAX_KEY_STATE {
            let largest = largest.div_ceil(1000);
            let limit = Self::MAX_KEY_STATE / 1000;
            fail!("one key's state could take {largest} KB, more than the limit of {limit} KB");
        }
        let slice = (window.as_millis() as u64).div_ceil(SLICES as u64 - 1).max(1) as i64;
        let digest = Sha256::digest(format!("{name}\n{slice}\n{signature}"));
        let id = *digest.first_chunk().expect("a digest is longer than an id");
        Ok(Self { name: name.to_owned(), id, slice, key_parts, kinds })
    }
}
