//! Trackers: sliding windows of event time, one for each key.
//!
//! An event leaves an *observation* for each tracker that takes it: a key, a time and a few values,
//! as bytes. Whoever owns the key adds it to a [`State`], on another thread or another machine if
//! need be. Observations may come in any order.

mod aggregate;
mod count;
mod datum;
mod identity;
mod language;
mod observation;
mod plan;
mod sorter;
mod state;
mod timeline;

pub(crate) use aggregate::{MAX_DISTINCT, MAX_GAPS, MAX_HISTORY, MAX_VALUES};
pub use count::TrackerCount;
pub use language::{AGGREGATES, Aggregate};
pub(crate) use language::{
    CompiledTracker, Condition, FindingObservers, Observers, Subject, Trackers,
};
pub(crate) use observation::{Observation, Observations};
pub(crate) use plan::{Plan, TrackerId};
pub(crate) use sorter::{Sorter, SpillError};
pub use state::State;
pub(crate) use state::{DEFAULT_MEMORY, Losses, Place};
pub(crate) use timeline::{Checker, Window};

/// Why the bytes of an observation or of saved state cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FormatError {
    #[error("it has format version {0}, which only a newer release of sidereal can read")]
    Newer(u8),
    #[error("it is damaged")]
    Damaged,
}

impl From<postcard::Error> for FormatError {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

/// The format of observations and of saved state that this release writes.
pub(crate) const VERSION: u8 = 2;

/// Times are in microseconds from the epoch. None is further from it than this.
const END_OF_TIME: u64 = 1 << 60;

/// Splits off a version that this release can read.
pub(crate) fn versioned(bytes: &[u8]) -> Result<(u8, &[u8]), FormatError> {
    match bytes {
        [version @ 1..=VERSION, rest @ ..] => Ok((*version, rest)),
        [version, ..] if *version > VERSION => Err(FormatError::Newer(*version)),
        _ => Err(FormatError::Damaged),
    }
}

/// Appends a value in postcard's wire format, which is stable.
#[inline]
fn encode(value: &impl serde::Serialize, out: &mut impl std::io::Write) {
    postcard::to_io(value, out).expect("writing to memory cannot fail");
}

/// The memory that an allocation of `bytes` takes, with the allocator's header and rounding.
#[inline]
fn allocated(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}
