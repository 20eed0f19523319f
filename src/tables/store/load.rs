//! Putting a feed into the store.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::Timestamp;
use tempfile::TempPath;

use super::catalogue::{FeedListing, Lock};
use super::{ROWS_PREFIX, ROWS_SUFFIX, Store, map};
use crate::tables::rows::RowWriter;
use crate::tables::{Fields, Result, TableError, at};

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
    writer: RowWriter,
    out: BufWriter<File>,
    path: TempPath,
}

impl Load<'_> {
    /// Adds a row, unless its key is empty. Of rows with one key, the last counts.
    pub fn push(&mut self, key: &str, fields: &Fields<'_>) -> Result<()> {
        self.writer.push(key, fields, &mut self.out).map_err(at(&self.path))
    }

    /// Makes these rows the table's newest feed, in place of any of the same name, and tells how
    /// many distinct keys it has. A load with no rows is refused.
    pub fn commit(self, loaded: Timestamp, expires: Option<Timestamp>) -> Result<usize> {
        let Self { store, table, feed, writer, mut out, mut path } = self;
        if writer.is_empty() {
            return Err(TableError::Refused(format!("the feed `{feed}` has no rows")));
        }
        let finish = || {
            out.flush()?;
            let rows = writer.finish(&map(out.get_ref())?, &mut out)?;
            out.flush()?;
            out.get_ref().sync_all()?;
            #[cfg(unix)]
            File::open(&store.folder)?.sync_all()?;
            io::Result::Ok(rows)
        };
        let rows = finish().map_err(at(&path))?;
        // From here on the catalogue may name the file, so only a sweep may remove it.
        path.disable_cleanup(true);
        let listed = FeedListing {
            name: feed,
            file: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            rows,
            loaded: loaded.as_millisecond(),
            expires: expires.map(|time| time.as_millisecond()),
        };
        store.change(&table, |listing| {
            listing.feeds.retain(|other| other.name != listed.name);
            listing.feeds.insert(0, listed);
            Ok(rows)
        })
    }
}
