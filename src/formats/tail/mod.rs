//! Reading only what is new in files, as they grow, appear and rotate.
//!
//! A file is always cut into records from its start, and those that were delivered before are
//! dropped. So no format has state to save, and an archive is continued like any other file.
//! A Windows event log is overwritten in a circle, so each of its chunks is known by itself.

mod digest;
mod file;
mod log;
mod positions;
mod rotation;

use std::collections::{HashMap, HashSet, VecDeque};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use super::reader::Opener;
use super::{Batch, InputError, Skipped, Stop, files};
pub(super) use digest::Digest;
use file::{FileId, Version};
use log::{Identity, Log};
pub(super) use positions::KnownChunks;
pub(crate) use positions::{Changes, Positions};
use positions::{Position, PositionIndex, saved_path};

/// How often open files are tried, and folders listed.
const POLL: Duration = Duration::from_millis(200);

/// A large folder is listed less often, so that this takes about 1% of a core at most.
const LISTING_INTERVAL_PER_FILE: Duration = Duration::from_millis(1);

/// After this long, a last line is whole without its end, and a file that has left is let go.
const IDLE: Duration = Duration::from_secs(60);

/// Past these numbers of open files, those are closed that are idle, then those that have no more
/// for now, and then no other is opened.
const FEW_FILES: usize = 64;
const MANY_FILES: usize = 128;
const MAX_FILES: usize = 192;

/// The start of a file tells whether it is compressed, and how it is encoded.
const MIN_BYTES: u64 = 3;

/// A file that may have something new.
pub(super) struct Candidate {
    pub path: PathBuf,
    /// If it last changed by this time, it is read only where it continues a known log.
    old_until: i64,
}

impl From<PathBuf> for Candidate {
    fn from(path: PathBuf) -> Self {
        Self { path, old_until: i64::MIN }
    }
}

#[derive(Default)]
pub(super) struct Tail {
    index: PositionIndex,
    /// With none, the reading ends with the queue.
    followed: Vec<PathBuf>,
    pub queue: VecDeque<Candidate>,
    open: Vec<Log>,
    /// The open file whose turn it is.
    turn: usize,
    /// Files that gave no position. They are tried again when they change.
    unpositioned: HashMap<FileId, Version>,
    /// A problem that lasts is met at each listing.
    reported: HashSet<String>,
    next_listing: Option<Instant>,
    /// From then on, what is skipped was read by this run.
    has_caught_up: bool,
}

impl Tail {
    pub fn following(inputs: Vec<PathBuf>) -> Self {
        Self { followed: inputs, ..Self::default() }
    }

    /// Goes on from the positions of an earlier run.
    pub fn resume(&mut self, positions: Positions) {
        self.index = PositionIndex::new(positions);
    }

    pub fn positions(&self) -> Positions {
        self.index.positions.clone()
    }

    pub fn take_changes(&mut self) -> Changes {
        self.index.take_changes()
    }

    /// What a file that was named as an input has been rotated to, oldest first.
    pub fn rotations(&mut self, log: &Path) -> Vec<Candidate> {
        let path = saved_path(log);
        let former = self.index.files_at(&path);
        let found = rotation::beside(log).filter_map(|(other, entry)| {
            let has_name = rotation::has_rotated_name(log, &other);
            let is_related = has_name || former.iter().any(|(_, inode)| *inode == entry.ino());
            Some((is_related.then(|| version_of(&other))??.modified, has_name, other))
        });
        let mut found: Vec<_> = found.collect();
        found.sort();
        let positions = &mut self.index.positions;
        let first_run = *positions.first_runs.entry(path).or_insert_with(|| {
            positions.revision += 1;
            found.last().map_or(0, |(modified, ..)| *modified)
        });
        let candidate = |(_, has_name, path)| Candidate {
            path,
            old_until: if has_name { first_run } else { i64::MAX },
        };
        found.into_iter().map(candidate).collect()
    }

