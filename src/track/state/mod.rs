//! The timelines of all trackers, for the keys that one owner holds.

mod eviction;
#[cfg_attr(not(feature = "kafka"), allow(dead_code, reason = "only a worker keeps a journal"))]
mod journal;
mod keys;
mod records;
#[cfg(test)]
mod tests;
mod v1;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexMap;
use journal::Journal;
use keys::Keys;
use siphasher::sip::SipHasher13;

use super::plan::ById;
use super::timeline::Arrival;
use super::{Checker, Observation, Plan, TrackerId};

/// The memory for all trackers' state, unless the user says otherwise.
pub(crate) const DEFAULT_MEMORY: usize = 512 << 20;

/// The windows of all trackers for some or all keys, within a limit on memory.
///
/// It takes each tracker from the engine that it is used with. A tracker's windows stay when the
/// rules change, and serve any tracker with the same name, key, window and aggregates.
pub struct State {
    trackers: IndexMap<TrackerId, Keys, ById>,
    /// SipHash with a random key: events choose the keys, and their sender may watch the timing.
    hasher: SipHasher13,
    memory: usize,
    bytes: usize,
    /// About the time in microseconds from the epoch, but one more for each event at the least. So
    /// it tells both which slice was used last, and how long ago.
    clock: u64,
    next_expiry: u64,
    expects_disorder: bool,
    has_losses: bool,
    evicted: u64,
    journal: Option<Journal>,
}

/// What a tracker has lost for lack of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Losses {
    /// Keys that lost events of their current window.
    pub evicted: u64,
    /// Events that came after a part of their window had left.
    pub late: u64,
}

/// A key's hash, and where its timeline is likely to be. The positions are checked before use, since
/// an eviction moves keys. Gain, with the sorter's one allocation: 6% with three trackers.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    hash: u64,
    tracker: usize,
    key: usize,
}

impl State {
    /// An empty state, whose trackers share `memory` bytes by use.
    pub fn new(memory: usize) -> Self {
        // The standard library keys each of its hashers at random.
        let secret = || RandomState::new().hash_one(());
        Self {
            trackers: IndexMap::default(),
            hasher: SipHasher13::new_with_keys(secret(), secret()),
            memory,
            bytes: 0,
            clock: 0,
            next_expiry: 0,
            expects_disorder: true,
            has_losses: false,
            evicted: 0,
            journal: None,
        }
    }

    /// How many keys it holds.
    pub fn keys(&self) -> usize {
        self.trackers.values().map(|keys| keys.entries.len()).sum()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How often a key has lost events of its current window, because the memory was full.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    /// Promises that no event will be older than the one before, so that nothing is kept for one.
    pub(crate) fn expect_order(&mut self) {
        self.expects_disorder = false;
    }

    /// Call it before adding a batch of observations.
    pub(crate) fn set_clock(&mut self, now: SystemTime) {
        let since_epoch = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.clock = self.clock.max(since_epoch.as_micros() as u64);
        if self.clock >= self.next_expiry {
            self.expire();
        }
    }

    #[inline]
    pub(crate) fn place(&self, observation: &Observation<'_>) -> Place {
        Place { hash: self.hasher.hash(observation.identity()), tracker: 0, key: 0 }
    }

    /// Finds the timelines of a few dozen observations and brings them into the processor's cache,
    /// so that their waits for memory overlap.
    pub(crate) fn prefetch(&self, observations: &mut [(Observation<'_>, Place)]) {
        let entries = observations.iter_mut().filter_map(|(observation, place)| {
            let (tracker, _, keys) = self.trackers.get_full(observation.tracker())?;
            (place.tracker, place.key) = (tracker, keys.guess(place.hash)?);
            keys.entries.get_index(place.key)
        });
        let entries: smallvec::SmallVec<[_; 64]> = entries.collect();
        for (key, entry) in entries {
            std::hint::black_box((key.first().copied(), entry.bytes));
            entry.timeline.prefetch();
        }
    }

    /// Adds an observation for the tracker of `plan`, and has `checker` look at the windows that it
    /// changes.
    #[inline]
    pub(crate) fn add(
        &mut self,
        plan: &Arc<Plan>,
        observation: &Observation<'_>,
        place: Place,
        checker: &mut impl Checker,
    ) {
        self.clock += 1;
        let Observation { time, values, .. } = *observation;
        let tracker = match self.trackers.get_index(place.tracker) {
            Some((id, _)) if *id == plan.id => place.tracker,
            _ => self.position(plan),
        };
        let keys = &mut self.trackers[tracker];
        keys.touched = self.clock;
        if time < keys.first {
            keys.first = time;
            self.journal
                .iter_mut()
                .filter(|_| plan.learn.is_some())
                .for_each(|it| it.note_start(plan));
        }
        if observation.identity().is_empty() {
            return;
        }
        let learnt = plan.learn.map_or(i64::MIN, |learn| keys.first + learn);
        keys.note_time(time);
        if time - plan.window <= keys.forgotten_until {
            keys.losses.late += 1;
            self.has_losses = true;
        }
        let position = match keys.entries.get_index(place.key) {
            Some((key, _)) if **key == *observation.identity() => place.key,
            _ => keys.find_or_insert(observation.identity(), place.hash),
        };
        let timeline = &mut keys.entries[position].timeline;
        if let Some(journal) = &mut self.journal {
            journal.note_event(plan, observation);
        }
        let expects_disorder = self.expects_disorder;
        let now = self.clock;
        Arrival { plan, time, values, learnt, now, expects_disorder, checker }.add_to(timeline);
        if let Some(journal) = &mut self.journal {
            journal.note_checks(plan, observation, timeline);
        }
        self.settle(tracker, position);
    }

    /// Gives the name and the losses of each tracker that has had any since the last call.
    pub(crate) fn take_losses(&mut self) -> impl Iterator<Item = (&str, Losses)> {
        let count = if std::mem::take(&mut self.has_losses) { self.trackers.len() } else { 0 };
        let trackers = self.trackers.values_mut().take(count);
        let losses = trackers.map(|keys| (&*keys.plan.name, std::mem::take(&mut keys.losses)));
        losses.filter(|(_, losses)| *losses != Losses::default())
    }

    /// Each tracker that it has a place for, with a number that grows whenever that is fed.
    pub(crate) fn trackers(&self) -> impl Iterator<Item = (&Arc<Plan>, u64)> {
        self.trackers.values().map(|keys| (&keys.plan, keys.touched))
    }

    #[inline]
    fn position(&mut self, plan: &Arc<Plan>) -> usize {
        (self.trackers.get_index_of(&plan.id))
            .unwrap_or_else(|| self.trackers.insert_full(plan.id, Keys::new(Arc::clone(plan))).0)
    }

    /// Accounts for a change to a key, and makes room if that is needed.
    #[inline]
    fn settle(&mut self, tracker: usize, position: usize) {
        let keys = &mut self.trackers[tracker];
        self.bytes -= keys.bytes;
        keys.account(position);
        self.bytes += keys.bytes;
        if keys.entries[position].timeline.slices.len() > eviction::MAX_SLICES {
            self.thin_out(tracker, position);
        }
        if self.bytes > self.memory {
            self.make_room();
        }
    }
}

impl Default for State {
    fn default() -> Self {
        Self::new(DEFAULT_MEMORY)
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("keys", &self.keys()).finish_non_exhaustive()
    }
}
