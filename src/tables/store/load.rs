//! Putting a feed into the store.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::Timestamp;
use tempfile::TempPath;

use super::catalogue::{FeedListing, Lock};
use super::file::{self, checksum, map};
use super::guard::{PreviousLoad, Replacement};
use super::{ROWS_PREFIX, ROWS_SUFFIX, Store};
use crate::tables::index::Bytes;
use crate::tables::rows::{RowWriter, Rows};
use crate::tables::{Entry, Fields, Result, TableError, at};

const MAX_NAME_BYTES: usize = 255;

impl Store {
    /// Starts to replace one feed of a table. Nothing changes until [`Load::commit`].
    pub fn begin(&self, table: &str, feed: &str) -> Result<Load<'_>> {
        check_name("table", table)?;
        check_name("feed", feed)?;
        let lock = Lock::exclusive(&self.folder)?;
        self.sweep(&lock.read()?);
        let create =
            |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(ROWS_PREFIX)
            .suffix(ROWS_SUFFIX)
            .rand_bytes(12)
            .make_in(&self.folder, create);
        let (file, path) = file.map_err(at(&self.folder))?.into_parts();
        // The lock tells a sweep that this load is still alive.
        file.lock().map_err(at(&path))?;
        Ok(Load {
            store: self,
            table: table.to_owned(),
            feed: feed.to_owned(),
            sources: Vec::new(),
            writer: RowWriter::default(),
            out: BufWriter::with_capacity(1 << 18, file),
            path,
        })
    }
}

fn check_name(kind: &str, name: &str) -> Result<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(TableError::Refused(format!(
            "a {kind}'s name has 1 to {MAX_NAME_BYTES} bytes and no control characters"
        )));
    }
    Ok(())
}

/// A feed on its way into the store. Dropping it leaves the store as it was.
pub struct Load<'a> {
    store: &'a Store,
    table: String,
    feed: String,
    sources: Vec<String>,
    writer: RowWriter,
    out: BufWriter<File>,
    path: TempPath,
}

/// What a load did to its feed, in distinct keys.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoadReport {
    /// How many it now has.
    pub rows: usize,
    /// How many of those it did not have before.
    pub added: usize,
    /// How many it no longer has.
    pub removed: usize,
}

impl Load<'_> {
    /// Adds a row, unless its key is empty. Of rows with one key, the last counts.
    pub fn push(&mut self, key: &str, fields: &Fields<'_>) -> Result<()> {
        self.push_entry(Entry { keys: &[key.into()], row: Some(fields) })
    }

    /// Adds one row under several keys, or an exception.
    pub fn push_entry(&mut self, entry: Entry<'_>) -> Result<()> {
        self.writer.push(entry, &mut self.out).map_err(at(&self.path))
    }

    /// Notes the absolute paths of the files that the feed is named after, so that another file of
    /// that name does not replace it by accident.
    pub fn set_sources(&mut self, sources: Vec<String>) {
        self.sources = sources;
    }

    /// Makes these rows the table's newest feed, in place of any of the same name, and tells how
    /// many distinct keys it has. Only a load with no rows is refused.
    pub fn commit(self, loaded: Timestamp, expires: Option<Timestamp>) -> Result<usize> {
        self.commit_after(loaded, expires, |_, rows| Ok(rows.len()))
    }

    /// Like [`commit`](Self::commit), but without `force` it also refuses what looks like a failed
    /// download, or like another feed of the same name.
    pub fn commit_guarded(
        self,
        loaded: Timestamp,
        expires: Option<Timestamp>,
        force: bool,
    ) -> Result<LoadReport> {
        let store = self.store;
        let table = self.table.clone();
        self.commit_after(loaded, expires, |listing, rows| {
            let previous = store.previous(&table, &listing.name)?;
            let replacement = Replacement::new(&table, listing, rows, previous.as_ref());
            if !force {
                replacement.check()?;
            }
            Ok(replacement.report())
        })
    }

    /// Finishes the file, and lists it if `review` has no reason_to_refuse.
    fn commit_after<T>(
        self,
        loaded: Timestamp,
        expires: Option<Timestamp>,
        review: impl FnOnce(&FeedListing, &Rows) -> Result<T>,
    ) -> Result<T> {
        let Self { store, table, feed, sources, writer, mut out, mut path } = self;
        if writer.is_empty() {
            return Err(TableError::Refused(format!("the feed `{feed}` has no rows")));
        }
        let finish = || {
            out.flush()?;
            writer.finish(&map(out.get_ref())?, &mut out)?;
            out.flush()?;
            out.get_ref().sync_all()?;
            #[cfg(unix)]
            File::open(&store.folder)?.sync_all()?;
            let rows = Rows::open(Bytes::Mapped(map(out.get_ref())?));
            let rows = rows.ok_or_else(|| io::Error::other("it changed while it was written"))?;
            io::Result::Ok((rows, checksum(out.get_ref())?))
        };
        let (rows, checksum) = finish().map_err(at(&path))?;
        let listed = FeedListing {
            name: feed,
            file: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            rows: rows.len(),
            loaded: loaded.as_millisecond(),
            expires: expires.map(|time| time.as_millisecond()),
            checksum: Some(checksum),
            sources,
        };
        let outcome = review(&listed, &rows)?;
        // From here on the catalogue may name the file, so only a sweep may remove it.
        path.disable_cleanup(true);
        store.change(&table, |listing| {
            listing.feeds.retain(|other| other.name != listed.name);
            listing.feeds.insert(0, listed);
            Ok(outcome)
        })
    }
}

impl Store {
    /// The load that a new one of this feed would replace.
    fn previous(&self, table: &str, feed: &str) -> Result<Option<PreviousLoad>> {
        let lock = Lock::shared(&self.folder)?;
        let feeds = lock.read()?.remove(table).unwrap_or_default().feeds;
        let listing = feeds.into_iter().find(|other| other.name == feed);
        Ok(listing
            .map(|listing| PreviousLoad { rows: file::open(&self.folder, &listing).ok(), listing }))
    }
}
