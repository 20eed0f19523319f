//! One path for a file, however it is reached.

use std::path::{self, Path, PathBuf};

/// The canonical path, also of a file that does not exist yet if its folder does.
pub(crate) fn canonical(file: &Path) -> Option<PathBuf> {
    file.canonicalize().ok().or_else(|| {
        let file = path::absolute(file).ok()?;
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    })
}
