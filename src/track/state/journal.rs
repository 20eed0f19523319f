//! The changes to a state, as records for a compacted log.
//!
//! Writing a large slice again for each new event would multiply the input. So its new events are
//! written as deltas, and it is written whole only once they have taken as much room as it does.

use std::collections::HashMap;

use super::State;
use super::records::{Address, Delta, encode_slice};
use crate::track::timeline::slice::{Deltas, write_entry};
use crate::track::timeline::{Slice, Timeline};
use crate::track::{Observation, Plan, encode};

/// The unit of [`Deltas::allowance`].
const UNIT_BYTES: usize = 100;

/// About what a delta costs beside its events: its key and framing, and those of its tombstone.
const OVERHEAD_UNITS: usize = 2;

#[derive(Default)]
pub(super) struct Journal {
    /// By the key of its whole record, the new events of each slice that has changed.
    changed: HashMap<Vec<u8>, Vec<u8>>,
    removed: Vec<Vec<u8>>,
}

impl Journal {
    pub fn note_event(&mut self, plan: &Plan, observation: &Observation<'_>) {
        let number = plan.slice_of(observation.time);
        let events = self.note(plan, observation.identity(), Address::whole(number));
        write_entry((observation.time - number * plan.slice) as u64, observation.values, events);
    }

    /// Notes that a tracker has had an earlier event than any before.
    pub fn note_start(&mut self, plan: &Plan) {
        self.note(plan, &[], Address::HEADER);
    }

    /// Notes what checking the windows of an event has changed, beside the event's own slice.
    pub fn note_checks(
        &mut self,
        plan: &Plan,
        observation: &Observation<'_>,
        timeline: &mut Timeline,
    ) {
        let key = observation.identity();
        let Ok(row) = timeline.find(plan.slice_of(observation.time)) else { return };
        for later in timeline.following(row) {
            let slice = &mut timeline.slices[later];
            if std::mem::take(&mut slice.is_rechecked) {
                self.note(plan, key, Address::whole(slice.number));
            }
        }
        if timeline.header.as_mut().is_some_and(|it| std::mem::take(&mut it.is_changed)) {
            self.note(plan, key, Address::HEADER);
        }
    }

    /// Notes that a slice has left, or with `None` the key's header.
    pub fn note_removal(&mut self, plan: &Plan, key: &[u8], slice: Option<&Slice>) {
        let whole = slice.map_or(Address::HEADER, |slice| Address::whole(slice.number));
        self.changed.remove(&whole.record_key(&plan.id, key));
        let deltas = 0..=slice.map_or(0, |slice| slice.deltas.count);
        self.removed
            .extend(deltas.map(|delta| Address { delta, ..whole }.record_key(&plan.id, key)));
    }

    fn note(&mut self, plan: &Plan, key: &[u8], address: Address) -> &mut Vec<u8> {
        self.changed.entry(address.record_key(&plan.id, key)).or_default()
    }
}

impl State {
    /// An empty state that remembers what changes, for [`take_changes`](Self::take_changes).
    pub(crate) fn journaled(memory: usize) -> Self {
        Self { journal: Some(Journal::default()), ..Self::new(memory) }
    }

    /// Has the next [`take_changes`](Self::take_changes) give every slice of a key.
    pub(crate) fn mark_changed(&mut self, plan: &Plan, key: &[u8]) {
        let found = self.trackers.get(&plan.id).zip(self.journal.as_mut());
        let Some((keys, journal)) = found else { return };
        let Some(position) = keys.find(key, self.hasher.hash(key)) else { return };
        for slice in &keys.entries[position].timeline.slices {
            journal.note(plan, key, Address::whole(slice.number));
        }
    }

    /// Gives the records that bring a log of this state up to date, in order. One with no value
    /// is a tombstone.
    pub(crate) fn take_changes(&mut self, mut each: impl FnMut(&[u8], Option<&[u8]>)) {
        let Some(Journal { changed, removed }) = self.journal.as_mut().map(std::mem::take) else {
            return;
        };
        removed.iter().for_each(|record_key| each(record_key, None));
        let mut value = Vec::new();
        for (record_key, events) in &changed {
            let (key, address) = Address::split(record_key).expect("it was just made");
            let keys = &mut self.trackers[record_key.first_chunk::<8>().expect("it has an id")];
            value.clear();
            if key.is_empty() {
                encode(&keys.first, &mut value);
                each(record_key, Some(&value));
            }
            let Some(position) = keys.find(key, self.hasher.hash(key)) else { continue };
            let timeline = &mut keys.entries[position].timeline;
            if let Some(header) = timeline.header.as_ref().filter(|_| address == Address::HEADER) {
                encode(header, &mut value);
                each(record_key, Some(&value));
            }
            let Ok(row) = timeline.find(address.slice) else { continue };
            let delta_key = |delta| Address { delta, ..address }.record_key(&keys.plan.id, key);
            let Slice { checks, touched, deltas, .. } = timeline.slices[row];
            let cost = OVERHEAD_UNITS + events.len() / UNIT_BYTES;
            timeline.slices[row].deltas = match deltas.count.checked_add(1) {
                Some(count) if cost < deltas.allowance.into() => {
                    encode(&Delta { checks, touched, events }, &mut value);
                    each(&delta_key(count), Some(&value));
                    Deltas { count, allowance: deltas.allowance - cost as u16 }
                }
                _ => {
                    encode_slice(&keys.plan, timeline, row, &mut value);
                    each(record_key, Some(&value));
                    (1..=deltas.count).for_each(|delta| each(&delta_key(delta), None));
                    Deltas { count: 0, allowance: (value.len() / UNIT_BYTES) as u16 }
                }
            };
        }
    }
}
