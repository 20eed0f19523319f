//! The tables of a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::Settings;
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::tables::{
    Current, FeedOptions, Store, Table, TableBuilder, TableError, View, feed_name, read_feed,
};
use crate::value::{Error, OwnedValue, Result, Value, fail};

/// A `table` line of a rule file.
#[derive(Clone, Debug)]
pub(crate) struct TableDeclaration {
    pub name: String,
    pub file: Option<PathBuf>,
    pub key: Option<String>,
    pub optional: bool,
    pub span: Span,
}

/// The position of a table among those that the rules need.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableId(usize);

#[derive(Clone, Debug, Default)]
pub(crate) struct TableNeeds {
    tables: Vec<TableDeclaration>,
    /// Whether some rule computes a table's name.
    whole_store: bool,
    /// The names that the rules declare, whether or not they use them.
    declared: BTreeSet<String>,
}

impl TableNeeds {
    /// Asks for a table. It is optional only if it is so to everyone who asks.
    pub fn add(&mut self, table: TableDeclaration) -> TableId {
        let Some(position) = self.tables.iter().position(|other| other.is_same_table(&table))
        else {
            self.tables.push(table);
            return TableId(self.tables.len() - 1);
        };
        if self.tables[position].optional && !table.optional {
            self.tables[position] = table;
        }
        TableId(position)
    }

    /// Asks for the declared table of this name, or else for the stored one.
    pub fn add_named(
        &mut self,
        name: &str,
        declared: &[TableDeclaration],
        span: Span,
        optional: bool,
    ) -> TableId {
        let table =
            declared.iter().find(|table| table.name == name).cloned().unwrap_or_else(|| {
                self.declared.extend(declared.iter().map(|table| table.name.clone()));
                TableDeclaration { name: name.to_owned(), file: None, key: None, optional, span }
            });
        self.add(table)
    }

    /// Asks for every stored table, to be found by name.
    pub fn add_whole_store(&mut self) {
        self.whole_store = true;
    }

    fn uses_store(&self) -> bool {
        self.whole_store || self.tables.iter().any(|table| table.file.is_none())
    }
}

impl TableDeclaration {
    fn is_same_table(&self, other: &Self) -> bool {
        (&self.name, &self.file, &self.key) == (&other.name, &other.file, &other.key)
    }
}

impl Settings {
    /// The table store that these settings name.
    pub fn table_store(&self) -> Result<Store, TableError> {
        let folder = self.store.clone().or_else(|| Some(super::data_directory()?.join("store")));
        folder.map(Store::new).ok_or_else(|| {
            TableError::Refused("there is no data directory; name a store with --store".to_owned())
        })
    }
}

/// What a table was read from. While this is the same, so are its rows.
#[derive(Clone, PartialEq)]
enum Version {
    Absent,
    File(FileStamp),
    Stored(Current),
}

#[derive(Clone, PartialEq)]
struct FileStamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// Tells apart files that were given the same time, as by `cp -p` or a reproducible build.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl From<Metadata> for FileStamp {
    fn from(file: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            bytes: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            inode_and_change: (file.ino(), file.ctime(), file.ctime_nsec()),
        }
    }
}

struct Loaded {
    declaration: TableDeclaration,
    version: Version,
    table: Arc<Table>,
}

/// A snapshot's tables never change, so every thread reads the same ones with no state of its own.
pub(crate) type TableReader = Tables;

#[derive(Clone, Default)]
pub(crate) struct Tables {
    /// In the order of [`TableId`].
    needed: Arc<[Loaded]>,
    /// Every stored table, if some rule computes a name.
    by_name: Option<Arc<BTreeMap<String, (Version, Table)>>>,
    store: Option<Store>,
}

