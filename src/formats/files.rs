//! Finding the files in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::InputError;

/// The files under a folder, in name order and without the hidden ones. What links lead to twice is
/// listed once, which also ends a loop.
pub(super) fn under(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if fs::canonicalize(&path).is_ok_and(|real| !seen.insert(real)) {
            continue;
        }
        match fs::metadata(&path) {
            Ok(found) if found.is_dir() => {
                let entries = visible(&path).map_err(|why| InputError::new(path.display(), why))?;
                pending.extend(entries.into_iter().rev());
            }
            // A pipe or a socket that happens to lie here could block for ever.
            Ok(found) if !found.is_file() => {}
            // A broken link is reported when its turn comes.
            _ => files.push(path),
        }
    }
    Ok(files)
}

fn visible(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}
