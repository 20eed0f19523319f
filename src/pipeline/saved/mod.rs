//! The state on disk, between runs.
//!
//! Each tracker has a file: a line that says what it is, the format version, the tracker's id, and
//! the key and the value of each record. One more file has the positions in the inputs as JSON, and
//! then the observations that an interrupted run over files has left to the next.

mod draft;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::WriteError;
use crate::diagnostic::Diagnostic;
use crate::engine::Engine;
use crate::formats::Positions;
use crate::track::{
    FormatError, Observation, Plan, Sorter, SpillError, State, TrackerId, VERSION, versioned,
};
use draft::{Draft, Records};

const MAGIC: &[u8] = b"sidereal tracker state\n";
const INPUTS_MAGIC: &[u8] = b"sidereal input positions\n";

/// No tracker's file ends like these.
const INPUTS: &str = "inputs.positions";
const INPUTS_DRAFT: &str = "inputs.positions-draft";

/// That of a few million files.
const MAX_POSITIONS_BYTES: usize = 1 << 30;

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
            Ok(()) => {
                draft::complete(path).map_err(Diagnostic::error)?;
                Ok((Arc::new(Self { path: path.to_owned(), known: Mutex::default() }), lock))
            }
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
        let path = self.path.join(file_name(plan, "state"));
        let read = File::open(&path).and_then(|mut file| {
            let (version, id): (_, TrackerId) = read_header(&mut file, MAGIC)?;
            let is_its = if version == 1 { plan.v1_kinds(&id).is_some() } else { id == plan.id };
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
        draft::complete(&self.path)?;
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

    /// Reads how far the last run got, and gives `hold` the observations that it left.
    pub fn load_inputs(
        &self,
        mut hold: impl FnMut(Observation<'_>) -> Result<(), SpillError>,
    ) -> Result<Positions, Diagnostic> {
        let path = self.path.join(INPUTS);
        let mut read = || {
            let Some(mut file) = draft::found(File::open(&path))? else {
                return Ok(Positions::default());
            };
            let (_, []) = read_header(&mut file, INPUTS_MAGIC)?;
            let mut records = Records::new(file)?;
            let mut record = Vec::new();
            records.read(&mut record, MAX_POSITIONS_BYTES)?;
            let positions = serde_json::from_slice(&record)?;
            while records.has_more()? {
                records.read(&mut record, Plan::MAX_RECORD_BYTES)?;
                hold(Observation::parse(&record).map_err(io::Error::other)?)
                    .map_err(io::Error::other)?;
            }
            Ok(positions)
        };
        read().map_err(|cause: io::Error| {
            Diagnostic::error(format_args!("cannot read {}: {cause}", path.display()))
                .help("without this file, every input is read from its start")
        })
    }

    pub fn draft_inputs(
        &self,
        positions: &Positions,
        held: Option<Sorter>,
    ) -> Result<Draft, WriteError> {
        let names = [INPUTS_DRAFT, INPUTS].map(str::to_owned);
        Draft::write(&self.path, names, &[INPUTS_MAGIC, &[VERSION]].concat(), |draft| {
            let mut written = draft.push(&serde_json::to_vec(positions)?);
            let Some(held) = held.filter(|_| written.is_ok()) else { return written };
            let drained = held.drain(|observations, _| {
                written = observations.iter().try_for_each(|it| draft.push(it.bytes));
                written.is_ok()
            });
            drained.map_err(io::Error::other).and(written)
        })
    }

    /// Replaces the saved files as one, so that positions and trackers always belong together.
    pub fn commit(&self, mut drafts: Vec<Draft>) -> Result<(), WriteError> {
        draft::commit(&self.path, &mut drafts)?;
        let trackers = drafts.iter_mut().filter_map(|draft| draft.tracker.take());
        self.known.lock().unwrap().files.extend(trackers.map(|(name, it)| (name, Some(it))));
        Ok(())
    }

    fn write(&self, plan: &Plan, fed: u64, state: &State) -> Result<Draft, WriteError> {
        let names = ["draft", "state"].map(|extension| file_name(plan, extension));
        Draft::write(&self.path, names, &[MAGIC, &[VERSION], &plan.id].concat(), |draft| {
            draft.tracker = Some((plan.name.clone(), (plan.id, fed)));
            state.export(&plan.id, |key, value| draft.push(key).and_then(|()| draft.push(value)))
        })
    }
}

fn file_name(plan: &Plan, extension: &str) -> String {
    format!("{}.{extension}", utf8_percent_encode(&plan.name, ESCAPED_IN_NAMES))
}

/// The format version, and the `N` bytes after it.
fn read_header<const N: usize>(file: &mut File, magic: &[u8]) -> io::Result<(u8, [u8; N])> {
    let mut header = Vec::new();
    file.take((magic.len() + 1 + N) as u64).read_to_end(&mut header)?;
    let parsed = versioned(header.strip_prefix(magic).unwrap_or_default())
        .and_then(|(version, id)| Ok((version, id.try_into().map_err(|_| FormatError::Damaged)?)));
    parsed.map_err(io::Error::other)
}

fn read_records(file: File, version: u8, plan: &Arc<Plan>, state: &mut State) -> io::Result<()> {
    let mut records = Records::new(file)?;
    let (mut key, mut value) = (Vec::new(), Vec::new());
    while records.has_more()? {
        records.read(&mut key, Plan::MAX_RECORD_BYTES)?;
        records.read(&mut value, Plan::MAX_RECORD_BYTES)?;
        let restored = match key.get(size_of::<TrackerId>()..).filter(|_| version == 1) {
            Some(identity) => state.restore_v1(plan, identity, &value),
            None => state.restore(plan, &key, Some(&value)),
        };
        restored.map_err(io::Error::other)?;
    }
    Ok(())
}
