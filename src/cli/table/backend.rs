//! Where the tables are kept: in a store, or in Kafka for all workers.

use std::error::Error;

use jiff::{SignedDuration, Timestamp};
use sidereal::tables::{Entry, LoadReport, Store, TableError};

use crate::cli::Options;
use crate::cli::brokers::Brokers;

type Result<T, E = TableError> = std::result::Result<T, E>;

/// Gives each entry of a feed to the function that it is called with.
pub type Entries<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Entry<'_>) -> Result<()>) -> Result<()>;

/// Which feed to load, and how.
pub struct Request<'a> {
    pub table: &'a str,
    pub feed: &'a str,
    pub sources: Vec<String>,
    pub ttl: Option<SignedDuration>,
    pub force: bool,
}

pub trait Backend {
    fn name(&self) -> String;
    /// The tables, to be read.
    fn store(&self) -> Result<&Store>;
    fn has_feed(&self, table: &str, feed: &str) -> Result<bool>;
    fn load(&self, request: Request<'_>, entries: Entries<'_>) -> Result<LoadReport>;
    fn ignore(&self, table: &str, key: &str, ignored: bool) -> Result<bool>;
    fn discard(&self, table: &str, feed: Option<&str>) -> Result<()>;
}

pub fn open(
    brokers: &Brokers,
    options: &Options,
) -> Result<Box<dyn Backend>, Box<dyn Error + Send + Sync>> {
    match brokers.cluster()? {
        None => Ok(Box::new(options.settings().table_store()?)),
        #[cfg(feature = "kafka")]
        Some(cluster) => {
            let warn = |notice| {
                if let sidereal::pipeline::Notice::Problem(problem) = notice {
                    crate::cli::outcome::show(&problem);
                }
            };
            Ok(Box::new(sidereal::kafka::SharedTables::open(&cluster, warn)?))
        }
    }
}

/// The two types have methods of the same names and meaning.
macro_rules! backend {
    ($type:ty, $name:expr, $store:expr) => {
        impl Backend for $type {
            fn name(&self) -> String {
                $name(self)
            }

            fn store(&self) -> Result<&Store> {
                $store(self)
            }

            fn has_feed(&self, table: &str, feed: &str) -> Result<bool> {
                <$type>::has_feed(self, table, feed)
            }

            fn load(&self, request: Request<'_>, entries: Entries<'_>) -> Result<LoadReport> {
                let Request { table, feed, sources, ttl, force } = request;
                let mut load = self.begin(table, feed)?;
                load.set_sources(sources);
                entries(&mut |entry| load.push_entry(entry))?;
                let now = Timestamp::now();
                let expires = ttl.map(|ttl| now.checked_add(ttl).unwrap_or(Timestamp::MAX));
                load.commit_guarded(now, expires, force)
            }

            fn ignore(&self, table: &str, key: &str, ignored: bool) -> Result<bool> {
                self.set_ignored(table, key, ignored)
            }

            fn discard(&self, table: &str, feed: Option<&str>) -> Result<()> {
                self.remove(table, feed)
            }
        }
    };
}

backend!(Store, |store: &Self| store.folder().display().to_string(), Ok);
#[cfg(feature = "kafka")]
backend!(sidereal::kafka::SharedTables, |it: &Self| it.topic().to_owned(), Self::download);
