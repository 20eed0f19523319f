//! Which files make up a feed, and opening them.

use std::fs;
use std::io::{self, BufRead, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::input::{self, Container, Encoding};
use crate::tables::{Result, TableError, at};

/// What marks a folder as a MISP feed.
const MANIFEST: &str = "manifest.json";

/// Beside a manifest: the MD5 of each value, which is for MISP's cache and matches nothing.
const HASHES: &str = "hashes.csv";

/// The name that a feed has by default: that of its file, compressed or not.
pub fn feed_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    [".gz", ".zst"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name).to_owned()
}

/// The files to read for a path: the events of a MISP feed's folder, or else the file itself.
pub fn feed_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        let is_cache = path.ends_with(HASHES) && path.with_file_name(MANIFEST).exists();
        return Ok(if is_cache { Vec::new() } else { vec![path.to_owned()] });
    }
    if !path.join(MANIFEST).exists() {
        return Err(TableError::Refused(format!(
            "{} is a folder, and no MISP feed with a {MANIFEST}; name the files in it",
            path.display()
        )));
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut files: Vec<_> = entries.map_err(at(path))?.iter().map(fs::DirEntry::path).collect();
    files.retain(|file| feed_name(file).ends_with(".json") && !file.ends_with(MANIFEST));
    files.sort();
    Ok(files)
}

pub(super) fn open(
    path: &Path,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn BufRead + Send>> {
    let mut decoded = input::decode(fs::File::open(path)?, encoding)?;
    let mut head = Vec::new();
    decoded.by_ref().take(16 << 10).read_to_end(&mut head)?;
    let Some(Container { kind, is_spreadsheet }) = Container::of(&head) else {
        return input::text(Cursor::new(head).chain(decoded), None);
    };
    let advice = if is_spreadsheet {
        "save the sheet as CSV"
    } else {
        "unpack it, and load the files in it"
    };
    Err(io::Error::new(ErrorKind::InvalidData, format!("it is {kind}, not text; {advice}")))
}
