//! Unpacking the next compressed files on several threads, while an earlier one is still being read.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::InputError;
use super::reader::{Opener, Reader};

/// How many files may be open before their turn.
const MAX_FILES: usize = 8;

/// How much of each is unpacked before its turn.
const MAX_BYTES: usize = 2 << 20;

/// The compressed files among the inputs, in order.
pub(crate) struct ReadAhead {
    opener: Opener,
    files: Vec<(PathBuf, Mutex<Progress>)>,
    /// How many of them some thread has begun, and how many have had their turn.
    begun: AtomicUsize,
    taken: AtomicUsize,
}

enum Progress {
    Unopened,
    Opened(Result<Box<Reader>, InputError>),
    Taken,
}

impl ReadAhead {
    pub(super) fn new(opener: Opener, paths: Vec<PathBuf>) -> Self {
        let files = paths.into_iter().map(|path| (path, Mutex::new(Progress::Unopened))).collect();
        Self { opener, files, begun: AtomicUsize::new(0), taken: AtomicUsize::new(0) }
    }

    /// Other files cost so little to read that they are best read just before they are run.
    pub(super) fn suits(path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "gz" || it == "zst")
    }

    /// Unpacks the start of one more file, if there is room. Call it outside any lock on the input.
    pub fn advance(&self) {
        let end = self.files.len().min(self.taken.load(Relaxed) + MAX_FILES);
        let next = |begun| (begun < end).then_some(begun + 1);
        let Ok(position) = self.begun.fetch_update(Relaxed, Relaxed, next) else { return };
        let (path, progress) = &self.files[position];
        let mut progress = progress.lock().unwrap();
        if let Progress::Unopened = *progress {
            let reader = self.opener.open(path).map(|reader| reader.read_ahead(MAX_BYTES));
            *progress = Progress::Opened(reader.map(Box::new));
        }
    }

    /// The reader of the next file.
    pub(super) fn take(&self) -> Result<Reader, InputError> {
        let position = self.taken.fetch_add(1, Relaxed);
        self.begun.fetch_max(position + 1, Relaxed);
        let (path, progress) = &self.files[position];
        match std::mem::replace(&mut *progress.lock().unwrap(), Progress::Taken) {
            Progress::Opened(reader) => reader.map(|reader| *reader),
            _ => self.opener.open(path),
        }
    }
}