    /// Like `Events::fill`. While it follows, only a stop ends it.
    pub fn fill(
        &mut self,
        batch: &mut Batch,
        opener: &Opener,
        skipped: &mut Skipped,
        stop: &Stop,
    ) -> Result<bool, InputError> {
        while !stop.is_requested() {
            batch.clear();
            let mut newly_skipped = Skipped::default();
            let step = if self.turn < self.open.len() {
                self.read(batch, opener, &mut newly_skipped)
            } else if let Some(candidate) = self.queue.pop_front() {
                self.open(&candidate, opener, &mut newly_skipped)
            } else if self.followed.is_empty() {
                break;
            } else {
                self.start_round()
            };
            if !self.has_caught_up {
                skipped.files += newly_skipped.files;
                skipped.records += newly_skipped.records;
            }
            match step {
                Ok(()) if !batch.is_empty() => return Ok(true),
                Err(error) if self.reported.insert(error.to_string()) => return Err(error),
                _ => {}
            }
        }
        Ok(false)
    }

    fn start_round(&mut self) -> Result<(), InputError> {
        self.turn = 0;
        if let Some(due) = self.next_listing {
            self.has_caught_up = true;
            thread::sleep(POLL);
            if Instant::now() < due {
                return Ok(());
            }
        }
        let mut found = Vec::new();
        let mut outcome = Ok(());
        for input in self.followed.clone() {
            if input.is_dir() {
                match files::under(&input) {
                    Ok(files) => found.extend(files.into_iter().map(Candidate::from)),
                    Err(error) => outcome = Err(error),
                }
            } else {
                found.extend(self.rotations(&input).into_iter().chain([input.into()]));
            }
        }
        self.next_listing = Some(Instant::now() + LISTING_INTERVAL_PER_FILE * found.len() as u32);
        let mut found: Vec<_> =
            found.into_iter().filter_map(|it| Some((version_of(&it.path)?, it))).collect();
        found.sort_by_key(|(version, _)| version.modified);
        let listed: HashSet<_> = found.iter().map(|(version, _)| version.id).collect();
        self.unpositioned.retain(|id, _| listed.contains(id));
        for log in self.open.iter_mut().filter(|log| listed.contains(&log.version.id)) {
            log.last_listed = Instant::now();
        }
        self.queue.extend(found.into_iter().map(|(_, candidate)| candidate));
        outcome
    }

    fn open(
        &mut self,
        candidate: &Candidate,
        opener: &Opener,
        skipped: &mut Skipped,
    ) -> Result<(), InputError> {
        let follows = !self.followed.is_empty();
        let version = version_of(&candidate.path);
        if let Some(version) = version {
            if self.index.is_finished(&version) {
                skipped.files += 1;
                opener.count(version.length);
                return Ok(());
            }
            let is_unpositioned = self.unpositioned.get(&version.id) == Some(&version);
            let must_wait = version.length < MIN_BYTES || self.open.len() >= MAX_FILES;
            if self.is_open(version.id) || follows && (is_unpositioned || must_wait) {
                return Ok(());
            }
        }
        match Log::open(&candidate.path, follows, opener) {
            Ok(log) if self.is_open(log.version.id) => {}
            Ok(mut log) => {
                log.must_be_known = log.version.modified <= candidate.old_until;
                self.open.push(log);
            }
            // It has been rotated since it was listed.
            Err(cause) if follows && is_transient(&cause) => {}
            Err(_) if version.is_some_and(|it| it.modified <= candidate.old_until) => {}
            Err(cause) => return Err(InputError::new(candidate.path.display(), cause)),
        }
        Ok(())
    }

    fn is_open(&self, id: FileId) -> bool {
        self.open.iter().any(|log| log.version.id == id)
    }

