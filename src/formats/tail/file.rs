//! Reading a file that may grow, or be truncated, between two reads.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

/// So much of what was read last is read again, since a truncated file may have grown back.
const OVERLAP: usize = 1024;

/// The device and the inode.
pub(super) type FileId = (u64, u64);

/// One version of a file. Unlike a `FileStamp`, it outlasts a change of name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Version {
    pub id: FileId,
    pub length: u64,
    /// In nanoseconds from the epoch.
    pub modified: i64,
}

impl From<&Metadata> for Version {
    fn from(file: &Metadata) -> Self {
        let modified = file.mtime().saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec());
        Self { id: (file.dev(), file.ino()), length: file.len(), modified }
    }
}

pub(super) struct OpenFile {
    pub file: File,
    /// Whether its end is only the end so far.
    pub may_grow: AtomicBool,
}

/// A reader with an offset of its own. It gives the errors that `Source::File` expects.
pub(super) struct Bytes {
    open: Arc<OpenFile>,
    offset: u64,
    last_read: Vec<u8>,
}

impl Bytes {
    pub fn new(open: &Arc<OpenFile>) -> Self {
        Self { open: Arc::clone(open), offset: 0, last_read: Vec::new() }
    }

    fn is_intact(&self) -> io::Result<bool> {
        let again = &mut [0; OVERLAP][..self.last_read.len()];
        let count = self.open.file.read_at(again, self.offset - self.last_read.len() as u64)?;
        Ok(again[..count] == self.last_read)
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.open.file.read_at(buffer, self.offset)?;
        // Only a look after the read shows that it came before any truncation.
        if !self.is_intact()? {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        if count == 0 && !buffer.is_empty() && self.open.may_grow.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.offset += count as u64;
        self.last_read.extend_from_slice(&buffer[count.saturating_sub(OVERLAP)..count]);
        self.last_read.drain(..self.last_read.len().saturating_sub(OVERLAP));
        Ok(count)
    }
}
