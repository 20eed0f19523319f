//! Reading one table, unless the last snapshot has it already.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LoadedTable, TableDeclaration, TableNeeds, Tables, Version, stored_version};
use crate::diagnostic::{Code, Diagnostic};
use crate::resources::Settings;
use crate::tables::{
    FeedOptions, StoreView, Table, TableBuilder, TableError, feed_name, read_entries,
};

pub(super) struct Loader<'a> {
    pub needs: &'a TableNeeds,
    pub settings: &'a Settings,
    pub previous: &'a Tables,
    /// The only files that may be read again, if not all.
    pub only: Option<&'a [PathBuf]>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl Loader<'_> {
    pub fn read_file(
        &mut self,
        table: &TableDeclaration,
        path: &Path,
    ) -> Result<LoadedTable, Diagnostic> {
        let is_held = self.only.is_some_and(|only| only.iter().all(|other| other != path));
        if let Some(earlier) = self.earlier(table).filter(|_| is_held) {
            return Ok(earlier.clone());
        }
        let version = match path.metadata() {
            Ok(file) => Version::File(file.into()),
            Err(error) if table.optional && error.kind() == std::io::ErrorKind::NotFound => {
                Version::Absent
            }
            Err(error) => {
                return Err(
                    Code::Unreadable.error(format_args!("cannot read {}: {error}", path.display()))
                );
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
            let report = read_entries(path, &options, &mut |entry| {
                rows.push_entry(entry).map_err(|error| TableError::Refused(error.to_string()))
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

    pub fn open_stored(
        &mut self,
        table: &TableDeclaration,
        view: &StoreView<'_>,
    ) -> Result<LoadedTable, Diagnostic> {
        let name = &table.name;
        let store = view.folder().display();
        let current = view.tables.get(name);
        // A table that is dropped under running rules must stop matching, which an error, by
        // keeping the old snapshot at work, would prevent.
        if current.is_none() && !table.optional && self.earlier(table).is_none() {
            let fix = format!(
                "load it with `sidereal table load {name} FILE`, \
                 or declare `table {name} from \"FILE\"` or `table {name} optional`"
            );
            let problem = Code::UnknownTable
                .error(format_args!("the store at {store} has no table `{name}`"));
            let known =
                view.tables.keys().chain(&self.needs.declared).filter(|other| *other != name);
            return Err(problem.help(fix).did_you_mean(name, known.map(String::as_str)));
        }
        let is_expected_absent = self.needs.expected_absent.contains(name);
        self.unless_unchanged(table, stored_version(view, name), |warn| {
            let Some(current) = current else {
                if !is_expected_absent {
                    let fix = format!("fill it with `sidereal table load {name} FILE`");
                    warn(format!(
                        "the table `{name}` is empty: it is not in the store at {store}; {fix}"
                    ));
                }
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
    ) -> Result<LoadedTable, Diagnostic> {
        let table = match self.earlier(declaration).filter(|earlier| earlier.version == version) {
            Some(earlier) => Arc::clone(&earlier.table),
            None => {
                let mut warn = |message| self.warnings.push(Code::MissingData.warning(message));
                Arc::new(read(&mut warn).map_err(|cause| Code::Unreadable.error(cause))?)
            }
        };
        Ok(LoadedTable { declaration: declaration.clone(), version, table })
    }

    fn earlier(&self, table: &TableDeclaration) -> Option<&LoadedTable> {
        self.previous.needed.iter().find(|earlier| earlier.declaration.is_same_table(table))
    }
}
