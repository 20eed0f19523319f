//! Sliding windows of event time, one for each key.
//!
//! An event leaves an [`Observation`] for each tracker that it feeds: a key, a time and a few
//! values, as bytes. Whoever owns the key adds it to a [`State`]. The owner may be
//! another thread or another machine.

mod aggregate;
mod count;
mod datum;
mod distinct;
mod identity;
mod keys;
mod language;
mod observation;
mod plan;
mod slices;
mod state;
mod window;

pub(crate) use aggregate::Kind;
pub use count::TrackerCount;
pub(crate) use language::{Observers, Subject, Trackers};
pub use observation::{Observation, Observations};
pub(crate) use plan::{Plan, Plans, position};
pub use state::{DEFAULT_MEMORY, State};
pub(crate) use window::{Added, Window};

/// Why the bytes of an observation or of a key's state cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// A later release wrote them.
    #[error("it has format version {0}, which only a newer release of sidereal can read")]
    Newer(u8),
    /// They are cut short, or are something else.
    #[error("it is damaged")]
    Damaged,
}

impl From<postcard::Error> for FormatError {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

/// The first byte of each observation and of each key's state.
const VERSION: u8 = 1;

/// What follows the version.
#[inline]
fn unversioned(bytes: &[u8]) -> Result<&[u8], FormatError> {
    match bytes {
        [VERSION, rest @ ..] => Ok(rest),
        [version, ..] if *version > VERSION => Err(FormatError::Newer(*version)),
        _ => Err(FormatError::Damaged),
    }
}

/// Appends a value in postcard's wire format, which is stable.
#[inline]
fn encode(value: &impl serde::Serialize, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("writing to memory cannot fail");
}

/// The memory that an allocation of `bytes` takes, with the allocator's header and rounding.
#[inline]
fn allocated(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}
