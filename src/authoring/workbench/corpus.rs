//! Logs that are held in memory, to be run again after each edit.

use std::sync::Arc;

use super::{Cancel, Refusal};
use crate::authoring::reader::{EventReader, Unread};
use crate::formats::{Events, Origin, Record};

/// The limit on the JSON of all events together.
const MAX_MIB: usize = 1024;

const SAMPLES: &str = include_str!("../../../rules/samples/events.jsonl");

/// The events of some logs, numbered from 0 in the order in which they were read. Cloning it is cheap.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Each after the number of its first event.
    chunks: Vec<(usize, Arc<Chunk>)>,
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
    fn of(records: &[Record<'_>], unread: &mut Unread) -> Self {
        let mut chunk = Self::default();
        chunk.file.extend(records.first().map(|record| record.origin.file));
        for Record { origin, event, .. } in records {
            match event {
                Ok(json) => {
                    chunk.json.extend_from_slice(json);
                    chunk.ends.push((origin.line, chunk.json.len()));
                }
                Err(rejection) => unread.reject(*origin, rejection.message),
            }
        }
        chunk.json.shrink_to_fit();
        chunk
    }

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
    /// The sample events of the packaged sensors.
    pub fn samples() -> Self {
        let mut corpus = Self::default();
        let events = Events::from_reader("samples", SAMPLES.as_bytes(), None, None);
        corpus.read(events, &|| false).expect("the samples are small");
        corpus
    }

    /// Adds events, and tells what could not be read. It is an error if they pass the limit.
    pub fn read(&mut self, events: Events, cancel: Cancel<'_>) -> Result<Unread, Refusal> {
        let mut reader = EventReader::new(events);
        let mut bytes: usize = self.chunks.iter().map(|(_, chunk)| chunk.json.len()).sum();
        while reader.next_batch(|records, unread| {
            let chunk = Chunk::of(records, unread);
            bytes += chunk.json.len();
            self.push(Arc::new(chunk));
        }) {
            if bytes > MAX_MIB << 20 {
                let message = format!("the logs pass the limit of {MAX_MIB} MiB of events as JSON");
                let advice = "choose fewer of them; `alerts` and `backtest` take logs of any size";
                return Err(Refusal::Failed(format!("{message}; {advice}")));
            }
            if cancel() {
                return Err(Refusal::Cancelled);
            }
        }
        Ok(reader.unread)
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
            self.chunks.push((self.len(), chunk));
        }
    }
}
