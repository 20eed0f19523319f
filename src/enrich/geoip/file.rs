//! The bytes of a database file.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use memmap2::{Mmap, MmapMut};

/// The largest database that is unpacked. DB-IP City Lite is an eighth of it.
pub(super) const MAX_UNPACKED_BYTES: u64 = 1 << 30;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone)]
pub(super) struct Bytes(Arc<Mmap>);

impl Bytes {
    /// Maps a file of our own.
    #[expect(unsafe_code, reason = "mapping a file is unsafe")]
    pub fn map(file: &mut File) -> io::Result<Self> {
        // SAFETY: only downloads are mapped. They are written under another name, and replaced by
        // rename, so the mapped file never changes.
        Ok(Self(Arc::new(unsafe { Mmap::map(&*file) }?)))
    }

    /// Copies a user's file, which may be overwritten at any time, and may be gzipped.
    pub fn copy(file: &mut File) -> io::Result<Self> {
        let mut magic = Vec::new();
        file.take(2).read_to_end(&mut magic)?;
        file.rewind()?;
        if magic != GZIP_MAGIC {
            return Self::filled(file.metadata()?.len() as usize, file);
        }
        let mut unpacked = Vec::new();
        unpack(file, &mut unpacked, MAX_UNPACKED_BYTES)?;
        Self::filled(unpacked.len(), unpacked.as_slice())
    }

    fn filled(length: usize, mut source: impl Read) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(length)?;
        // Huge pages spare the copy most of its page faults, and each look-up its TLB misses.
        // Where the kernel has none, small ones do.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        source.read_exact(&mut memory)?;
        Ok(Self(Arc::new(memory.make_read_only()?)))
    }
}

impl AsRef<[u8]> for Bytes {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Gunzips, and refuses to read or write more than `limit` bytes.
pub(super) fn unpack(packed: impl Read, out: &mut impl io::Write, limit: u64) -> io::Result<()> {
    let mut unpacked = MultiGzDecoder::new(packed.take(limit)).take(limit + 1);
    if io::copy(&mut unpacked, out)? > limit {
        return Err(io::Error::other(format!("it unpacks to more than {} MiB", limit >> 20)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;

    #[test]
    fn unpacking_stops_at_the_limit() {
        let zeros = |count| GzEncoder::new(io::repeat(0).take(count), Compression::fast());
        assert!(unpack(zeros(1 << 20), &mut io::sink(), 1 << 20).is_ok());
        let endless = unpack(zeros(u64::MAX), &mut io::sink(), 1 << 20);
        assert_eq!(endless.unwrap_err().to_string(), "it unpacks to more than 1 MiB");
    }
}
