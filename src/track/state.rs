//! The windows of all trackers, for the keys that one owner holds.

use std::sync::Arc;

use super::keys::{Entry, Keys};
use super::plan::TrackerId;
use super::{Added, FormatError, Observation, Plans, Window, encode, position};

/// The memory for all trackers' state, unless the user says otherwise.
pub const DEFAULT_MEMORY: usize = 512 << 20;

/// The windows of all trackers for some or all keys, within a limit on memory.
///
/// It takes its trackers from the engine that it is used with. After a reload it keeps the windows
/// of those whose name, key, window and aggregates are unchanged.
pub struct State {
    plans: Plans,
    /// For each plan.
    keys: Vec<Keys>,
    memory: usize,
    journal: Journal,
}

/// The keys that have changed or left, if anyone wants to know.
struct Journal(Option<Vec<u8>>);

impl Journal {
    #[inline]
    fn note(&mut self, tracker: &TrackerId, entry: &mut Entry) {
        if let Some(keys) = &mut self.0
            && !std::mem::replace(&mut entry.is_journaled, true)
        {
            encode(&(tracker, entry.key()), keys);
        }
    }
}

impl State {
    /// An empty state. Its trackers share `memory` bytes equally.
    pub fn new(memory: usize) -> Self {
        Self { plans: Plans::default(), keys: Vec::new(), memory, journal: Journal(None) }
    }

    /// An empty state that remembers which keys change, for [`take_changes`](Self::take_changes).
    pub fn journaled(memory: usize) -> Self {
        Self { journal: Journal(Some(Vec::new())), ..Self::new(memory) }
    }

    /// How many keys it holds.
    pub fn keys(&self) -> usize {
        self.keys.iter().map(Keys::len).sum()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.keys.iter().map(Keys::bytes).sum()
    }

    /// Gives each key that has changed since the last call, as [`Observation::key`] spells it, with
    /// its state in a versioned format of under 900 KB, or with `None` if it has left.
    pub fn take_changes(&mut self, mut each: impl FnMut(&[u8], Option<&[u8]>)) {
        let Some(journal) = &mut self.journal.0 else { return };
        let mut rest = &journal[..];
        let mut record = Vec::new();
        while let Ok(((id, key), after)) = postcard::take_from_bytes::<(TrackerId, &[u8])>(rest) {
            rest = after;
            let tracker = position(&self.plans, &id);
            let mut entry = tracker.and_then(|tracker| self.keys[tracker].peek(key));
            entry.iter_mut().for_each(|entry| entry.is_journaled = false);
            let (key, state) = spell(&id, key, entry.map(|entry| &entry.window), &mut record);
            each(key, Some(state).filter(|state| !state.is_empty()));
        }
        journal.clear();
    }

    /// Brings the windows of these keys into the processor's cache, and changes nothing. Call it
    /// before adding a few dozen observations, so that their waits for memory overlap.
    pub(crate) fn prefetch<'k>(&self, keys: impl ExactSizeIterator<Item = &'k [u8]>) {
        let mut found = Vec::with_capacity(keys.len());
        for key in keys {
            let Some(tracker) = position(&self.plans, key) else { continue };
            let keys = &self.keys[tracker];
            found.push((keys, keys.hash(&key[size_of::<TrackerId>()..]), None));
        }
        // Each loop follows one more pointer, and no turn of it waits for the turn before.
        for (keys, hash, entry) in &mut found {
            *entry = keys.guess(*hash);
        }
        found.retain(|(_, _, entry)| entry.is_some());
        let entries = || found.iter().filter_map(|(keys, _, entry)| Some((keys, (*entry)?)));
        entries().for_each(|(_, entry)| entry.prefetch());
        for (keys, entry) in entries() {
            keys.prefetch_neighbours(entry);
            entry.window.prefetch_aggregates();
        }
        entries().for_each(|(_, entry)| entry.window.prefetch_values());
    }

    /// Makes these the trackers, in this order, and forgets all others.
    #[inline]
    pub(crate) fn adopt(&mut self, plans: &Plans) {
        if !Arc::ptr_eq(&self.plans, plans) {
            self.carry_over(plans);
        }
    }

    #[cold]
    fn carry_over(&mut self, plans: &Plans) {
        let former = std::mem::replace(&mut self.keys, plans.iter().map(|_| Keys::new()).collect());
        for (plan, mut keys) in self.plans.iter().zip(former) {
            match position(plans, &plan.id) {
                Some(tracker) => self.keys[tracker] = keys,
                None => keys.iter_mut().for_each(|entry| self.journal.note(&plan.id, entry)),
            }
        }
        self.plans = Arc::clone(plans);
    }

    /// Adds an observation to its key's window in `tracker`, and shows the window to `check`.
    /// Tells how many keys had to leave.
    #[inline]
    pub(crate) fn add(
        &mut self,
        tracker: usize,
        observation: &Observation<'_>,
        check: impl FnOnce(Added, &mut Window),
    ) -> u64 {
        let plan = &self.plans[tracker];
        let keys = &mut self.keys[tracker];
        let key = &observation.key()[plan.id.len()..];
        let time = observation.time();
        let change = |entry: &mut Entry| {
            self.journal.note(&plan.id, entry);
            check(entry.window.add(plan, time, observation.data()), &mut entry.window);
        };
        keys.update(key, || Window::new(plan, time), change);
        self.make_room(tracker)
    }

    /// Sets or removes a key's state, if it is for one of `plans`. Tells how many keys had to leave.
    pub(crate) fn restore(
        &mut self,
        plans: &Plans,
        key: &[u8],
        state: Option<&[u8]>,
    ) -> Result<u64, FormatError> {
        let Some(tracker) = position(plans, key) else { return Ok(0) };
        self.adopt(plans);
        let plan = &plans[tracker];
        let keys = &mut self.keys[tracker];
        let key = &key[plan.id.len()..];
        let window = state.map(|state| Window::decode(state, plan)).transpose()?;
        keys.remove(key);
        if let Some(window) = window {
            keys.update(key, || window, |_| ());
        }
        Ok(self.make_room(tracker))
    }

    /// Gives each key of `tracker` and its state, from the least recently used.
    pub(crate) fn export<E>(
        &self,
        tracker: usize,
        mut each: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let plan = &self.plans[tracker];
        let keys = &self.keys[tracker];
        let mut record = Vec::new();
        keys.iter().try_for_each(|entry| {
            let (key, state) = spell(&plan.id, entry.key(), Some(&entry.window), &mut record);
            each(key, state)
        })
    }

    #[inline]
    fn make_room(&mut self, tracker: usize) -> u64 {
        let share = self.memory / self.plans.len();
        let mut evicted = 0;
        while let Some(mut entry) = self.keys[tracker].evict(share) {
            self.journal.note(&self.plans[tracker].id, &mut entry);
            evicted += 1;
        }
        evicted
    }
}

impl Default for State {
    fn default() -> Self {
        Self::new(DEFAULT_MEMORY)
    }
}

/// A key and its state as they are stored.
fn spell<'r>(
    tracker: &TrackerId,
    key: &[u8],
    window: Option<&Window>,
    record: &'r mut Vec<u8>,
) -> (&'r [u8], &'r [u8]) {
    record.clear();
    record.extend(tracker.iter().chain(key));
    window.inspect(|window| window.encode(record));
    record.split_at(tracker.len() + key.len())
}
