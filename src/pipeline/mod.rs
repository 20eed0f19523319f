//! Threads, ordered output and reloading.
//!
//! A [`Pipeline`] has no reading or writing thread. Each worker in turn reads a batch, runs it
//! through the engine, takes its turn at the trackers and hands the result to the output, so that an
//! event stays in one core's cache from end to end.
//!
//! ```
//! use sidereal::Config;
//! use sidereal::pipeline::formats::Events;
//! use sidereal::pipeline::{Options, Output, Pipeline};
//!
//! # let mut config = Config::default();
//! # config.settings.offline = true;
//! let pipeline = Pipeline::load(&config, Options::default(), |notice| eprintln!("{notice}"))?;
//! let events = Events::from_reader("log", &b"{\"port\":22}\n"[..], None, None);
//! let run = pipeline.start(events, Output::new("stdout", std::io::stdout()), None)?;
//! assert_eq!(run.join()?.counters.events, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod failures;
mod insertions;
#[cfg(any(feature = "cli", feature = "kafka"))]
pub(crate) mod metrics;
mod notice;
mod ordered_lock;
mod output;
mod rejected;
mod reload;
mod run;
mod saved;
mod saver;
mod summary;
mod threads;
mod tracking;

pub(crate) use failures::FailureWatch;
#[cfg(any(feature = "cli", feature = "kafka"))]
pub use metrics::Endpoint;
pub use notice::Notice;
pub(crate) use ordered_lock::{OrderedLock, Ticket};
pub use output::{Output, WriteError};
pub(crate) use rejected::write_rejection;
pub use reload::LiveEngine;
#[cfg(feature = "kafka")]
pub(crate) use reload::cannot_start_thread;
pub use run::{Options, Pipeline, Run};
pub use summary::Summary;

/// Reading logs as users have them, and handing each event on as one line of JSON.
///
/// [`Events::fill`](formats::Events::fill) does only what must be done in order: it reads, and finds where records end.
/// Turning them into JSON is left to [`Batch::records`](formats::Batch::records), on whichever thread holds the batch.
///
/// ```
/// use sidereal::pipeline::formats::{Batch, Events};
///
/// let log = "{\"port\":22}\n\n{\"port\":443}\n";
/// let mut events = Events::from_reader("log", log.as_bytes(), None, None);
/// let (mut batch, mut origins) = (Batch::default(), Vec::new());
/// while events.fill(&mut batch)? {
///     origins.extend(batch.records().map(|record| record.origin.to_string()));
/// }
/// assert_eq!(origins, ["log:1", "log:3"]);
/// # Ok::<(), sidereal::pipeline::formats::InputError>(())
/// ```
pub mod formats {
    pub use crate::formats::{
        Batch, Events, Format, InputError, Origin, Record, Rejection, Skipped,
    };
}

/// The stack for a thread that compiles or runs rules, whose expressions may nest 512 deep.
pub(crate) const STACK_BYTES: usize = 16 << 20;
