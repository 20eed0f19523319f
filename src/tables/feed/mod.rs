//! Reading a feed as it is published. Its format is told from its content, never from its name.

mod buffer;
mod columns;
mod delimited;
mod extract;
mod files;
mod indicator;
mod json;
mod labels;
mod list;
mod range;
mod sink;

use std::path::Path;

use buffer::FeedBuffer;
pub use files::{feed_files, feed_name};
pub(super) use indicator::{clean_key, is_indicator};
pub(super) use range::networks;
use sink::Sink;

use super::{Entry, Fields, Result, TableError, at};
use crate::input::Encoding;

/// How to read a feed. The default suits most.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FeedOptions {
    /// The name of the key column, or its number from 1. The default is the one with indicators.
    pub key: Option<String>,
    /// Whether MISP attributes that are not marked `to_ids` count too.
    pub all: bool,
    /// The encoding, if it is neither UTF-8 nor marked.
    pub encoding: Option<&'static Encoding>,
}

/// What became of a feed's rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FeedReport {
    /// The key column, if the feed has named columns.
    pub key: Option<String>,
    /// How many rows were passed on, repeated keys included.
    pub rows: usize,
    /// How many rows were bad.
    pub skipped: usize,
    /// How many entries were sound but not for matching, such as a revoked indicator.
    pub left_out: usize,
    /// Where the first bad rows are and what is wrong with them, ready to be shown.
    pub warnings: Vec<String>,
}

/// Why reading ended early.
enum Stop {
    /// The file is no feed, for this reason.
    Invalid(String),
    Unreadable(std::io::Error),
    /// Whoever takes the rows has failed.
    Consumer(TableError),
}

impl Stop {
    fn error_message(said: &str) -> Self {
        Self::Invalid(format!("it is an error message, not a feed: {said:.200}"))
    }
}

/// Streams each key and row of a file to `take`, without the feed's exceptions. To load a feed, use
/// [`read_entries`].
pub fn read_feed(
    path: &Path,
    options: &FeedOptions,
    take: &mut dyn FnMut(&str, &Fields<'_>) -> Result<()>,
) -> Result<FeedReport> {
    read_entries(path, options, &mut |Entry { keys, row }| {
        row.map_or(Ok(()), |row| keys.iter().try_for_each(|key| take(key, row)))
    })
}

/// Streams the entries of a file to `take`. A file with no usable row is an error, and after any
/// error but [`TableError::NothingToMatch`] the entries that were taken are to be thrown away.
pub fn read_entries(
    path: &Path,
    options: &FeedOptions,
    take: &mut dyn FnMut(Entry<'_>) -> Result<()>,
) -> Result<FeedReport> {
    let buffer = FeedBuffer::new(files::open(path, options.encoding).map_err(at(path))?);
    let mut sink = Sink::new(path, options, buffer.bytes_read.clone(), take);
    match read(buffer, &mut sink) {
        Ok(()) => sink.finish(),
        Err(Stop::Invalid(why)) => Err(TableError::Refused(format!("{}: {why}", path.display()))),
        Err(Stop::Unreadable(cause)) => Err(at(path)(cause)),
        Err(Stop::Consumer(error)) => Err(error),
    }
}

fn read(mut buffer: FeedBuffer<'_>, sink: &mut Sink<'_>) -> Result<(), Stop> {
    match buffer::entries(&buffer.head(1)?).next() {
        None => return Ok(()),
        Some(first) if first.starts_with('<') && !first.contains('@') => {
            let why = "it is HTML or XML, not a feed; did its download fail?";
            return Err(Stop::Invalid(why.to_owned()));
        }
        Some(first) if json::starts_here(first) => return json::read(buffer, sink),
        Some(_) => {}
    }
    let head = buffer.head(columns::SAMPLE_ROWS)?;
    let key = sink.options.key.as_deref();
    match delimited::Layout::find(&head, key) {
        Some(layout) if !list::is_annotated(&head, key.is_some()) => {
            delimited::read(buffer, &layout, sink)
        }
        _ => list::read(buffer, &head, sink),
    }
}
