//! Which files make up a feed, and opening them.

use std::fs;
use std::io::{self, BufRead, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::input::{self, Encoding};
use crate::tables::{Result, TableError, at};

/// What marks a folder as a MISP feed.
const MANIFEST: &str = "manifest.json";

/// Beside a manifest: the MD5 of each value, which is for MISP's cache and matches nothing.
const HASHES: &str = "hashes.csv";

const SAVE: &str = "save the sheet as CSV";
const UNPACK: &str = "unpack it, and load the files in it";

/// The bytes that a kind of file has at an offset, what it is, and what to do with it.
const CONTAINERS: [(usize, &[u8], &str, &str); 7] = [
    (0, b"PK\x03\x04", "a ZIP archive", UNPACK),
    (0, b"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", SAVE),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a", "a RAR archive", UNPACK),
    (0, b"\xfd7zXZ", "an xz archive", UNPACK),
    (4, b"1AY&SY", "a bzip2 archive", UNPACK),
    (257, b"ustar", "a tar archive", UNPACK),
];

/// The names that a workbook's first members have in its ZIP archive.
const WORKBOOK_PARTS: [&[u8]; 2] = [b"xl/", b"opendocument.spreadsheet"];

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
    let has = |offset: usize, magic| head.get(offset..).is_some_and(|it| it.starts_with(magic));
    // Text may have any letters at an offset, but has no NUL.
    let is_marked = |offset, magic| has(offset, magic) && (offset < 8 || head.contains(&0));
    let Some((.., kind, advice)) = CONTAINERS.into_iter().find(|it| is_marked(it.0, it.1)) else {
        return input::text(Cursor::new(head).chain(decoded), None);
    };
    let is_workbook = head.starts_with(b"PK")
        && WORKBOOK_PARTS.iter().any(|part| memchr::memmem::find(&head, part).is_some());
    let (kind, advice) = if is_workbook { ("a workbook", SAVE) } else { (kind, advice) };
    Err(io::Error::new(ErrorKind::InvalidData, format!("it is {kind}, not text; {advice}")))
}
