//! Tables: how keys match, the store, and the reader of feeds.
//!
//! [`read_feed`] turns a file into a stream of rows. A [`Load`] turns such a stream into one feed
//! of a [`Store`], and a [`Table`] matches values against the feeds that it had when it was opened.

mod directory;
mod feed;
mod index;
mod key;
mod rows;
mod search;
mod store;
mod table;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub use feed::{FeedOptions, FeedReport, feed_files, feed_name, read_entries, read_feed};
pub(crate) use store::{Current, StoreView};
pub use store::{FeedInfo, Load, LoadReport, Store, TableInfo, typed_key};
#[cfg(feature = "kafka")]
pub(crate) use store::{ignored_key, is_same_key};
pub use table::Table;
pub(crate) use table::TableBuilder;

use crate::value::Value;

/// The names and values of one row.
pub type Fields<'a> = [(&'a str, Value<'a>)];

/// One row of a feed with all of its keys, so that it is stored once however many they are.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The keys. Empty ones are left out.
    pub keys: &'a [Cow<'a, str>],
    /// None for an exception: keys for which nothing in this feed is to match.
    pub row: Option<&'a Fields<'a>>,
}

/// Why a table could not be loaded, read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// What was offered is not fit to load, or what was named does not exist.
    #[error("{0}")]
    Refused(String),
    /// A feed has nothing in it but perhaps a header or comments.
    #[error("{} has no rows", .0.display())]
    Empty(PathBuf),
    /// A feed is sound but has nothing to match, like a MISP event that holds only context.
    #[error("{0}")]
    NothingToMatch(String),
    /// A feed or a file of the store could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong with it.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
}

type Result<T, E = TableError> = std::result::Result<T, E>;

/// For `map_err`: names the file that an error is about.
fn at<E>(path: &Path) -> impl FnOnce(E) -> TableError
where
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    move |cause| TableError::File { path: path.to_owned(), cause: cause.into() }
}
