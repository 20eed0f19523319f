//! The records of a Windows event log, which are converted a whole chunk at a time.

use super::{Batch, Entry, State};
use crate::formats::buffer::Cut;
use crate::formats::evtx::Chunk;
use crate::formats::tail::KnownChunks;

impl Batch {
    pub(in crate::formats) fn push_in_chunk(&mut self, cut: Cut) {
        self.push(cut, State::InChunk);
    }

    /// Adds the chunk that holds the records which were pushed last.
    pub(in crate::formats) fn push_chunk(&mut self, chunk: Chunk) {
        self.chunks.push(chunk);
    }

    /// Drops the records that were in their chunks when those were last read, and counts them.
    pub(in crate::formats) fn drop_known_chunks(&mut self, known: &mut KnownChunks) -> u64 {
        let before = self.entries.len();
        for chunk in &self.chunks {
            let fingerprints = chunk.fingerprints(&self.text);
            if let Some((end, _)) = fingerprints.iter().rfind(|(_, it)| known.contains(*it)) {
                self.entries.retain(|it| !(chunk.range.start..*end).contains(&it.cut.range.start));
            }
            fingerprints.last().into_iter().for_each(|(_, whole)| known.add(*whole));
        }
        (before - self.entries.len()) as u64
    }

    pub(super) fn convert_chunk(&mut self, chunk: &Chunk) {
        let [first, end] = [chunk.range.start + 1, chunk.range.end]
            .map(|at| self.entries.partition_point(|it| it.cut.range.start < at));
        let entries = &mut self.entries[first..end.max(first)];
        let Some(last) = entries.last().map(|it| (it.cut.range.end, it.cut.line)) else { return };
        chunk.convert(&self.text, |start, json| {
            let found = entries.binary_search_by_key(&start, |it| it.cut.range.start);
            if let Ok(position) = found {
                let from = self.converted.len();
                self.converted.extend_from_slice(json);
                entries[position].state = State::Converted(from..self.converted.len());
            }
        });
        let mut is_sound = chunk.range.len() == Chunk::BYTES;
        for Entry { cut, state } in entries {
            if let State::InChunk = state {
                *state = State::Rejected(chunk.damage(cut.range.start));
            }
            if let State::Rejected(_) = state {
                is_sound = false;
                cut.range.end = cut.range.start;
            }
        }
        if is_sound && let Err(why) = chunk.verify(&self.text) {
            let cut = Cut::binary(last.0..last.0, last.1);
            self.entries.insert(end, Entry { cut, state: State::Rejected(why) });
        }
    }
}
