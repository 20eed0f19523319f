//! How far each log has been read.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{self, Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::file::{FileId, Version};

/// A log that no run has come across for so many days is forgotten.
const KEPT_DAYS: i64 = 90;

/// So many chunks of Windows event logs are remembered, which is 64 GiB of them.
const KEPT_CHUNKS: usize = 1 << 20;

/// What a run saves for the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Positions {
    logs: Vec<Position>,
    /// The fingerprints of the chunks that have been delivered, oldest first.
    chunks: VecDeque<u64>,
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
    /// The records that end within this many bytes have been delivered.
    pub(super) done: u64,
    /// Where it was last read.
    pub(super) path: String,
    pub(super) file: FileId,
    /// The files that hold nothing more of it.
    pub(super) finished: Vec<Version>,
    /// When it was last seen, in days from the epoch.
    pub(super) day: i64,
}

/// How positions have moved.
#[derive(Default)]
pub(crate) struct Changes {
    /// Each after its number.
    logs: Vec<(usize, Position)>,
    chunks: Vec<u64>,
}

impl Positions {
    pub fn apply(&mut self, changes: Changes) {
        self.revision += changes.chunks.len() as u64;
        self.chunks.extend(changes.chunks);
        self.chunks.drain(..self.chunks.len().saturating_sub(KEPT_CHUNKS));
        for (number, position) in changes.logs {
            self.revision += 1;
            match self.logs.get_mut(number) {
                Some(known) => *known = position,
                None => self.logs.push(position),
            }
        }
    }
}

/// The chunks of Windows event logs that have been delivered, by their fingerprints.
#[derive(Default)]
pub(in crate::formats) struct KnownChunks {
    all: HashSet<u64>,
    new: Vec<u64>,
}

impl KnownChunks {
    pub fn contains(&self, fingerprint: u64) -> bool {
        self.all.contains(&fingerprint)
    }

    pub fn add(&mut self, fingerprint: u64) {
        self.new.extend(self.all.insert(fingerprint).then_some(fingerprint));
    }
}

/// The reader's own positions, which run ahead of those that may be saved.
#[derive(Default)]
pub(super) struct PositionIndex {
    pub positions: Positions,
    by_key: HashMap<u32, Vec<usize>>,
    by_version: HashMap<Version, usize>,
    changed: BTreeSet<usize>,
    pub chunks: KnownChunks,
}

impl PositionIndex {
    pub fn new(mut positions: Positions) -> Self {
        let logs = std::mem::take(&mut positions.logs);
        let newest = logs.iter().map(|log| log.day).max().unwrap_or(0);
        let chunks =
            KnownChunks { all: positions.chunks.iter().copied().collect(), new: Vec::new() };
        let mut index = Self { positions, chunks, ..Self::default() };
        for log in logs.into_iter().filter(|log| newest.saturating_sub(log.day) <= KEPT_DAYS) {
            index.add(log);
        }
        index.changed.clear();
        index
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

    /// Notes that a file holds nothing that has not been delivered.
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

    /// The position of a log of chunks. It holds only the versions that are finished.
    pub fn of_chunks(&mut self, path: &str) -> usize {
        let key = crc32fast::hash(path.as_bytes());
        let known = self.with_key(key).iter().copied().find(|it| self.get(*it).path == path);
        known.unwrap_or_else(|| {
            self.add(Position { key, path: path.to_owned(), ..Position::default() })
        })
    }

    pub fn take_changes(&mut self) -> Changes {
        let changed = std::mem::take(&mut self.changed).into_iter();
        let logs = changed.map(|number| (number, self.get(number).clone())).collect();
        Changes { logs, chunks: std::mem::take(&mut self.chunks.new) }
    }
}

/// A path as it is saved, which does not depend on where a run starts.
pub(super) fn saved_path(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

fn today() -> i64 {
    Timestamp::now().as_second() / 86_400
}
