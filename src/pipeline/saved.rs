//! The trackers' state on disk, between runs.
//!
//! Each tracker has a file: a line that says what it is, the format version, the tracker's id and
//! one zstd frame with a checksum. That holds the key and the value of each record, after their length.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::WriteError;
use crate::diagnostic::Diagnostic;
use crate::engine::Engine;
use crate::track::{FormatError, Plan, State, TrackerId, VERSION, versioned};

const MAGIC: &[u8; 23] = b"sidereal tracker state\n";

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// A folder of saved state.
pub(super) struct Folder {
    path: PathBuf,
    known: Mutex<Known>,
}

/// A tracker's id, and how far it has been fed.
type Version = (TrackerId, u64);

#[derive(Default)]
struct Known {
    looked_for: HashSet<TrackerId>,
    /// By the tracker's name, what its file holds; `None` if that could not be read.
    files: HashMap<String, Option<Version>>,
}

impl Folder {
    /// No other run can use the folder while the file that this gives is open.
    pub fn open(path: &Path) -> Result<(Arc<Self>, File), Diagnostic> {
        let unusable = |cause| {
            Diagnostic::error(format_args!("cannot keep state in {}: {cause}", path.display()))
        };
        fs::create_dir_all(path).map_err(unusable)?;
        let lock = File::create(path.join(".lock")).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok((Arc::new(Self { path: path.to_owned(), known: Mutex::default() }), lock)),
            Err(TryLockError::WouldBlock) => {
                let problem = format_args!("another run is using the state in {}", path.display());
                Err(Diagnostic::error(problem).help("give each run a `--state` folder of its own"))
            }
            Err(TryLockError::Error(cause)) => Err(unusable(cause)),
        }
    }

    /// Reads the state of a tracker, unless that has been done. Gives false if its file is that of
    /// a tracker with another key, window or aggregates.
    pub fn load(&self, plan: &Arc<Plan>, state: &mut State) -> Result<bool, Diagnostic> {
        let mut known = self.known.lock().unwrap();
        if !known.looked_for.insert(plan.id) {
            return Ok(true);
        }
        let path = self.file(plan, "state");
        let read = File::open(&path).and_then(|mut file| {
            let (version, id) = read_header(&mut file)?;
            let is_its = id == if version == 1 { plan.v1_id } else { plan.id };
            is_its.then(|| read_records(file, version, plan, state).map(|()| version)).transpose()
        });
        match read {
            Ok(Some(VERSION)) => {
                let fed = state.trackers().find(|(it, _)| it.id == plan.id).map_or(0, |it| it.1);
                known.files.insert(plan.name.clone(), Some((plan.id, fed)));
                Ok(true)
            }
            Ok(version) => Ok(version.is_some()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(true),
            Err(cause) => {
                known.files.insert(plan.name.clone(), None);
                Err(Diagnostic::error(format_args!("cannot read {}: {cause}", path.display()))
                    .help(format_args!("without this file, `{}` starts empty", plan.name)))
            }
        }
    }

    /// Writes the trackers that have changed, whether or not `engine` still has them. Nothing is
    /// replaced yet.
    pub fn draft(&self, state: &State, engine: &Engine) -> Result<Vec<Draft>, WriteError> {
        let current: HashSet<_> = engine.plans().map(|plan| plan.id).collect();
        let mut trackers: Vec<_> = state.trackers().collect();
        // Of those with one name, the last counts.
        trackers.sort_by_key(|(plan, fed)| (current.contains(&plan.id), *fed));
        let by_name: HashMap<_, _> = trackers.into_iter().map(|it| (&it.0.name, it)).collect();
        let known = self.known.lock().unwrap();
        let changed = by_name.into_values().filter(|(plan, fed)| {
            known.files.get(&plan.name).is_none_or(|it| it.is_some_and(|it| it != (plan.id, *fed)))
        });
        changed.map(|(plan, fed)| self.write(plan, fed, state)).collect()
    }

    /// Puts the drafts in the place of the saved files, once all are safely on disk.
    pub fn commit(&self, mut drafts: Vec<Draft>) -> Result<(), WriteError> {
        for draft in &mut drafts {
            draft.finish().map_err(failed(&draft.target))?;
        }
        for draft in &drafts {
            fs::rename(&draft.path, &draft.target).map_err(failed(&draft.target))?;
            self.known.lock().unwrap().files.insert(draft.name.clone(), Some(draft.version));
        }
        File::open(&self.path).and_then(|folder| folder.sync_all()).map_err(failed(&self.path))
    }

    fn write(&self, plan: &Plan, fed: u64, state: &State) -> Result<Draft, WriteError> {
        let path = self.file(plan, "draft");
        let target = self.file(plan, "state");
        let encoder = File::create(&path).and_then(|file| zstd::Encoder::new(file, 1));
        let out = BufWriter::new(encoder.map_err(failed(&target))?);
        let mut draft =
            Draft { out, path, target, name: plan.name.clone(), version: (plan.id, fed) };
        draft.fill(state).map_err(failed(&draft.target))?;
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
    name: String,
    version: Version,
}

impl Draft {
    fn fill(&mut self, state: &State) -> io::Result<()> {
        let (id, _) = self.version;
        let encoder = self.out.get_mut();
        encoder.include_checksum(true)?;
        encoder.get_mut().write_all(&[&MAGIC[..], &[VERSION], &id].concat())?;
        state.export(&id, |key, value| {
            [key, value].into_iter().try_for_each(|bytes| {
                self.out.write_all(&(bytes.len() as u32).to_le_bytes())?;
                self.out.write_all(bytes)
            })
        })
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

fn read_header(file: &mut File) -> io::Result<(u8, TrackerId)> {
    let mut header = Vec::new();
    file.take(MAGIC.len() as u64 + 9).read_to_end(&mut header)?;
    let parsed = versioned(header.strip_prefix(MAGIC).unwrap_or_default())
        .and_then(|(version, id)| Ok((version, id.try_into().map_err(|_| FormatError::Damaged)?)));
    parsed.map_err(io::Error::other)
}

fn read_records(file: File, version: u8, plan: &Arc<Plan>, state: &mut State) -> io::Result<()> {
    let explained = |cause: io::Error| match cause.raw_os_error() {
        Some(_) => cause,
        None => io::Error::other(FormatError::Damaged),
    };
    let mut records = BufReader::new(zstd::Decoder::new(file)?);
    let (mut key, mut value) = (Vec::new(), Vec::new());
    while !records.fill_buf().map_err(explained)?.is_empty() {
        read_sized(&mut records, &mut key).map_err(explained)?;
        read_sized(&mut records, &mut value).map_err(explained)?;
        let restored = match key.strip_prefix(&plan.v1_id).filter(|_| version == 1) {
            Some(identity) => state.restore_v1(plan, identity, &value),
            None => state.restore(plan, &key, Some(&value)),
        };
        restored.map_err(io::Error::other)?;
    }
    Ok(())
}

fn read_sized(records: &mut impl Read, into: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 4];
    records.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > Plan::MAX_RECORD_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    into.resize(length, 0);
    records.read_exact(into)
}
