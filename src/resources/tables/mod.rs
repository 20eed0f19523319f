//! The tables of a snapshot.

mod loader;
mod needs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use loader::Loader;
pub(crate) use needs::{TableDeclaration, TableId, TableNeeds};

use super::Settings;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::input::FileStamp;
use crate::tables::{Current, Store, StoreView, Table, TableBuilder, TableError};
use crate::value::{Error, OwnedValue, Result, Value, fail};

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

#[derive(Clone)]
struct LoadedTable {
    declaration: TableDeclaration,
    version: Version,
    table: Arc<Table>,
}

/// They never change, so every thread reads the same ones with no state of its own.
#[derive(Clone, Default)]
pub(crate) struct Tables {
    /// In the order of [`TableId`].
    needed: Arc<[LoadedTable]>,
    /// Every stored table, if some rule computes a name.
    by_name: Option<Arc<BTreeMap<String, (Version, Table)>>>,
    store: Option<Store>,
}

impl Tables {
    /// With `only`, a table from any other file stays as it is in `previous`.
    pub fn load(
        needs: &TableNeeds,
        settings: &Settings,
        previous: &Self,
        only: Option<&[PathBuf]>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        let store = needs.uses_store().then(|| settings.table_store()).transpose();
        let store = store.map_err(|cause| Code::Unreadable.error(cause))?;
        let mut loader = Loader { needs, settings, previous, only, warnings };

        // Files come first, so that the store is not locked while they are read.
        let from_files: Vec<_> = (needs.tables.iter())
            .map(|table| table.file.as_deref().map(|path| loader.read_file(table, path)))
            .collect();
        let view = store
            .as_ref()
            .map(Store::view)
            .transpose()
            .map_err(|cause| Code::Unreadable.error(cause))?;
        let mut needed = Vec::new();
        let mut problems = Diagnostics::default();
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
        let by_name = by_name.transpose().map_err(|cause| Code::Unreadable.error(cause))?;
        problems.into_result()?;
        Ok(Self { needed: needed.into(), by_name, store })
    }

    pub fn for_test(needs: &TableNeeds, supplied: &[(String, OwnedValue)]) -> Result<Self> {
        let table = |name: &str| match supplied.iter().rfind(|(other, _)| other == name) {
            Some((_, rows)) => table_of(name, rows.get()).map_err(|error| error.within(name)),
            None => Ok(Table::default()),
        };
        let needed = needs.tables.iter().map(|declaration| {
            let table = Arc::new(table(&declaration.name)?);
            Ok(LoadedTable { declaration: declaration.clone(), version: Version::Absent, table })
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

    pub fn is_same_version(&self, other: &Self) -> bool {
        self.versions().eq(other.versions())
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        let stored = self.by_name.iter().flat_map(|tables| tables.values());
        self.needed.iter().map(|loaded| &loaded.version).chain(stored.map(|(version, _)| version))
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

    #[inline]
    pub fn get(&self, id: TableId) -> Option<&Table> {
        self.needed.get(id.0).map(|loaded| &*loaded.table)
    }

    /// Finds a stored table, if the whole store was asked for.
    pub fn stored(&self, name: &str) -> Option<&Table> {
        self.by_name.as_ref()?.get(name).map(|(_, table)| table)
    }
}

fn stored_version(view: &StoreView<'_>, name: &str) -> Version {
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
