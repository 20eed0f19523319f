//! Putting observations in time order, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{Observation, Observations};

/// More than this goes to a temporary file, as one sorted run.
const RUN_BYTES: usize = 8 << 20;

/// How many observations are handed on at a time.
const CHUNK: usize = 1024;

/// Each observation follows its length. This bit of that tells whether a tag follows the observation.
const HAS_TAG: u32 = 1 << 31;

#[derive(Debug, thiserror::Error)]
#[error("{0}; the trackers sort their events there, so set TMPDIR to a folder with room")]
pub(crate) struct SpillError(#[from] io::Error);

impl SpillError {
    /// What could not be written.
    pub fn place() -> String {
        format!("a temporary file in {}", std::env::temp_dir().display())
    }
}

/// Those with the same time keep their order. Each carries a tag of the caller's.
pub(crate) struct Sorter {
    limit: usize,
    records: Vec<u8>,
    /// The time of each record, and where it starts.
    index: Vec<(i64, usize)>,
    /// It has no name, so it is gone however the process ends.
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self {
            limit: RUN_BYTES,
            // Growing would copy it, and touch twice the memory.
            records: Vec::with_capacity(RUN_BYTES + RUN_BYTES / 8),
            index: Vec::new(),
            file: None,
            runs: Vec::new(),
        }
    }
}

impl Sorter {
    #[inline]
    pub fn push(&mut self, observation: Observation<'_>, tag: u64) -> Result<(), SpillError> {
        self.index.push((observation.time, self.records.len()));
        let header = observation.bytes.len() as u32 | if tag == 0 { 0 } else { HAS_TAG };
        self.records.extend_from_slice(&header.to_le_bytes());
        self.records.extend_from_slice(observation.bytes);
        if tag != 0 {
            self.records.extend_from_slice(&tag.to_le_bytes());
        }
        if self.records.len() >= self.limit {
            self.spill()?;
        }
        Ok(())
    }

    /// Gives them all in order, some at a time with their tags, for as long as `each` holds.
    pub fn drain(
        mut self,
        mut each: impl FnMut(&Observations, &[u64]) -> bool,
    ) -> Result<(), SpillError> {
        if self.file.is_some() {
            self.spill()?;
        }
        let mut chunk = Observations::default();
        let mut tags = Vec::new();
        let mut give = |record: &[u8]| {
            let (tag, observation) = read(record)?;
            chunk.push(observation);
            tags.push(tag);
            let goes_on = chunk.len() < CHUNK || each(&chunk, &tags);
            if chunk.len() == CHUNK {
                chunk.clear();
                tags.clear();
            }
            Ok(goes_on)
        };
        let is_whole = match &self.file {
            Some(file) => {
                (self.records, self.index) = Default::default();
                merge(file, &self.runs, self.limit, give)?
            }
            None => {
                self.index.sort_unstable();
                let mut given = self.index.iter().map(|(_, start)| give(&self.records[*start..]));
                given.find(|goes_on| !matches!(goes_on, Ok(true))).unwrap_or(Ok(true))?
            }
        };
        if is_whole {
            each(&chunk, &tags);
        }
        Ok(())
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut out = BufWriter::with_capacity(256 << 10, self.file.insert(file));
        if self.index.is_sorted() {
            out.write_all(&self.records)?;
        } else {
            self.index.sort_unstable();
            for record in self.index.iter().map(|(_, start)| &self.records[*start..]) {
                out.write_all(&record[..length(record).expect("the record is whole")])?;
            }
        }
        self.index.clear();
        out.flush()?;
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.records.len() as u64);
        self.records.clear();
        Ok(())
    }
}

/// The length of the record that `bytes` start with, if they hold all of it.
#[inline]
fn length(bytes: &[u8]) -> Option<usize> {
    let header = u32::from_le_bytes(*bytes.first_chunk()?);
    let length = 4 + (header & !HAS_TAG) as usize + if header & HAS_TAG == 0 { 0 } else { 8 };
    (length <= bytes.len()).then_some(length)
}

#[inline]
fn read(bytes: &[u8]) -> io::Result<(u64, Observation<'_>)> {
    let parsed = bytes.split_first_chunk().and_then(|(header, rest)| {
        let header = u32::from_le_bytes(*header);
        let (observation, rest) = rest.split_at_checked((header & !HAS_TAG) as usize)?;
        let tag = if header & HAS_TAG == 0 { 0 } else { u64::from_le_bytes(*rest.first_chunk()?) };
        Some((tag, Observation::parse(observation).ok()?))
    });
    parsed.ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// Tells whether `give` wanted all the records. The buffers of the runs share `memory`.
fn merge(
    file: &File,
    runs: &[Range<u64>],
    memory: usize,
    mut give: impl FnMut(&[u8]) -> io::Result<bool>,
) -> io::Result<bool> {
    let step = (memory / runs.len()).clamp(4 << 10, 256 << 10);
    let reader = |run: &Range<u64>| RunReader { unread: run.clone(), buffer: Vec::new(), at: 0 };
    let mut readers: Vec<_> = runs.iter().map(reader).collect();
    let mut heads = BinaryHeap::new();
    for (run, reader) in readers.iter_mut().enumerate() {
        heads.extend(reader.next_time(file, step)?.map(|time| Reverse((time, run))));
    }
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((_, run)) = *head;
        let reader = &mut readers[run];
        let record = &reader.buffer[reader.at..];
        if !give(record)? {
            return Ok(false);
        }
        reader.at += length(record).expect("its time has been read");
        match reader.next_time(file, step)? {
            Some(time) => *head = Reverse((time, run)),
            None => drop(PeekMut::pop(head)),
        }
    }
    Ok(true)
}

struct RunReader {
    unread: Range<u64>,
    buffer: Vec<u8>,
    /// Where the next record starts.
    at: usize,
}

impl RunReader {
    /// Reads on until the next record is whole.
    #[inline]
    fn next_time(&mut self, file: &File, step: usize) -> io::Result<Option<i64>> {
        while length(&self.buffer[self.at..]).is_none() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            self.buffer.drain(..std::mem::take(&mut self.at));
            let kept = self.buffer.len();
            let count = (self.unread.end - self.unread.start).min(step as u64);
            self.buffer.resize(kept + count as usize, 0);
            file.read_exact_at(&mut self.buffer[kept..], self.unread.start)?;
            self.unread.start += count;
        }
        Ok(Observation::time_of(&self.buffer[self.at + 4..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::track::VERSION;

    #[test]
    fn it_sorts_stably_with_any_number_of_runs() {
        let mut random = fastrand::Rng::with_seed(1);
        for limit in [1, 5000, 100_000, RUN_BYTES] {
            let mut sorter = Sorter { limit, ..Sorter::default() };
            let mut expected = Vec::new();
            for tag in 0..3000 {
                let time = random.i64(-50..50);
                let key = vec![7; if tag % 500 == 0 { 9000 } else { 9 }];
                let lengths = (key.len() as u64).to_le_bytes();
                let bytes = [&[VERSION][..], &time.to_le_bytes(), &[0], &lengths, &key].concat();
                sorter.push(Observation::parse(&bytes).unwrap(), tag).unwrap();
                expected.push((time, tag));
            }
            expected.sort_unstable();
            let mut found = Vec::new();
            let collect = |chunk: &Observations, tags: &[u64]| {
                found.extend(chunk.iter().map(|it| it.time).zip(tags.iter().copied()));
                true
            };
            sorter.drain(collect).unwrap();
            assert!(found == expected, "{limit}");
        }
    }
}
