//! Reading events, and noting what was none.

use serde::Serialize;

use super::counted;

use crate::formats::{Batch, Events, Origin, Record};

/// What could not be read as events.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// Records that are not events.
    pub rejected: u64,
    /// The place of the first, and what is wrong with it.
    pub first_rejection: Option<String>,
    /// Inputs that could not be read to their end, each with the reason.
    pub unreadable_inputs: Vec<String>,
}

impl Unread {
    /// Whether everything was read.
    pub fn is_empty(&self) -> bool {
        self.rejected == 0 && self.unreadable_inputs.is_empty()
    }

    pub(super) fn reject(&mut self, origin: Origin<'_>, reason: impl std::fmt::Display) {
        self.rejected += 1;
        self.first_rejection.get_or_insert_with(|| format!("{origin}: {reason}"));
    }

    /// A line for each thing that went wrong.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let records = counted(self.rejected, "record");
        let first = self.first_rejection.as_ref();
        let rejected = first.map(|first| format!("{records} held no event, first at {first}"));
        rejected.into_iter().chain(self.unreadable_inputs.iter().cloned())
    }
}

pub(super) struct EventReader {
    events: Events,
    batch: Batch,
    pub unread: Unread,
}

impl EventReader {
    pub fn new(events: Events) -> Self {
        Self { events, batch: Batch::default(), unread: Unread::default() }
    }

    /// Gives the next batch to `take`, or returns false at the end.
    pub fn next_batch(&mut self, take: impl FnOnce(&[Record<'_>], &mut Unread)) -> bool {
        match self.events.fill(&mut self.batch) {
            Ok(true) => take(
                &self.batch.records().flat_map(Record::with_salvage).collect::<Vec<_>>(),
                &mut self.unread,
            ),
            Ok(false) => return false,
            Err(problem) => self.unread.unreadable_inputs.push(problem.to_string()),
        }
        true
    }
}
