//! Telling whether files have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::input::FileStamp;

/// What some paths led to at one moment. Links are followed, so swapping one is a change.
#[derive(Clone, PartialEq)]
pub(super) struct Stamps(BTreeMap<PathBuf, Stamp>);

#[derive(Clone, PartialEq)]
enum Stamp {
    Missing,
    File(FileStamp),
    /// The names in it, less the hidden ones, such as an editor's swap files.
    Folder(BTreeSet<OsString>),
    /// It may have changed between being read and being stamped.
    Unknown,
}

impl Stamps {
    /// Stamps the files that a load has read. `before` is from just before it `started`.
    pub fn of_load(paths: Vec<PathBuf>, started: SystemTime, before: Option<&Self>) -> Self {
        let stamp = |path: &Path| match before.and_then(|before| before.0.get(path)) {
            Some(stamp) => stamp.clone(),
            None => match Stamp::of(path) {
                Stamp::File(file) if file.changed >= started => Stamp::Unknown,
                stamp => stamp,
            },
        };
        Self(paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect())
    }

    /// The same paths, now.
    pub fn again(&self) -> Self {
        Self(self.0.keys().map(|path| (path.clone(), Stamp::of(path))).collect())
    }

    /// The files that differ from `earlier`. Folders do not count.
    pub fn changed_files(&self, earlier: &Self) -> Vec<PathBuf> {
        let changed = self.0.iter().filter(|(path, stamp)| {
            !matches!(stamp, Stamp::Folder(_)) && earlier.0.get(*path) != Some(stamp)
        });
        changed.map(|(path, _)| path.clone()).collect()
    }
}

impl Stamp {
    fn of(path: &Path) -> Self {
        let Ok(found) = fs::metadata(path) else { return Self::Missing };
        if found.is_dir() {
            let names = fs::read_dir(path).into_iter().flatten().flatten();
            let is_visible = |name: &OsString| !name.as_encoded_bytes().starts_with(b".");
            return Self::Folder(names.map(|entry| entry.file_name()).filter(is_visible).collect());
        }
        Self::File(found.into())
    }
}
