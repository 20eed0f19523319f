//! Reading events, and noting what was none.

use serde::Serialize;

use super::counted;
use crate::engine::Rejected;
use crate::formats::{Batch, Events, Origin};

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

    /// Gives each line of the next batch to `take`, or returns false at the end.
    pub fn next_batch(
        &mut self,
        mut take: impl FnMut(Origin<'_>, &[u8]) -> Result<(), Rejected>,
    ) -> bool {
        match self.events.fill(&mut self.batch) {
            Ok(true) => {}
            Ok(false) => return false,
            Err(problem) => {
                self.unread.unreadable_inputs.push(problem.to_string());
                return true;
            }
        }
        for record in self.batch.records() {
            let problem = match record.event.map(|line| take(record.origin, line)) {
                Ok(Ok(())) => continue,
                Ok(Err(problem)) => &problem.to_string(),
                Err(rejection) => rejection.message,
            };
            self.unread.rejected += 1;
            self.unread
                .first_rejection
                .get_or_insert_with(|| format!("{}: {problem}", record.origin));
        }
        true
    }
}
