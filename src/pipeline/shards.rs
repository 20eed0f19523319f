//! The trackers' state, divided by key.
//!
//! A shard has one owner at a time: the worker whose batch is next in the input. So each key sees
//! its events in order for any number of threads, nothing is locked for an event, and workers are
//! busy in different shards at once.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::ordered_lock::{OrderedLock, Ticket};
use crate::engine::{Handle, Tracked};
use crate::track::{Observations, State};

/// It does not depend on the threads, so that the same keys are evicted for any number of them.
pub(super) const SHARDS: usize = 8;

pub(super) type Shards = [OrderedLock<State>; SHARDS];

#[inline]
pub(super) fn shard_of(key: &[u8]) -> usize {
    (FixedState::default().hash_one(key) >> 32) as usize % SHARDS
}

/// Takes the observations of a batch to their shards.
#[derive(Default)]
pub(super) struct BatchTracker {
    /// For each shard, the positions of its observations.
    by_shard: [Vec<usize>; SHARDS],
}

impl BatchTracker {
    pub fn run(
        &mut self,
        shards: &Shards,
        ticket: Ticket,
        handle: &mut Handle,
        observations: &Observations,
        mut each: impl FnMut(usize, Tracked<'_, '_>),
    ) {
        for (position, observation) in observations.iter().enumerate() {
            self.by_shard[shard_of(observation.key())].push(position);
        }
        for (shard, positions) in shards.iter().zip(&mut self.by_shard) {
            shard.in_turn(ticket, |state| {
                state.prefetch(positions.iter().map(|at| observations.get(*at).key()));
                for at in positions.drain(..) {
                    handle.observe(state, &observations.get(at), &mut |tracked| each(at, tracked));
                }
            });
        }
    }
}
