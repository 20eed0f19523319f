//! Logs that are held in memory, to be run again and again by the shell or the workbench.

use std::sync::Arc;

use super::reader::Unread;
use crate::event::NotAnEvent;
use crate::formats::{Events, Origin, Record};

/// The limit on all of its events together.
pub(super) const MAX_MIB: usize = 1024;

/// The events of some logs, numbered from 0 in the order in which they were read. Cloning it is cheap.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Each after the number of its first event.
    chunks: Vec<(usize, Arc<Chunk>)>,
    bytes: usize,
}

/// Neighbouring events of one log.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    file: String,
    json: Vec<u8>,
    /// For each event, its line in the log and its end in `json`.
    ends: Vec<(u64, usize)>,
}

impl Chunk {
    fn get(&self, position: usize) -> Option<(Origin<'_>, &[u8])> {
        let &(line, end) = self.ends.get(position)?;
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before].1);
        Some((Origin { file: &self.file, line }, &self.json[start..end]))
    }

    pub fn events(&self) -> impl Iterator<Item = (Origin<'_>, &[u8])> {
        (0..).map_while(|position| self.get(position))
    }
}

impl Corpus {
    /// Adds the events of one batch that pass `validate`.
    pub(super) fn add(
        &mut self,
        records: &[Record<'_>],
        unread: &mut Unread,
        mut validate: impl FnMut(&[u8]) -> Result<(), NotAnEvent>,
    ) {
        let mut chunk = Chunk::default();
        chunk.file.extend(records.first().map(|record| record.origin.file));
        for Record { origin, event, .. } in records {
            match event.map(|json| validate(json).map(|()| json)) {
                Ok(Ok(json)) => {
                    chunk.json.extend_from_slice(json);
                    chunk.ends.push((origin.line, chunk.json.len()));
                }
                Ok(Err(reason)) => unread.reject(*origin, reason),
                Err(rejection) => unread.reject(*origin, rejection.message),
            }
        }
        chunk.json.shrink_to_fit();
        self.push(Arc::new(chunk));
    }

    /// The memory that the events take.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The same, less the events of one log.
    pub fn without(&self, file: &str) -> Self {
        let mut rest = Self::default();
        let kept = self.chunks.iter().filter(|(_, chunk)| chunk.file != file);
        kept.for_each(|(_, chunk)| rest.push(Arc::clone(chunk)));
        rest
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |(first, chunk)| first + chunk.ends.len())
    }

    /// Whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// The name of each log, and its number of events.
    pub fn logs(&self) -> impl Iterator<Item = (&str, usize)> {
        let logs = self.chunks.chunk_by(|(_, one), (_, next)| one.file == next.file);
        logs.map(|log| (&*log[0].1.file, log.iter().map(|(_, chunk)| chunk.ends.len()).sum()))
    }

    /// The place and the JSON of an event.
    pub fn get(&self, event: usize) -> Option<(Origin<'_>, &[u8])> {
        let after = self.chunks.partition_point(|(first, _)| *first <= event);
        let (first, chunk) = &self.chunks[after.checked_sub(1)?];
        chunk.get(event - first)
    }

    /// Up to about `count` events from all over the logs.
    pub fn sample(&self, count: usize) -> Events {
        let chosen = (0..self.len()).step_by(self.len() / count.max(1) + 1);
        let lines: Vec<_> = chosen.filter_map(|event| Some(self.get(event)?.1)).collect();
        Events::from_reader("sample", std::io::Cursor::new(lines.join(&b'\n')), None, None)
    }

    pub(super) fn chunks(&self) -> &[(usize, Arc<Chunk>)] {
        &self.chunks
    }

    fn push(&mut self, chunk: Arc<Chunk>) {
        if !chunk.ends.is_empty() {
            self.bytes += chunk.json.len() + size_of_val(&*chunk.ends);
            self.chunks.push((self.len(), chunk));
        }
    }
}
