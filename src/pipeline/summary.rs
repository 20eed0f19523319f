//! The counts of a run.

use super::ordered_lock::Ticket;
use crate::engine::Counters;
use crate::formats::Skipped;

/// What a run has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Events, alerts, and the counts of each rule and tracker.
    pub counters: Counters,
    /// Records that were not events.
    pub rejected: u64,
    /// Inputs that could not be read, or not to their end.
    pub unreadable_inputs: u64,
    /// What was passed over on purpose.
    pub skipped: Skipped,
    first_rejection: Option<(Ticket, String)>,
}

impl Summary {
    /// Where the first rejected record was, and what was wrong with it.
    pub fn first_rejection(&self) -> Option<&str> {
        self.first_rejection.as_ref().map(|(_, description)| &**description)
    }

    pub(super) fn reject(&mut self, batch: Ticket, describe: impl FnOnce() -> String) {
        self.rejected += 1;
        self.first_rejection.get_or_insert_with(|| (batch, describe()));
    }

    pub(super) fn add(&mut self, other: Self) {
        self.counters.add(other.counters);
        self.rejected += other.rejected;
        self.unreadable_inputs += other.unreadable_inputs;
        self.first_rejection =
            self.first_rejection.take().into_iter().chain(other.first_rejection).min();
    }
}

/// What has been gathered from the threads so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Totals {
    pub summary: Summary,
    pub state_keys: usize,
    pub state_bytes: usize,
    pub failed_saves: u64,
}