impl Tables {
    pub fn load(
        needs: &TableNeeds,
        settings: &Settings,
        previous: &Self,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        let store = needs.uses_store().then(|| settings.table_store()).transpose();
        let store = store.map_err(Diagnostic::error)?;
        let mut loader = Loader { needs, settings, previous, warnings };

        // Files come first, so that the store is not locked while they are read.
        let from_files: Vec<_> = (needs.tables.iter())
            .map(|table| table.file.as_deref().map(|path| loader.read_file(table, path)))
            .collect();
        let view = store.as_ref().map(Store::view).transpose().map_err(Diagnostic::error)?;
        let (mut needed, mut problems) = (Vec::new(), Diagnostics::default());
        for (table, from_file) in needs.tables.iter().zip(from_files) {
            match from_file.or_else(|| Some(loader.open_stored(table, view.as_ref()?))).transpose()
            {
                Ok(loaded) => needed.extend(loaded),
                Err(problem) => problems.0.push(problem.at(&table.span)),
            }
        }
        let by_name = view.filter(|_| needs.whole_store).map(|view| {
            let tables = view.tables.iter().map(|(name, current)| {
                Ok((name.clone(), (Version::Stored(current.clone()), view.open(current)?)))
            });
            tables.collect::<Result<_, TableError>>().map(Arc::new)
        });
        let by_name = by_name.transpose().map_err(Diagnostic::error)?;
        problems.or_else(Self { needed: needed.into(), by_name, store })
    }

    pub fn stand_in(needs: &TableNeeds, supplied: &[(String, OwnedValue)]) -> Result<Self> {
        let table = |name: &str| match supplied.iter().rfind(|(other, _)| other == name) {
            Some((_, rows)) => table_of(name, rows.get()).map_err(|error| error.within(name)),
            None => Ok(Table::default()),
        };
        let needed = needs.tables.iter().map(|declaration| {
            let table = Arc::new(table(&declaration.name)?);
            Ok(Loaded { declaration: declaration.clone(), version: Version::Absent, table })
        });
        let by_name = needs.whole_store.then(|| {
            let tables = supplied
                .iter()
                .map(|(name, _)| Ok((name.clone(), (Version::Absent, table(name)?))));
            tables.collect::<Result<_>>().map(Arc::new)
        });
        Ok(Self {
            needed: needed.collect::<Result<_>>()?,
            by_name: by_name.transpose()?,
            store: None,
        })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.needed.iter().filter_map(|loaded| loaded.declaration.file.clone()).collect()
    }

    pub fn is_stale(&self) -> bool {
        let Some(store) = &self.store else { return false };
        // The reload is what reports a store that can no longer be read.
        let Ok(view) = store.view() else { return true };
        let mut stored = self.needed.iter().filter(|loaded| loaded.declaration.file.is_none());
        stored.any(|loaded| loaded.version != stored_version(&view, &loaded.declaration.name))
            || self.by_name.as_ref().is_some_and(|tables| {
                tables.len() != view.tables.len()
                    || tables
                        .iter()
                        .any(|(name, (version, _))| *version != stored_version(&view, name))
            })
    }

    pub fn reader(&self) -> TableReader {
        self.clone()
    }

    pub fn rest(&mut self) {}

    #[inline]
    pub fn get(&self, id: TableId) -> Option<&Table> {
        self.needed.get(id.0).map(|loaded| &*loaded.table)
    }

    /// The name of each table, and how many rows its feeds have.
    pub fn row_counts(&self) -> BTreeMap<&str, usize> {
        let stored = self.by_name.iter().flat_map(|tables| tables.iter());
        let stored = stored.map(|(name, (_, table))| (name.as_str(), table.len()));
        let needed =
            self.needed.iter().map(|loaded| (loaded.declaration.name.as_str(), loaded.table.len()));
        stored.chain(needed).collect()
    }

    /// Finds a stored table, if the whole store was asked for.
    pub fn stored(&self, name: &str) -> Option<&Table> {
        self.by_name.as_ref()?.get(name).map(|(_, table)| table)
    }
}

fn stored_version(view: &View<'_>, name: &str) -> Version {
    view.tables.get(name).cloned().map_or(Version::Absent, Version::Stored)
}

fn table_of(name: &str, rows: Value<'_>) -> Result<Table> {
    let Value::Map(rows) = rows else { return Err(Error::expected("a map of key to row", rows)) };
    let mut table = TableBuilder::default();
    for (key, row) in rows.iter() {
        let Value::Map(row) = row else { fail!("the row of '{key}' is {}, not a map", row.kind()) };
        table.push(key, row).map_err(Error::new)?;
    }
    Ok(table.finish(name.to_owned()))
}