    /// Reads from the file whose turn it is. The batch may stay empty.
    fn read(
        &mut self,
        batch: &mut Batch,
        opener: &Opener,
        skipped: &mut Skipped,
    ) -> Result<(), InputError> {
        let mut log = self.open.remove(self.turn);
        let has_records = match log.reader.fill(batch) {
            Ok(has_records) => has_records,
            Err(cause) => {
                self.unpositioned.insert(log.version.id, log.version);
                return if log.must_be_known {
                    Ok(())
                } else {
                    Err(InputError::new(&batch.name, cause))
                };
            }
        };
        let is_wanted = if log.reader.cuts_chunks() {
            self.drop_known_chunks(&mut log, batch, skipped)
        } else {
            self.drop_known_text(&mut log, batch, opener, skipped)
        };
        if !is_wanted {
            batch.clear();
            return Ok(());
        }
        if !has_records && log.reader.has_ended() {
            match log.number {
                _ if log.reader.is_cut_off() => {}
                Some(number) => self.index.finish(number, log.version),
                None => _ = self.unpositioned.insert(log.version.id, log.version),
            }
            return Ok(());
        }
        let is_waiting = !has_records && !self.is_done_with(&log);
        if has_records {
            log.last_read = Instant::now();
        } else if !is_waiting {
            log.stop_following();
        }
        self.open.insert(self.turn, log);
        self.turn += usize::from(is_waiting);
        Ok(())
    }

    /// Leaves only new records in the batch, and moves on. Returns false if the file is not to be read.
    fn drop_known_text(
        &mut self,
        log: &mut Log,
        batch: &mut Batch,
        opener: &Opener,
        skipped: &mut Skipped,
    ) -> bool {
        if !batch.is_empty() && log.number.is_none() {
            log.number = self.place(log, batch.first_checksum(), opener, skipped);
            if log.number.is_none() {
                return false;
            }
            log.must_be_known = false;
        }
        if let Some(number) = log.number {
            skipped.records += batch.drop_through(self.index.get(number).done);
        }
        log.advance(&mut self.index);
        true
    }

    /// The same for a Windows event log.
    fn drop_known_chunks(
        &mut self,
        log: &mut Log,
        batch: &mut Batch,
        skipped: &mut Skipped,
    ) -> bool {
        if log.must_be_known {
            self.unpositioned.insert(log.version.id, log.version);
            return false;
        }
        log.read_as_chunks(&mut self.index);
        skipped.records += batch.drop_known_chunks(&mut self.index.chunks);
        true
    }

    /// The position from which a file is read, unless it is not to be read.
    fn place(
        &mut self,
        log: &Log,
        key: u32,
        opener: &Opener,
        skipped: &mut Skipped,
    ) -> Option<usize> {
        let (number, length) = match log.identify(key, &self.index, opener) {
            Identity::Known { number, length } => (number, length),
            Identity::New if !log.must_be_known => {
                return Some(self.index.add(Position { key, ..Position::default() }));
            }
            Identity::New | Identity::Truncated => {
                self.unpositioned.insert(log.version.id, log.version);
                return None;
            }
        };
        let known = self.index.get(number);
        let will_grow = !self.followed.is_empty() && known.file == log.version.id;
        if length <= known.done && !will_grow {
            self.index.finish(number, log.version);
            skipped.files += 1;
            return None;
        }
        // Of a log and its copy, the longer is read. The other is compared again later.
        if let Some(other) = self.open.iter().position(|other| other.number == Some(number)) {
            if length <= known.digest.length {
                return None;
            }
            self.open.remove(other);
            self.turn -= usize::from(other < self.turn);
        }
        Some(number)
    }

    /// Whether a file that has nothing more for now should be closed. It is opened again if it changes.
    fn is_done_with(&self, log: &Log) -> bool {
        let is_unwanted = log.last_listed.elapsed() > IDLE || self.open.len() >= FEW_FILES;
        if log.reader.holds_text() {
            return log.idle_time() > IDLE;
        }
        self.open.len() >= MANY_FILES || is_unwanted && log.idle_time() > IDLE
    }
}

/// Whether following `input`, or continuing it from saved positions, would read a file at `path`.
/// Both are canonical.
pub(super) fn covers(input: &Path, path: &Path) -> bool {
    match path.strip_prefix(input) {
        Ok(inside) => !inside.iter().any(|name| name.as_encoded_bytes().starts_with(b".")),
        Err(_) => {
            !input.is_dir()
                && input.parent() == path.parent()
                && rotation::has_rotated_name(input, path)
        }
    }
}

fn version_of(path: &Path) -> Option<Version> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).as_ref().map(Version::from)
}

fn is_transient(cause: &io::Error) -> bool {
    use io::ErrorKind::{ConnectionReset, NotFound, WouldBlock};
    matches!(cause.kind(), NotFound | WouldBlock | ConnectionReset)
}
