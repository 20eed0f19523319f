//! Reading logs as users have them, and handing each event on as one line of JSON.

mod batch;
mod buffer;
mod cells;
mod columns;
mod csv;
mod detect;
mod events;
mod evtx;
mod files;
mod json;
mod lines;
mod read_ahead;
mod reader;
mod source;
mod tail;
#[cfg(test)]
mod tests;
mod text;
mod zeek;

use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

pub use batch::{Batch, Origin, Record, Rejection};
use buffer::ReadBuffer;
pub use events::{Events, Skipped};
pub(crate) use read_ahead::ReadAhead;
pub(crate) use source::Stop;
pub(crate) use tail::Positions;
pub(crate) use text::{Clock, Syntax};

/// Starts a file, and so also lies wherever files were joined end to end.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Finds where the records of one format end.
trait Cutter: Send {
    /// Moves every whole record from the buffer to the batch.
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch);

    /// If it holds whole lines back because more may belong to them, how long they may wait.
    fn flush_timeout(&self) -> Option<Duration> {
        None
    }

    /// Cuts the lines that have waited that long.
    fn release(&mut self, _: &mut ReadBuffer, _: &mut Batch) {}

    /// Whether the records lie in chunks, which their writer changes in place.
    fn cuts_chunks(&self) -> bool {
        false
    }
}

/// How a log is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One JSON object on each line.
    JsonLines,
    /// JSON objects laid out in any way: alone, in arrays, or in the wrapper of an export.
    Json,
    /// Zeek's tab-separated logs.
    Zeek,
    /// A header and rows, separated by commas, semicolons, tabs or bars.
    Csv,
    /// RFC 3164, RFC 5424 and rsyslog's files.
    Syslog,
    /// ArcSight's Common Event Format, bare or inside syslog.
    Cef,
    /// QRadar's Log Event Extended Format, bare or inside syslog.
    Leef,
    /// `key=value` pairs, bare or inside syslog.
    KeyValue,
    /// The common and combined lines of Apache and nginx.
    Access,
    /// A `#Fields:` line and rows, as IIS and CloudFront write them.
    W3c,
    /// Any text, of which each line is a `message`. It is never detected.
    Lines,
    /// Windows event logs. Each record becomes the JSON that evtx_dump writes.
    Evtx,
}

impl Format {
    const ALL: [Self; 12] = [
        Self::JsonLines,
        Self::Json,
        Self::Zeek,
        Self::Csv,
        Self::Syslog,
        Self::Cef,
        Self::Leef,
        Self::KeyValue,
        Self::Access,
        Self::W3c,
        Self::Lines,
        Self::Evtx,
    ];

    /// The names that [`FromStr`] reads.
    pub const NAMES: [&str; 12] = [
        "jsonl", "json", "zeek", "csv", "syslog", "cef", "leef", "kv", "access", "w3c", "lines",
        "evtx",
    ];
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
        known
            .map(|position| Self::ALL[position])
            .ok_or_else(|| format!("the formats are {}", Self::NAMES.join(", ")))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

/// An input that cannot be read, or not to its end.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", crate::diagnostic::printable(name))]
pub struct InputError {
    /// The input's name.
    pub name: String,
    /// What went wrong.
    pub cause: io::Error,
}

impl InputError {
    fn new(name: impl fmt::Display, cause: io::Error) -> Self {
        Self { name: name.to_string(), cause }
    }
}
