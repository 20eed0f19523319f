//! Windows event logs: a header, and then chunks of 64 KiB that can each be read alone.
//!
//! Chunks are read in the order of the file and to its end, whatever the header counts. So a pipe or
//! an archive reads like a file, and so does a log that Windows had not closed.

mod chunk;

use std::ops::Range;

use evtx::{EvtxFileHeader, HeaderFlags};

use super::buffer::{Cut, ReadBuffer};
use super::{Batch, Cutter};
use crate::input::EVTX_MAGIC;
pub(super) use chunk::Chunk;
use chunk::Piece;

const HEADER_BYTES: usize = 4096;

/// Whether an input starts with the header, or has a chunk where a damaged header would end.
pub(super) fn is_event_log(start: &[u8]) -> bool {
    let has_chunk = |at| start.get(at..).is_some_and(|rest: &[u8]| rest.starts_with(chunk::MAGIC));
    start.starts_with(EVTX_MAGIC) || has_chunk(0) || has_chunk(HEADER_BYTES)
}

/// A record's origin is its number in the input, from 1.
#[derive(Default)]
pub(super) struct Evtx {
    /// How many bytes have been cut.
    offset: u64,
    /// How many records, sound or not.
    records: u64,
    /// How many more chunks the header promises.
    chunks_due: u16,
    /// Windows was still writing, so a checksum may be out of date.
    is_dirty: bool,
}

impl Cutter for Evtx {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while !buffer.unread().is_empty() {
            let unread = buffer.unread();
            // Files may have been joined end to end.
            let is_header = unread.starts_with(EVTX_MAGIC)
                || self.offset == 0 && !unread.starts_with(chunk::MAGIC);
            let length = if is_header { HEADER_BYTES } else { Chunk::BYTES };
            if unread.len() < length && !buffer.has_ended {
                return;
            }
            let block = buffer.cut(length.min(unread.len()), 0);
            if is_header {
                self.header(buffer.text(&block), block.range.start, batch);
            } else {
                self.chunk(buffer.text(&block), block.range.start, batch);
            }
            self.offset += block.range.len() as u64;
        }
        if buffer.has_ended {
            let end = buffer.cut(0, 0).range.end;
            self.end_file(end, batch);
        }
    }

    fn cuts_chunks(&self) -> bool {
        true
    }
}

impl Evtx {
    /// `start` is where `bytes` lie in the buffer.
    fn header(&mut self, bytes: &[u8], start: usize, batch: &mut Batch) {
        self.end_file(start, batch);
        match EvtxFileHeader::from_bytes(bytes) {
            Ok(header) if bytes.len() == HEADER_BYTES => {
                self.chunks_due = header.chunk_count;
                self.is_dirty = header.flags.contains(HeaderFlags::DIRTY);
            }
            _ => self.reject(start, "this is not the whole header of an .evtx file", batch),
        }
    }

    fn end_file(&mut self, end: usize, batch: &mut Batch) {
        let missing = std::mem::take(&mut self.chunks_due);
        if missing > 0 {
            let why = format!("the file is truncated: it lacks {missing} of its chunks");
            self.reject(end, why, batch);
        }
    }

    fn chunk(&mut self, bytes: &[u8], start: usize, batch: &mut Batch) {
        let is_due = self.chunks_due > 0;
        self.chunks_due = self.chunks_due.saturating_sub(1);
        let Some(pieces) = chunk::pieces(bytes) else {
            // Windows reserves room for chunks before it needs them.
            if is_due || bytes.iter().any(|byte| *byte != 0) {
                let why = format!("the chunk at byte {} is damaged", self.offset);
                self.reject(start, why, batch);
            }
            return;
        };
        for piece in pieces {
            match piece {
                Piece::Record(range) => {
                    let cut = self.next_record(start + range.start..start + range.end);
                    batch.push_in_chunk(cut);
                }
                Piece::Damage(at) => {
                    let how = if bytes.len() < Chunk::BYTES { "truncated" } else { "damaged" };
                    let why = format!("the record at byte {} is {how}", self.offset + at as u64);
                    self.reject(start + at.min(bytes.len()), why, batch);
                }
            }
        }
        batch.push_chunk(Chunk {
            range: start..start + bytes.len(),
            offset: self.offset,
            has_checksums: !self.is_dirty,
        });
    }

    /// Its bytes are left out, since they are no text.
    fn reject(&mut self, at: usize, why: impl ToString, batch: &mut Batch) {
        batch.push_rejected(self.next_record(at..at), why);
    }

    fn next_record(&mut self, range: Range<usize>) -> Cut {
        self.records += 1;
        Cut::binary(range, self.records)
    }
}