struct Loader<'a> {
    needs: &'a TableNeeds,
    settings: &'a Settings,
    previous: &'a Tables,
    warnings: &'a mut Vec<Diagnostic>,
}

impl Loader<'_> {
    fn read_file(&mut self, table: &TableDeclaration, path: &Path) -> Result<Loaded, Diagnostic> {
        let version = match path.metadata() {
            Ok(file) => Version::File(file.into()),
            Err(error) if table.optional && error.kind() == std::io::ErrorKind::NotFound => {
                Version::Absent
            }
            Err(error) => {
                return Err(Diagnostic::error(format_args!(
                    "cannot read {}: {error}",
                    path.display()
                )));
            }
        };
        let options = FeedOptions {
            key: table.key.clone(),
            encoding: self.settings.encoding,
            ..FeedOptions::default()
        };
        let is_absent = version == Version::Absent;
        // A file that loses all its rows is more likely broken than meant to be empty.
        let may_be_empty = self.earlier(table).is_none_or(|earlier| earlier.table.is_empty());
        self.unless_unchanged(table, version, |warn| {
            let mut rows = TableBuilder::default();
            if is_absent {
                warn(format!(
                    "the table `{}` is empty: there is no {}",
                    table.name,
                    path.display()
                ));
                return Ok(Table::default());
            }
            let report = read_feed(path, &options, &mut |key, fields| {
                rows.push(key, fields).map_err(|error| TableError::Refused(error.to_string()))
            });
            match report {
                Err(empty @ TableError::Empty(_)) if may_be_empty => {
                    warn(format!("the table `{}` is empty: {empty}", table.name))
                }
                report => report?.warnings.into_iter().for_each(warn),
            }
            Ok(rows.finish(feed_name(path)))
        })
    }

    fn open_stored(
        &mut self,
        table: &TableDeclaration,
        view: &View<'_>,
    ) -> Result<Loaded, Diagnostic> {
        let (name, store) = (&table.name, view.folder().display());
        let current = view.tables.get(name);
        // A table that is dropped under running rules must stop matching, which an error, by
        // keeping the old snapshot at work, would prevent.
        if current.is_none() && !table.optional && self.earlier(table).is_none() {
            let fix = format!(
                "load it with `sidereal table load {name} FILE`, or declare `table {name} from \"FILE\"` or `table {name} optional`"
            );
            let problem =
                Diagnostic::error(format_args!("the store at {store} has no table `{name}`"));
            let known =
                view.tables.keys().chain(&self.needs.declared).filter(|other| *other != name);
            return Err(problem.help(fix).did_you_mean(name, known.map(String::as_str)));
        }
        self.unless_unchanged(table, stored_version(view, name), |warn| {
            let Some(current) = current else {
                let fix = format!("fill it with `sidereal table load {name} FILE`");
                warn(format!(
                    "the table `{name}` is empty: it is not in the store at {store}; {fix}"
                ));
                return Ok(Table::default());
            };
            let opened = view.open(current)?;
            if !current.expired.is_empty() {
                let feeds = current.expired.join(", ");
                let state = if opened.is_empty() { "has expired" } else { "has expired in part" };
                warn(format!(
                    "the table `{name}` in the store at {store} {state}: load {feeds} again"
                ));
            } else if opened.is_empty() {
                warn(format!("the table `{name}` in the store at {store} is empty"));
            }
            Ok(opened)
        })
    }

    /// A table that is taken over has given its warnings before.
    fn unless_unchanged(
        &mut self,
        declaration: &TableDeclaration,
        version: Version,
        read: impl FnOnce(&mut dyn FnMut(String)) -> Result<Table, TableError>,
    ) -> Result<Loaded, Diagnostic> {
        let table = match self.earlier(declaration).filter(|earlier| earlier.version == version) {
            Some(earlier) => Arc::clone(&earlier.table),
            None => {
                let mut warn = |message| self.warnings.push(Diagnostic::warning(message));
                Arc::new(read(&mut warn).map_err(Diagnostic::error)?)
            }
        };
        Ok(Loaded { declaration: declaration.clone(), version, table })
    }

    fn earlier(&self, table: &TableDeclaration) -> Option<&Loaded> {
        self.previous.needed.iter().find(|earlier| earlier.declaration.is_same_table(table))
    }
}
