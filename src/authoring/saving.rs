//! Writing a rule file so that a process that reloads it sees the old text or the new, never a part.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

/// Replaces the text of a file in one step. It keeps its owner and permissions.
pub fn replace_file(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize()?;
    let old = file.metadata()?;
    if old.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut new = NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    new.write_all(text.as_bytes())?;
    // Only root may give a file away, and only a member may choose its group.
    _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new.as_file(), None, Some(old.gid())));
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

/// `text`, whose lines end in line feeds, with the line ends that `original` has.
pub(super) fn with_line_ends_of(original: &str, text: &str) -> String {
    let has_crlf = original.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    text.replace('\n', if has_crlf { "\r\n" } else { "\n" })
}

/// Makes a file in one step, unless there is one.
pub(super) fn create_file(file: &Path, text: &str) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    // The umask narrows these, as it does for any new file.
    builder.permissions(Permissions::from_mode(0o666));
    let mut new = builder.tempfile_in(file.parent().unwrap_or(file))?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist_noclobber(file)?;
    Ok(())
}
