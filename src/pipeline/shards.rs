//! The trackers' state, divided by key.
//!
//! A shard has one owner at a time: the worker whose batch is next in the input. So each key sees
//! its events in order for any number of threads, nothing is locked for an event, and workers are
//! busy in different shards at once.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::ordered_lock::{OrderedLock, Ticket};
use crate::sensor::Handle;
use crate::track::{Observations, State};

/// It does not depend on the threads, so that the same keys are evicted for any number of them.
pub(super) const SHARDS: usize = 8;

pub(super) type Shards = [OrderedLock<State>; SHARDS];

#[inline]
pub(super) fn shard_of(key: &[u8]) -> usize {
    (FixedState::default().hash_one(key) >> 32) as usize % SHARDS
}

/// One batch's business with the shards.
#[derive(Default)]
pub(super) struct Errands {
    observations: Observations,
    /// For each observation, where its event ends in the batch's output.
    places: Vec<usize>,
    /// For each shard, the positions of its observations.
    by_shard: [Vec<usize>; SHARDS],
    /// The position of each observation that gave a finding, and where that lies in `text`.
    findings: Vec<(usize, Range<usize>)>,
    text: Vec<u8>,
}

impl Errands {
    /// Notes the observations of an event that ends at `place` in the output.
    #[inline]
    pub fn note(&mut self, observations: &Observations, place: usize) {
        for observation in observations.iter() {
            self.by_shard[shard_of(observation.key())].push(self.places.len());
            self.places.push(place);
            self.observations.push(observation);
        }
    }

    /// Takes each observation to its shard, and puts each finding after its event in `out`.
    pub fn run(
        &mut self,
        shards: &Shards,
        ticket: Ticket,
        handle: &mut Handle,
        alerts_only: bool,
        out: &mut Vec<u8>,
    ) {
        for (shard, positions) in shards.iter().zip(&mut self.by_shard) {
            shard.in_turn(ticket, |state| {
                state.prefetch(positions.iter().map(|at| self.observations.get(*at).key()));
                for position in positions.drain(..) {
                    let start = self.text.len();
                    let observation = self.observations.get(position);
                    let outcome = handle.observe(state, &observation, &mut self.text);
                    if outcome.is_some_and(|outcome| outcome.is_alert || !alerts_only) {
                        self.text.push(b'\n');
                        self.findings.push((position, start..self.text.len()));
                    } else {
                        self.text.truncate(start);
                    }
                }
            });
        }
        self.insert_findings(out);
        self.observations.clear();
        self.places.clear();
        self.text.clear();
    }

    /// Works from the end, so that each byte moves once.
    fn insert_findings(&mut self, out: &mut Vec<u8>) {
        self.findings.sort_unstable_by_key(|(position, _)| *position);
        let mut unmoved = out.len();
        let mut room = self.text.len();
        out.resize(unmoved + room, 0);
        for (position, finding) in self.findings.drain(..).rev() {
            let place = self.places[position];
            out.copy_within(place..unmoved, place + room);
            unmoved = place;
            room = room - finding.len();
            out[place + room..][..finding.len()].copy_from_slice(&self.text[finding]);
        }
    }
}
