//! How far each log has been read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{self, Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::file::{FileId, Version};

/// A log that no run has come across for so many days is forgotten.
const KEPT_DAYS: i64 = 90;

/// What a run hands on to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Positions {
    logs: Vec<Position>,
    /// For each file that was named as an input, when the newest of its rotations had last changed
    /// at the first run. Only later rotations hold events that are due.
    pub(super) first_runs: BTreeMap<String, i64>,
    /// How many changes this run has made.
    #[serde(skip)]
    pub revision: u64,
}

/// A log is known by its text, since rotation renames, copies and compresses it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// A checksum of its first record.
    pub(super) key: u32,
    /// Of all that has been read, which may end in a part of a record.
    pub(super) digest: Digest,
    /// The records that end within this many bytes have been handed on.
    pub(super) done: u64,
    /// Where it was last read.
    pub(super) path: String,
    pub(super) file: FileId,
    /// The files that hold nothing more of it.
    pub(super) finished: Vec<Version>,
    /// When it was last seen, in days from the epoch.
    pub(super) day: i64,
}

/// Positions that have changed, after their numbers.
pub(crate) type Changes = Vec<(usize, Position)>;

impl Positions {
    pub fn apply(&mut self, changes: Changes) {
        for (number, position) in changes {
            self.revision += 1;
            match self.logs.get_mut(number) {
                Some(known) => *known = position,
                None => self.logs.push(position),
            }
        }
    }
}

/// The reader's own positions, which run ahead of those that may be saved.
#[derive(Default)]
pub(super) struct Ledger {
    pub positions: Positions,
    by_key: HashMap<u32, Vec<usize>>,
    by_version: HashMap<Version, usize>,
    changed: BTreeSet<usize>,
}

impl Ledger {
    pub fn new(mut positions: Positions) -> Self {
        let logs = std::mem::take(&mut positions.logs);
        let newest = logs.iter().map(|log| log.day).max().unwrap_or(0);
        let mut ledger = Self { positions, ..Self::default() };
        for log in logs.into_iter().filter(|log| newest.saturating_sub(log.day) <= KEPT_DAYS) {
            ledger.add(log);
        }
        ledger.changed.clear();
        ledger
    }

    pub fn add(&mut self, position: Position) -> usize {
        let number = self.positions.logs.len();
        self.by_key.entry(position.key).or_default().push(number);
        self.by_version.extend(position.finished.iter().map(|version| (*version, number)));
        self.positions.logs.push(position);
        self.changed.insert(number);
        number
    }

    pub fn get(&self, number: usize) -> &Position {
        &self.positions.logs[number]
    }

    pub fn edit(&mut self, number: usize) -> &mut Position {
        self.changed.insert(number);
        let position = &mut self.positions.logs[number];
        position.day = today();
        position
    }

    pub fn with_key(&self, key: u32) -> &[usize] {
        self.by_key.get(&key).map_or(&[], |numbers| numbers)
    }

    /// The files that were last read at this path.
    pub fn files_at(&self, path: &str) -> Vec<FileId> {
        self.positions.logs.iter().filter(|log| log.path == path).map(|log| log.file).collect()
    }

    /// Notes that a file holds nothing that has not been handed on.
    pub fn finish(&mut self, number: usize, version: Version) {
        let finished = &mut self.edit(number).finished;
        let former: Vec<_> = finished.extract_if(.., |known| known.id == version.id).collect();
        finished.push(version);
        former.iter().for_each(|version| _ = self.by_version.remove(version));
        self.by_version.insert(version, number);
    }

    /// Asking also keeps its log from being forgotten.
    pub fn is_finished(&mut self, version: &Version) -> bool {
        let Some(&number) = self.by_version.get(version) else { return false };
        if self.get(number).day != today() {
            self.edit(number);
        }
        true
    }

    pub fn take_changes(&mut self) -> Changes {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed.map(|number| (number, self.get(number).clone())).collect()
    }
}

/// A path as it is saved, which does not depend on where a run starts.
pub(super) fn saved_path(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

fn today() -> i64 {
    Timestamp::now().as_second() / 86_400
}
