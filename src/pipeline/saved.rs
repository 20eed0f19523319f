//! The trackers' state on disk, between runs.
//!
//! Each tracker has a file: a line that says what it is, the format version, the tracker's id and
//! one zstd frame with a checksum. That holds each key and its state, both after their length.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::ordered_lock::Ticket;
use super::shards::{SHARDS, Shards, shard_of};
use super::{Notice, WriteError};
use crate::diagnostic::Diagnostic;
use crate::track::{FormatError, Plan, Plans, State};

const MAGIC: &[u8; 23] = b"sidereal tracker state\n";
const VERSION: u8 = 1;

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// A folder of saved state, which no other run can use meanwhile.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let unusable = |cause| {
            Diagnostic::error(format_args!("cannot keep state in {}: {cause}", path.display()))
        };
        fs::create_dir_all(path).map_err(unusable)?;
        let lock = File::create(path.join(".lock")).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                let problem = format_args!("another run is using the state in {}", path.display());
                Err(Diagnostic::error(problem).help("give each run a `--state` folder of its own"))
            }
            Err(TryLockError::Error(cause)) => Err(unusable(cause)),
        }
    }

    /// Reads the state of these trackers into the shards.
    pub fn load(
        &self,
        plans: &Plans,
        shards: &mut [State; SHARDS],
        notify: &dyn Fn(Notice),
    ) -> Result<(), Diagnostic> {
        for plan in plans.iter() {
            let path = self.file(plan, "state");
            let unreadable = |cause| {
                Diagnostic::error(format_args!("cannot read {}: {cause}", path.display()))
                    .help(format_args!("without this file, `{}` starts empty", plan.name))
            };
            let mut file = match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.map_err(unreadable)?,
            };
            if read_header(&mut file).map_err(unreadable)? != plan.id {
                notify(Notice::TrackerReset(plan.name.clone()));
                continue;
            }
            let evicted = read_keys(file, plans, shards).map_err(unreadable)?;
            if evicted > 0 {
                let name = &plan.name;
                let problem = format_args!("{evicted} saved keys of `{name}` do not fit in memory");
                notify(Notice::Problem(
                    Diagnostic::warning(problem).help("raise `--state-memory`"),
                ));
            }
        }
        Ok(())
    }

    /// Writes the state as it is when `ticket` has its turn. Nothing is replaced yet.
    pub fn draft(
        &self,
        plans: &Plans,
        shards: &Shards,
        ticket: Ticket,
    ) -> Result<Vec<Draft>, WriteError> {
        let mut drafts: Result<Vec<_>, _> = plans.iter().map(|plan| self.begin(plan)).collect();
        // The ticket passes every shard even after a failure, or the workers would wait for ever.
        for shard in shards {
            shard.in_turn(ticket, |state| {
                state.adopt(plans);
                let mut each = drafts.iter_mut().flatten().enumerate();
                if let Err(error) = each.try_for_each(|(tracker, draft)| draft.add(state, tracker))
                {
                    drafts = Err(error);
                }
            });
        }
        drafts
    }

    /// Puts the drafts in the place of the saved files, once all are safely on disk.
    pub fn commit(&self, mut drafts: Vec<Draft>) -> Result<(), WriteError> {
        for draft in &mut drafts {
            draft.finish().map_err(failed(&draft.target))?;
        }
        for draft in &drafts {
            fs::rename(&draft.path, &draft.target).map_err(failed(&draft.target))?;
        }
        File::open(&self.path).and_then(|folder| folder.sync_all()).map_err(failed(&self.path))
    }

    fn begin(&self, plan: &Plan) -> Result<Draft, WriteError> {
        let path = self.file(plan, "draft");
        let target = self.file(plan, "state");
        let encoder = File::create(&path).and_then(|file| zstd::Encoder::new(file, 1));
        let mut draft =
            Draft { out: BufWriter::new(encoder.map_err(failed(&target))?), path, target };
        let encoder = draft.out.get_mut();
        let header = [&MAGIC[..], &[VERSION], &plan.id].concat();
        let begun =
            encoder.include_checksum(true).and_then(|()| encoder.get_mut().write_all(&header));
        begun.map_err(failed(&draft.target))?;
        Ok(draft)
    }

    fn file(&self, plan: &Plan, extension: &str) -> PathBuf {
        self.path.join(format!("{}.{extension}", utf8_percent_encode(&plan.name, ESCAPED_IN_NAMES)))
    }
}

/// A tracker's next file, under another name.
pub(super) struct Draft {
    out: BufWriter<zstd::Encoder<'static, File>>,
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    fn add(&mut self, state: &State, tracker: usize) -> Result<(), WriteError> {
        let written = state.export(tracker, |key, window| {
            [key, window].into_iter().try_for_each(|bytes| {
                self.out.write_all(&(bytes.len() as u32).to_le_bytes())?;
                self.out.write_all(bytes)
            })
        });
        written.map_err(failed(&self.target))
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()?;
        self.out.get_mut().do_finish()?;
        self.out.get_ref().get_ref().sync_all()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // It is gone if it was committed, and the next draft replaces it in any case.
        let _ = fs::remove_file(&self.path);
    }
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    |cause| WriteError { name: path.display().to_string(), cause }
}

fn read_header(file: &mut File) -> io::Result<[u8; 8]> {
    let mut header = Vec::new();
    file.take(MAGIC.len() as u64 + 9).read_to_end(&mut header)?;
    let id = match header.strip_prefix(MAGIC) {
        Some([VERSION, id @ ..]) => id.try_into().map_err(|_| FormatError::Damaged),
        Some([version, ..]) if *version > VERSION => Err(FormatError::Newer(*version)),
        _ => Err(FormatError::Damaged),
    };
    id.map_err(io::Error::other)
}

/// Tells how many keys did not fit.
fn read_keys(file: File, plans: &Plans, shards: &mut [State; SHARDS]) -> io::Result<u64> {
    let explained = |cause: io::Error| match cause.raw_os_error() {
        Some(_) => cause,
        None => io::Error::other(FormatError::Damaged),
    };
    let mut records = BufReader::new(zstd::Decoder::new(file)?);
    let mut key = Vec::new();
    let mut window = Vec::new();
    let mut evicted = 0;
    while !records.fill_buf().map_err(explained)?.is_empty() {
        read_sized(&mut records, &mut key).map_err(explained)?;
        read_sized(&mut records, &mut window).map_err(explained)?;
        let restored = shards[shard_of(&key)].restore(plans, &key, Some(&window));
        evicted += restored.map_err(io::Error::other)?;
    }
    Ok(evicted)
}

fn read_sized(records: &mut impl Read, into: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 4];
    records.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > Plan::MAX_KEY_STATE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    into.resize(length, 0);
    records.read_exact(into)
}
