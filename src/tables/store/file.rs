//! Opening a feed's file of rows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::path::Path;

use memmap2::Mmap;

use super::catalogue::FeedListing;
use crate::tables::index::Bytes;
use crate::tables::rows::Rows;
use crate::tables::{Result, at};

/// Checks the whole file first, since a search takes a page of zeros for keys that are not there.
pub(super) fn open(folder: &Path, feed: &FeedListing) -> Result<Rows> {
    let path = folder.join(&feed.file);
    let open = || {
        let damaged = || io::Error::other("it is damaged");
        let file = File::open(&path)?;
        if let Some(expected) = feed.checksum
            && checksum(&file)? != expected
        {
            return Err(damaged());
        }
        Rows::open(Bytes::Mapped(map(&file)?)).ok_or_else(damaged)
    };
    open().map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => at(&path)(cause),
        _ => at(&path)(format!("{cause}; load the feed `{}` again", feed.name)),
    })
}

/// Reads the file rather than its mapping, whose pages would all count as the process's memory.
pub(super) fn checksum(mut file: &File) -> io::Result<u32> {
    file.rewind()?;
    let mut reader = BufReader::with_capacity(128 << 10, file);
    let mut hasher = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hasher.finalize())
}

#[expect(unsafe_code, reason = "ten million rows take little memory only if they are mapped")]
pub(super) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the bytes of a file of rows are never changed or cut off once they are written.
    unsafe { Mmap::map(file) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::store::catalogue::Lock;

    /// Only a large feed is searched through its stored index, and the fixture has none.
    #[test]
    fn keys_hash_as_they_did_when_the_second_format_was_stored() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-v2");
        let catalogue = Lock::shared(&folder).unwrap().read().unwrap();
        for feed in &catalogue["threat"].feeds {
            let rows = open(&folder, feed).unwrap();
            let found = rows.keys().filter(|key| rows.keys_like(*key).any(|it| it == *key));
            assert_eq!(found.count(), feed.rows, "{}", feed.name);
        }
    }
}
