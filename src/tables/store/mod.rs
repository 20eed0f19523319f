//! The store: a folder with a catalogue in LMDB, and a file of rows for each load.
//!
//! A load streams into a new file, and one transaction then puts it in the catalogue. The file is
//! never changed afterwards, only removed, so a reader that has mapped it keeps one whole version
//! for as long as it likes, and holds no transaction that would make the store grow.

mod catalogue;
mod file;
mod guard;
mod load;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use catalogue::{Catalogue, FeedListing, Listing, Lock};
use jiff::Timestamp;
pub use load::{Load, LoadReport};

use super::key::Key;
use super::{Result, Table, TableError};

const ROWS_PREFIX: &str = "feed-";
const ROWS_SUFFIX: &str = ".rows";

/// A folder of tables that any number of processes may read and change at once.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// A table in the catalogue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableInfo {
    /// What rules call it.
    pub name: String,
    /// Its feeds, newest first.
    pub feeds: Vec<FeedInfo>,
    /// The keys that are retired.
    pub ignored: Vec<String>,
}

/// A feed in the catalogue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FeedInfo {
    /// Its name within the table.
    pub name: String,
    /// How many distinct keys it has.
    pub rows: usize,
    /// When it was loaded.
    pub loaded: Timestamp,
    /// When its rows stop matching.
    pub expires: Option<Timestamp>,
}

impl Store {
    /// Names a store. Only a load creates it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every table, in name order.
    pub fn list(&self) -> Result<Vec<TableInfo>> {
        let time = |millis| Timestamp::from_millisecond(millis).unwrap_or_default();
        let feed = |FeedListing { name, rows, loaded, expires, .. }| FeedInfo {
            name,
            rows,
            loaded: time(loaded),
            expires: expires.map(time),
        };
        let tables = Lock::shared(&self.folder)?.read()?.into_iter().map(|(name, listing)| {
            let feeds = listing.feeds.into_iter().map(feed).collect();
            TableInfo { name, feeds, ignored: listing.ignored }
        });
        Ok(tables.collect())
    }

    /// Tells whether a table has this feed, expired or not.
    pub fn has_feed(&self, table: &str, feed: &str) -> Result<bool> {
        let catalogue = Lock::shared(&self.folder)?.read()?;
        Ok(catalogue.get(table).is_some_and(|it| it.feeds.iter().any(|other| other.name == feed)))
    }

    /// Opens a table as it is now, less the feeds that have expired.
    pub fn table(&self, name: &str) -> Result<Table> {
        let view = self.view()?;
        view.open(view.tables.get(name).ok_or_else(|| self.no_table(name))?)
    }

    /// Retires a key from all of a table's feeds, now and in later loads, or brings it back.
    /// Tells whether that changed anything.
    pub fn set_ignored(&self, table: &str, key: &str, ignored: bool) -> Result<bool> {
        let key = typed_key(key)?;
        let key = Key::parse(&key);
        self.change_existing(table, |listing| {
            let is_same = |other: &String| Key::parse(other).is_like(key);
            match (listing.ignored.iter().any(is_same), ignored) {
                (false, true) => listing.ignored.push(key.to_string()),
                (true, false) => listing.ignored.retain(|other| !is_same(other)),
                _ => return Ok(false),
            }
            Ok(true)
        })
    }

    /// Removes one feed, or else the table with all its feeds and ignored keys.
    pub fn remove(&self, table: &str, feed: Option<&str>) -> Result<()> {
        self.change_existing(table, |listing| {
            let Some(feed) = feed else {
                *listing = Listing::default();
                return Ok(());
            };
            let Some(position) = listing.feeds.iter().position(|other| other.name == feed) else {
                let names: Vec<_> = listing.feeds.iter().map(|feed| feed.name.as_str()).collect();
                let names = names.join(", ");
                return Err(TableError::Refused(format!(
                    "the table `{table}` has no feed `{feed}`; its feeds are: {names}"
                )));
            };
            listing.feeds.remove(position);
            Ok(())
        })
    }

