//! The LMDB file that says which feeds each table has.
//!
//! It is open only for the moment of a read or a change, under a file lock in place of LMDB's own.
//! That lock needs no write access, so it also protects a reader whose mount is read-only, and it
//! covers the files of rows, which LMDB knows nothing of.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use heed::types::{Bytes, Str};
use heed::{CommitOrAbort, Database, Env, EnvFlags, EnvOpenOptions};
use serde::{Deserialize, Serialize};

use crate::tables::{Result, at};

const FORMAT: u32 = 2;
const FORMAT_KEY: &str = "format";
const TABLE_PREFIX: &str = "table/";
const CATALOGUE_FILE: &str = "catalogue.mdb";
const LOCK_FILE: &str = "catalogue.lock";

/// Address space, not memory or disk.
const MAP_BYTES: usize = 1 << 30;

/// heed refuses to open a file that the process already has open.
static OPEN: Mutex<()> = Mutex::new(());

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Every table, by name.
pub(super) type Catalogue = BTreeMap<String, Listing>;

/// What the catalogue says of one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Listing {
    /// Newest first.
    pub feeds: Vec<FeedListing>,
    pub ignored: Vec<String>,
}

/// Times are in epoch milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FeedListing {
    pub name: String,
    pub file: String,
    pub rows: usize,
    pub loaded: i64,
    pub expires: Option<i64>,
    /// The CRC-32 of the file. Format 1 has none.
    #[serde(default)]
    pub checksum: Option<u32>,
    /// The files that the feed is named after.
    #[serde(default)]
    pub sources: Vec<String>,
}

/// While it is held, nobody else changes the catalogue or removes a file.
pub(super) struct Lock<'a> {
    folder: &'a Path,
    _file: Option<File>,
    _open: MutexGuard<'static, ()>,
}

impl<'a> Lock<'a> {
    /// Creates nothing.
    pub fn shared(folder: &'a Path) -> Result<Self> {
        let _open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let path = folder.join(LOCK_FILE);
        let file = if_present(File::open(&path)).map_err(at(&path))?;
        file.iter().try_for_each(File::lock_shared).map_err(at(&path))?;
        Ok(Self { folder, _file: file, _open })
    }

    /// Creates the store if there is none.
    pub fn exclusive(folder: &'a Path) -> Result<Self> {
        let _open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        fs::create_dir_all(folder).map_err(at(folder))?;
        let path = folder.join(LOCK_FILE);
        let file = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        file.lock().map_err(at(&path))?;
        let path = folder.join(CATALOGUE_FILE);
        if !path.try_exists().map_err(at(&path))? {
            create(&path).map_err(at(&path))?;
        }
        Ok(Self { folder, _file: Some(file), _open })
    }

    pub fn read(&self) -> Result<Catalogue> {
        let path = self.folder.join(CATALOGUE_FILE);
        let read = || -> Result<_, Failure> {
            if !path.try_exists()? {
                return Ok(Catalogue::new());
            }
            read_tables(&open(&path, EnvFlags::READ_ONLY)?)
        };
        read().map_err(at(&path))
    }

    /// Replaces a table's listing in one transaction. It takes an exclusive lock, and a
    /// [`read`](Self::read) first, which checks the format.
    pub fn write(&self, table: &str, listing: &Listing) -> Result<()> {
        let path = self.folder.join(CATALOGUE_FILE);
        let write = || -> Result<_, Failure> {
            let env = open(&path, EnvFlags::empty())?;
            let entries = entries(&env)?;
            let mut transaction = env.write_txn()?;
            entries.put(&mut transaction, FORMAT_KEY, FORMAT.to_string().as_bytes())?;
            let key = format!("{TABLE_PREFIX}{table}");
            if *listing == Listing::default() {
                entries.delete(&mut transaction, &key)?;
            } else {
                entries.put(&mut transaction, &key, &serde_json::to_vec(listing)?)?;
            }
            Ok(transaction.commit()?)
        };
        write().map_err(at(&path))
    }
}

/// A full disk or a crash would otherwise leave half a header, which LMDB never opens again.
fn create(path: &Path) -> Result<(), Failure> {
    let draft = path.with_extension("new");
    // LMDB would create it for its owner alone, whatever the umask.
    let file = File::create(&draft)?;
    open(&draft, EnvFlags::empty())?;
    file.sync_all()?;
    Ok(fs::rename(draft, path)?)
}

#[expect(unsafe_code, reason = "LMDB maps its file")]
fn open(path: &Path, flags: EnvFlags) -> Result<Env, Failure> {
    let mut options = EnvOpenOptions::new();
    options.map_size(MAP_BYTES);
    // SAFETY: the caller holds a `Lock` for as long as the file is open, so there is either one
    // writer or only readers, which is what `NO_LOCK` asks for.
    let env =
        unsafe { options.flags(flags | EnvFlags::NO_SUB_DIR | EnvFlags::NO_LOCK).open(path) }?;
    // Touching a mapped page beyond the end of the file would kill the process.
    let used =
        (env.info().last_page_number as u64 + 1) * u64::from(env.unnamed_database_stat().page_size);
    if env.real_disk_size()? < used {
        return Err(
            "it is cut short; restore it, or remove the store and load the feeds again".into()
        );
    }
    Ok(env)
}

fn entries(env: &Env) -> Result<Database<'_, Str, Bytes>, Failure> {
    let opened = env.open_databases_and_commit(env.read_txn()?, |opener, transaction| {
        opener.open_database(transaction, None).map(CommitOrAbort::<_, ()>::Commit)
    });
    Ok(opened?.unwrap_commit().ok_or("it is damaged")?)
}

fn read_tables(env: &Env) -> Result<Catalogue, Failure> {
    let entries = entries(env)?;
    let transaction = &env.read_txn()?;
    let format: u32 =
        entries.get(transaction, FORMAT_KEY)?.map_or(Ok(FORMAT), serde_json::from_slice)?;
    if format > FORMAT {
        let advice = format!("this release reads up to version {FORMAT}, so use a newer one");
        return Err(format!("the store has format version {format}; {advice}").into());
    }
    let tables = entries.prefix_iter(transaction, TABLE_PREFIX)?.map(|entry| {
        let (key, listing) = entry?;
        Ok((key[TABLE_PREFIX.len()..].to_owned(), serde_json::from_slice(listing)?))
    });
    tables.collect()
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Store;

    #[test]
    fn a_newer_format_is_neither_read_nor_changed() {
        let folder = tempfile::tempdir().unwrap();
        {
            let _lock = Lock::exclusive(folder.path()).unwrap();
            let env = open(&folder.path().join(CATALOGUE_FILE), EnvFlags::empty()).unwrap();
            let entries = entries(&env).unwrap();
            let mut transaction = env.write_txn().unwrap();
            entries.put(&mut transaction, FORMAT_KEY, b"3").unwrap();
            transaction.commit().unwrap();
        }
        let store = Store::new(folder.path());
        for error in
            [store.list().err(), store.begin("t", "f").err(), store.remove("t", None).err()]
        {
            assert!(error.unwrap().to_string().contains("format version 3"));
        }
    }
}
