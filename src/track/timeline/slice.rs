//! What one key knows of a tenth of a window, apart from its aggregates.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::track::{allocated, encode};

/// A slice with more events, or with more bytes of their values, keeps only its summaries.
const MAX_LOGGED_EVENTS: u64 = 256;
const MAX_LOG_BYTES: usize = 16 << 10;

/// The most that a slice takes when encoded.
pub(in crate::track) const MAX_HEADER_BYTES: usize = MAX_LOG_BYTES + 100;

/// The order of the fields is part of the stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Slice {
    /// How many slices lie between it and the epoch.
    pub number: i64,
    /// The times of its oldest and newest events.
    pub first: i64,
    pub last: i64,
    pub count: u64,
    /// When it was last used, by the clock of the state.
    pub touched: u64,
    pub checks: Checks,
    /// Each event's time and values, or nothing. With it, a late event can find out what a window
    /// held that ended within the slice.
    pub log: SmallVec<[u8; 16]>,
    /// Whether its `DISTINCT`s must be counted again, because slices before it have come or gone.
    #[serde(skip)]
    pub is_stale: bool,
    /// Whether a late event has changed its `checks`, which the journal has yet to note.
    #[serde(skip)]
    pub is_rechecked: bool,
    #[serde(skip)]
    pub deltas: Deltas,
}

/// What came of checking the windows that end in a slice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::track) struct Checks {
    /// Whether the condition holds for the window that ends with the slice's newest event.
    pub holds: bool,
    /// Whether it has held for any.
    pub has_held: bool,
    pub has_finding: bool,
}

/// The records that a journal has written for a slice since its last whole copy.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::track) struct Deltas {
    pub count: u8,
    /// How many more hundreds of bytes they may take before a new copy is due.
    pub allowance: u16,
}

impl Slice {
    #[inline]
    pub fn new(number: i64, time: i64) -> Self {
        Self { number, first: time, last: time, ..Self::default() }
    }

    /// Counts an event that came `offset` after the start of the slice.
    #[inline]
    pub fn add(&mut self, time: i64, offset: u64, values: &[u8], keeps_log: bool) {
        if keeps_log && (self.count == 0 || !self.log.is_empty()) {
            write_entry(offset, values, &mut self.log);
            if self.count >= MAX_LOGGED_EVENTS || self.log.len() > MAX_LOG_BYTES {
                self.log = SmallVec::new();
            }
        }
        self.first = self.first.min(time);
        self.last = self.last.max(time);
        self.count = self.count.saturating_add(1);
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        if self.log.spilled() { allocated(self.log.capacity()) } else { 0 }
    }
}

/// Appends an event to a log.
#[inline]
pub(in crate::track) fn write_entry(offset: u64, values: &[u8], log: &mut impl std::io::Write) {
    encode(&(offset, values.len()), log);
    log.write_all(values).expect("writing to memory cannot fail");
}

/// The events of a log, as far as they are whole: each one's offset in its slice, and its values.
pub(in crate::track) fn entries(mut log: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    std::iter::from_fn(move || {
        let ((offset, length), rest) = postcard::take_from_bytes::<(u64, usize)>(log).ok()?;
        let values;
        (values, log) = rest.split_at_checked(length)?;
        Some((offset, values))
    })
}