    /// Reads the catalogue, and keeps changes out until the view is dropped.
    pub(crate) fn view(&self) -> Result<StoreView<'_>> {
        let lock = Lock::shared(&self.folder)?;
        let now = Timestamp::now().as_millisecond();
        let tables = lock.read()?.into_iter().map(|(name, mut live)| {
            let expired =
                live.feeds.extract_if(.., |feed| feed.expires.is_some_and(|at| at <= now));
            let expired = expired.map(|feed| feed.name).collect();
            (name, Current { live, expired })
        });
        Ok(StoreView { folder: &self.folder, tables: tables.collect(), _lock: lock })
    }

    fn change_existing<T>(
        &self,
        table: &str,
        change: impl FnOnce(&mut Listing) -> Result<T>,
    ) -> Result<T> {
        if !Lock::shared(&self.folder)?.read()?.contains_key(table) {
            return Err(self.no_table(table));
        }
        self.change(table, change)
    }

    fn change<T>(&self, table: &str, change: impl FnOnce(&mut Listing) -> Result<T>) -> Result<T> {
        let lock = Lock::exclusive(&self.folder)?;
        let mut catalogue = lock.read()?;
        let listing = catalogue.entry(table.to_owned()).or_default();
        let outcome = change(listing)?;
        lock.write(table, listing)?;
        self.sweep(&catalogue);
        Ok(outcome)
    }

    /// Removes the files of replaced feeds and killed loads. What fails is left for the next sweep.
    fn sweep(&self, catalogue: &Catalogue) {
        let feeds = catalogue.values().flat_map(|listing| &listing.feeds);
        let listed: HashSet<_> = feeds.map(|feed| feed.file.as_str()).collect();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let unlisted = entry.file_name().to_str().is_some_and(|name| {
                name.starts_with(ROWS_PREFIX)
                    && name.ends_with(ROWS_SUFFIX)
                    && !listed.contains(name)
            });
            if unlisted && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn no_table(&self, name: &str) -> TableError {
        TableError::Refused(format!("the store at {} has no table `{name}`", self.folder.display()))
    }
}

/// A key as a person typed it, trimmed and restored as those of a feed are.
pub fn typed_key(key: &str) -> Result<String> {
    let key = super::feed::clean_key(key);
    if key.is_empty() {
        return Err(TableError::Refused("the key is empty".to_owned()));
    }
    let Some(networks) = super::feed::networks(&key) else { return Ok(key.into_owned()) };
    let networks: Vec<_> = networks.map(|network| network.to_string()).collect();
    match &networks[..] {
        [only] => Ok(only.clone()),
        _ => Err(TableError::Refused(format!(
            "that range is several networks; give them one at a time: {}",
            networks.join(", ")
        ))),
    }
}

/// A key as a person typed it, in the spelling of the tables' topic.
#[cfg(feature = "kafka")]
pub(crate) fn ignored_key(key: &str) -> Result<String> {
    Ok(Key::parse(&typed_key(key)?).likeness())
}

/// Tells whether [`Store::set_ignored`] takes two keys to be the same.
#[cfg(feature = "kafka")]
pub(crate) fn is_same_key(one: &str, other: &str) -> bool {
    Key::parse(one).is_like(Key::parse(other))
}

/// The store at one instant.
pub(crate) struct StoreView<'a> {
    folder: &'a Path,
    pub tables: BTreeMap<String, Current>,
    _lock: Lock<'a>,
}

/// A stored table at one instant. While two of these are equal, so are the rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Current {
    live: Listing,
    /// The names of the feeds that have expired.
    pub expired: Vec<String>,
}

impl StoreView<'_> {
    pub fn folder(&self) -> &Path {
        self.folder
    }

    pub fn open(&self, Current { live: listing, .. }: &Current) -> Result<Table> {
        let feeds = listing
            .feeds
            .iter()
            .map(|feed| Ok((feed.name.clone(), file::open(self.folder, feed)?)));
        Ok(Table::new(feeds.collect::<Result<_>>()?, &listing.ignored))
    }
}
