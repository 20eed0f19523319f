//! One open file, and which of the known logs it is.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::digest::{Checksums, PrefixMatch};
use super::file::{Bytes, OpenFile, Version};
use super::positions::{PositionIndex, saved_path};
use crate::formats::reader::{Opener, Reader};
use crate::formats::source::Source;
use crate::input;

pub(super) struct Log {
    pub reader: Reader,
    open: Arc<OpenFile>,
    path: String,
    /// As it was before its end was read.
    pub version: Version,
    /// The number of its position, once it has a record to be known by.
    pub number: Option<usize>,
    /// Whether it is read only if it continues a known log.
    pub must_be_known: bool,
    pub last_read: Instant,
    pub last_listed: Instant,
}

pub(super) enum Identity {
    New,
    /// It is this log, or a copy of it, and is at least this long.
    Known {
        number: usize,
        length: u64,
    },
    /// It was truncated while it was compared.
    Truncated,
}

impl Log {
    pub fn open(path: &Path, may_grow: bool, opener: &Opener) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let open = Arc::new(OpenFile { file, may_grow: AtomicBool::new(may_grow) });
        let source = Source::File(opener.decode(Bytes::new(&open))?);
        let mut reader = opener.reader(path.to_string_lossy().into(), source, Some(&metadata));
        reader.keep_digest();
        Ok(Self {
            reader,
            open,
            path: saved_path(path),
            version: Version::from(&metadata),
            number: None,
            must_be_known: false,
            last_read: Instant::now(),
            last_listed: Instant::now(),
        })
    }

    /// Compares it with the logs whose first record has this checksum.
    pub fn identify(&self, key: u32, index: &PositionIndex, opener: &Opener) -> Identity {
        let candidates = index.with_key(key).iter().map(|&number| (number, index.get(number)));
        if candidates.len() == 0 {
            return Identity::New;
        }
        let Ok(text) = input::decode(Bytes::new(&self.open), opener.encoding) else {
            return Identity::Truncated;
        };
        let digests = candidates.clone().map(|(_, known)| &known.digest);
        let checksums = Checksums::read(text, digests.chain([self.reader.digest()]));
        if checksums.compare(self.reader.digest()) != PrefixMatch::Whole {
            return Identity::Truncated;
        }
        let matches = candidates.filter(|(_, known)| match checksums.compare(&known.digest) {
            PrefixMatch::Whole => true,
            // A copy may lack the end of its log, but a log that starts anew is never a copy.
            PrefixMatch::Shorter => known.path != self.path && known.file != self.version.id,
            PrefixMatch::Different => false,
        });
        let best = matches.max_by_key(|(_, known)| (known.file == self.version.id, known.done));
        best.map_or(Identity::New, |(number, _)| Identity::Known {
            number,
            length: checksums.length,
        })
    }

    /// Moves its position up to what has been read, unless it is still catching up with that.
    pub fn advance(&self, index: &mut PositionIndex) {
        let Some(number) = self.number else { return };
        let known = index.get(number);
        let digest = self.reader.digest();
        let done = self.reader.consumed();
        if (done, digest.length) > (known.done, known.digest.length) {
            let position = index.edit(number);
            position.digest.clone_from(digest);
            position.done = done;
            position.path.clone_from(&self.path);
            position.file = self.version.id;
        }
    }

    /// Takes it for a log that is changed in place. That cannot be followed from its end, so it is
    /// read once more after each change.
    pub fn read_as_chunks(&mut self, index: &mut PositionIndex) {
        self.open.may_grow.store(false, Ordering::Relaxed);
        self.number.get_or_insert_with(|| index.of_chunks(&self.path));
    }

    /// How long nothing has been written to it.
    pub fn idle_time(&self) -> Duration {
        let modified = self.open.file.metadata().and_then(|file| file.modified());
        let age = modified.ok().and_then(|time| time.elapsed().ok());
        age.unwrap_or_default().max(self.last_read.elapsed())
    }

    /// Lets the next read that finds nothing be the last.
    pub fn stop_following(&mut self) {
        self.version = self.open.file.metadata().map_or(self.version, |file| Version::from(&file));
        self.open.may_grow.store(false, Ordering::Relaxed);
    }
}
