//! One consistent snapshot of tables, GeoIP databases and user-agent patterns, and each thread's
//! reader of it.

mod databases;
mod prefetch;
mod tables;

use std::path::PathBuf;

pub(crate) use databases::*;
pub(crate) use prefetch::{Lookups, Resource};
pub(crate) use tables::*;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::input::Encoding;
use crate::value::{OwnedValue, Result};

/// Where tables and databases come from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The folder of the table store. The default lies in the user's data directory.
    pub store: Option<PathBuf>,
    /// GeoIP databases: city or country, and ASN. With none, DB-IP Lite is downloaded.
    pub geoip: Vec<PathBuf>,
    /// A `regexes.yaml` of uap-core's, in place of the user-agent patterns that are built in.
    pub user_agents: Option<PathBuf>,
    /// Never download anything.
    pub offline: bool,
    /// The encoding of rule files and tables that are neither UTF-8 nor start with a byte-order mark.
    pub encoding: Option<&'static Encoding>,
}

/// The folder in which the user's store and downloaded databases lie by default.
pub(crate) fn data_directory() -> Option<PathBuf> {
    dirs::data_dir().map(|folder| folder.join("sidereal"))
}

/// What the compiled rules ask for. Nothing else is loaded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub tables: TableNeeds,
    pub databases: DatabaseNeeds,
    pub lookups: Lookups,
}

/// Everything that the rules look things up in, shared by all threads.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub tables: Tables,
    pub databases: Databases,
}

impl Snapshot {
    /// Loads what is needed, and takes over from `previous` whatever has not changed.
    pub fn load(
        needs: &Needs,
        settings: &Settings,
        previous: &Self,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        Ok(Self {
            tables: Tables::load(&needs.tables, settings, &previous.tables, None, warnings)?,
            databases: Databases::load(&needs.databases, settings, &previous.databases, warnings)?,
        })
    }

    /// The next snapshot for the same rules, if anything has changed. Of the tables' files it reads
    /// only `files`, which stand or fall together. What cannot be loaded stays as it is.
    pub fn refreshed(
        &self,
        needs: &Needs,
        settings: &Settings,
        files: &[PathBuf],
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let tables = [files, &[]].into_iter().find_map(|only| {
            let mut found = Vec::new();
            let tables =
                Tables::load(&needs.tables, settings, &self.tables, Some(only), &mut found);
            tables.ok().inspect(|_| warnings.append(&mut found))
        });
        let databases = Databases::load(&needs.databases, settings, &self.databases, warnings);
        let next = Self {
            tables: tables.unwrap_or_else(|| self.tables.clone()),
            databases: databases.unwrap_or_else(|_| self.databases.clone()),
        };
        let is_same = next.tables.is_same_version(&self.tables)
            && next.databases.is_same_version(&self.databases);
        (!is_same).then_some(next)
    }

    /// For rule tests, in which every look-up misses until rows are supplied.
    pub fn for_tests(needs: &Needs, settings: &Settings) -> Result<Self, Diagnostics> {
        let patterns = DatabaseNeeds { city: false, asn: false, ..needs.databases };
        let databases =
            Databases::load(&patterns, settings, &Databases::default(), &mut Vec::new())?;
        let bare = Self { databases, ..Self::default() };
        Ok(bare.with_test_rows(needs, &[]).map_err(Diagnostic::error)?)
    }

    /// Each table, and `GEOIP`, holds the given map of key to row, or nothing.
    pub fn with_test_rows(&self, needs: &Needs, supplied: &[(String, OwnedValue)]) -> Result<Self> {
        Ok(Self {
            tables: Tables::for_test(&needs.tables, supplied)?,
            databases: self.databases.for_test(&needs.databases, supplied)?,
        })
    }

    /// The files whose change calls for a new snapshot.
    pub fn files(&self) -> Vec<PathBuf> {
        [self.tables.files(), self.databases.files()].concat()
    }

    /// Whether a new snapshot is due for a reason that no file shows, such as a load into the
    /// store. It is cheap enough to ask several times a second.
    pub fn is_stale(&self) -> bool {
        self.tables.is_stale() || self.databases.is_stale()
    }

    pub fn reader(&self) -> Reader {
        Reader { tables: self.tables.clone(), databases: self.databases.clone(), events: 0 }
    }
}

/// One thread's access to a [`Snapshot`].
#[derive(Default)]
pub(crate) struct Reader {
    pub tables: Tables,
    pub databases: Databases,
    events: u8,
}

impl Reader {
    /// Call it before each event. It releases the caches now and then.
    #[inline]
    pub fn next_event(&mut self) {
        self.events = self.events.wrapping_add(1);
        if self.events == 0 {
            self.release_caches();
        }
    }

    /// Lets go of the caches, so that a full one can be replaced, and hands in their counts.
    pub fn release_caches(&mut self) {
        self.databases.release_caches();
    }
}
