//! Telling one version of a file from the next.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// While two of these are equal, so are the file's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileStamp {
    device: u64,
    inode: u64,
    length: u64,
    /// Unlike the time of modification, that of the last change cannot be set back by a copy.
    pub changed: SystemTime,
}

impl From<Metadata> for FileStamp {
    fn from(file: Metadata) -> Self {
        let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        let changed = SystemTime::UNIX_EPOCH + changed;
        Self { device: file.dev(), inode: file.ino(), length: file.len(), changed }
    }
}
