//! State as records of a key and a value, as files and Kafka's topic hold it.
//!
//! A record's key is the tracker's id, the identity of each part of its key, and an [`Address`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::State;
use crate::track::aggregate::Summary;
use crate::track::timeline::slice::{self, Checks};
use crate::track::timeline::{Header, Slice, Timeline};
use crate::track::{END_OF_TIME, FormatError, Plan, TrackerId, encode};

/// Which of a key's records one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub slice: i64,
    /// 0 for the whole slice, or else the number of a [`Delta`] to it.
    pub delta: u8,
}

impl Address {
    /// The record of a key's header. With no key, that of the time of its tracker's first event.
    pub const HEADER: Self = Self::whole(i64::MAX);

    const BYTES: usize = 9;

    pub const fn whole(slice: i64) -> Self {
        Self { slice, delta: 0 }
    }

    pub fn record_key(self, tracker: &TrackerId, key: &[u8]) -> Vec<u8> {
        [tracker, key, &self.slice.to_be_bytes(), &[self.delta]].concat()
    }

    /// Takes a record's key apart, and leaves out its tracker's id.
    pub fn split(record_key: &[u8]) -> Option<(&[u8], Self)> {
        let rest = record_key.get(size_of::<TrackerId>()..)?;
        let (key, &[slice @ .., delta]) = rest.split_last_chunk::<{ Self::BYTES }>()?;
        Some((key, Self { slice: i64::from_be_bytes(slice), delta }))
    }
}

/// What has happened to a slice since its last record.
#[derive(Serialize, Deserialize)]
pub(super) struct Delta<'a> {
    pub checks: Checks,
    pub touched: u64,
    /// Its new events, as in its log.
    pub events: &'a [u8],
}

pub(super) fn encode_slice(plan: &Plan, timeline: &Timeline, row: usize, out: &mut Vec<u8>) {
    encode(&timeline.slices[row], out);
    timeline.summaries(plan, row).for_each(|summary| encode(summary, out));
}

fn decode_slice(
    plan: &Plan,
    number: i64,
    value: &[u8],
) -> Result<(Slice, Vec<Summary>), FormatError> {
    let (slice, mut rest) = postcard::take_from_bytes::<Slice>(value)?;
    let is_inside = |time: i64| time.unsigned_abs() <= END_OF_TIME && plan.slice_of(time) == number;
    let mut is_sound = slice.number == number
        && slice.first <= slice.last
        && slice.touched <= END_OF_TIME
        && [slice.first, slice.last].into_iter().all(is_inside);
    let mut summaries = Vec::with_capacity(plan.kinds.len());
    for kind in &plan.kinds {
        let summary: Summary;
        (summary, rest) = postcard::take_from_bytes(rest)?;
        is_sound &= summary.is(*kind);
        summaries.push(summary);
    }
    if is_sound { Ok((slice, summaries)) } else { Err(FormatError::Damaged) }
}

/// Gives the time of the slice's newest event, and its last use.
fn apply(
    plan: &Plan,
    timeline: &mut Timeline,
    address: Address,
    value: Option<&[u8]>,
) -> Result<Option<(i64, u64)>, FormatError> {
    if address == Address::HEADER {
        timeline.header = value.map(postcard::from_bytes::<Header>).transpose()?.map(Box::new);
        return Ok(None);
    }
    if address.slice.unsigned_abs() > END_OF_TIME / plan.slice as u64 {
        return Err(FormatError::Damaged);
    }
    match (address.delta, value, timeline.find(address.slice)) {
        (0, ..) => {
            let stored = value.map(|value| decode_slice(plan, address.slice, value)).transpose()?;
            timeline.replace(plan, address.slice, stored);
        }
        (number, Some(value), Ok(row)) => {
            let Delta { checks, touched, events } = postcard::from_bytes(value)?;
            for (offset, values) in slice::entries(events).filter(|it| it.0 < plan.slice as u64) {
                timeline.add(plan, row, address.slice * plan.slice + offset as i64, values, true);
            }
            let slice = &mut timeline.slices[row];
            slice.checks = checks;
            slice.touched = touched.min(END_OF_TIME);
            slice.deltas.count = number;
        }
        // A later copy of the whole slice holds what this delta did.
        _ => {}
    }
    let slice = timeline.find(address.slice).ok().map(|row| &timeline.slices[row]);
    Ok(slice.map(|slice| (slice.last, slice.touched)))
}

impl State {
    /// Gives each record of a tracker.
    pub(crate) fn export<E>(
        &self,
        tracker: &TrackerId,
        mut each: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(keys) = self.trackers.get(tracker) else { return Ok(()) };
        let mut value = Vec::new();
        if keys.first < i64::MAX {
            encode(&keys.first, &mut value);
            each(&Address::HEADER.record_key(tracker, &[]), &value)?;
        }
        for (key, entry) in &keys.entries {
            for (row, slice) in entry.timeline.slices.iter().enumerate() {
                value.clear();
                encode_slice(&keys.plan, &entry.timeline, row, &mut value);
                each(&Address::whole(slice.number).record_key(tracker, key), &value)?;
            }
            if let Some(header) = &entry.timeline.header {
                value.clear();
                encode(header, &mut value);
                each(&Address::HEADER.record_key(tracker, key), &value)?;
            }
        }
        Ok(())
    }

    /// Puts back a record of the tracker of `plan`. With no value, it removes what the record held.
    pub(crate) fn restore(
        &mut self,
        plan: &Arc<Plan>,
        record_key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<(), FormatError> {
        let (key, address) = Address::split(record_key).ok_or(FormatError::Damaged)?;
        if key.is_empty() {
            let tracker = self.position(plan);
            let keys = &mut self.trackers[tracker];
            keys.first = keys.first.min(value.map_or(Ok(i64::MAX), postcard::from_bytes)?);
            return Ok(());
        }
        self.restore_with(plan, key, |timeline| apply(plan, timeline, address, value))
    }

    /// `change` gives the time of an event that it has put back, and when that was last used.
    pub(super) fn restore_with(
        &mut self,
        plan: &Arc<Plan>,
        key: &[u8],
        change: impl FnOnce(&mut Timeline) -> Result<Option<(i64, u64)>, FormatError>,
    ) -> Result<(), FormatError> {
        /// Slices that were used within this long of the last tell the time that events were at.
        const RECENT: u64 = 1_000_000;
        let tracker = self.position(plan);
        let keys = &mut self.trackers[tracker];
        let position = keys.find_or_insert(key, self.hasher.hash(key));
        let timeline = &mut keys.entries[position].timeline;
        let changed = change(timeline);
        if timeline.slices.is_empty() && timeline.header.is_none() {
            self.bytes -= keys.entries[position].bytes;
            keys.remove(position);
            return changed.map(drop);
        }
        if let Ok(Some((time, touched))) = changed {
            keys.first = keys.first.min(time);
            if touched + RECENT >= keys.touched {
                keys.note_time(time);
            }
            keys.touched = keys.touched.max(touched);
            self.clock = self.clock.max(touched + 1);
        }
        self.settle(tracker, position);
        changed.map(drop)
    }
}
