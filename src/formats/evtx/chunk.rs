//! One chunk of an event log. Its records share its names and templates, so they are turned into
//! JSON together.

use std::hash::Hasher;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use evtx::{EvtxChunkData, EvtxChunkHeader, ParserSettings};
use siphasher::sip::SipHasher13;

pub(super) const MAGIC: &[u8] = b"ElfChnk\0";

const HEADER_BYTES: usize = 512;

/// The header's hash tables. Each bucket starts a chain, whose items begin with the next's offset.
const NAME_TABLE: Range<usize> = 128..384;
const TEMPLATE_TABLE: Range<usize> = 384..512;

/// A record is this, its size, its number, its time, its binary XML, and its size again.
const RECORD_MAGIC: &[u8] = b"**\0\0";
const RECORD_HEADER_BYTES: usize = 24;

/// A part of a chunk's records.
pub(super) enum Piece {
    Record(Range<usize>),
    /// What starts here, up to the next record, is none.
    Damage(usize),
}

/// Finds the records, unless the chunk's header is damaged.
pub(super) fn pieces(chunk: &[u8]) -> Option<Vec<Piece>> {
    let header = EvtxChunkHeader::from_bytes(chunk).ok()?;
    // What lies beyond is left over from before the chunk was reused.
    let end = header.free_space_offset as usize;
    if !(HEADER_BYTES..=Chunk::BYTES).contains(&end) {
        return None;
    }
    let used = &chunk[..end.min(chunk.len())];
    let mut pieces = Vec::new();
    let mut at = HEADER_BYTES;
    while at < end {
        if let Some(record) = record_at(used, at) {
            at = record.end;
            let is_last = number(used, record.start) == Some(header.last_event_record_id);
            pieces.push(Piece::Record(record));
            if is_last {
                break;
            }
        } else {
            pieces.push(Piece::Damage(at));
            let mut starts = memchr::memmem::find_iter(&used[at..], RECORD_MAGIC).map(|it| at + it);
            at = starts.find(|start| record_at(used, *start).is_some()).unwrap_or(end);
        }
    }
    Some(pieces)
}

fn record_at(chunk: &[u8], start: usize) -> Option<Range<usize>> {
    let size = offset_at(chunk, start + RECORD_MAGIC.len())?;
    let is_sound = chunk[start..].starts_with(RECORD_MAGIC)
        && size >= RECORD_HEADER_BYTES + 4
        && offset_at(chunk, start + size - 4) == Some(size);
    is_sound.then_some(start..start + size)
}

fn number(chunk: &[u8], record: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*chunk.get(record + 8..)?.first_chunk()?))
}

fn offset_at(chunk: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*chunk.get(at..)?.first_chunk()?) as usize)
}

/// A chunk in a batch.
pub(in crate::formats) struct Chunk {
    /// Where it lies in the batch's text.
    pub range: Range<usize>,
    /// Where it starts in the input.
    pub offset: u64,
    pub has_checksums: bool,
}

impl Chunk {
    pub const BYTES: usize = 64 << 10;

    /// Gives `take` the start in `text` and the JSON of each record that can be read.
    pub fn convert(&self, text: &[u8], mut take: impl FnMut(usize, &[u8])) {
        let Some(mut data) = self.data(text) else { return };
        // The parser would trust a damaged size, and jump over sound records.
        for piece in pieces(&data.data).unwrap_or_default() {
            if let Piece::Damage(at) = piece {
                data.data[at] = 0;
            }
        }
        let settings = Arc::new(ParserSettings::new().indent(false));
        // One broken link among the names would lose every record. They are found without these too.
        if data.parse(Arc::clone(&settings)).is_err() {
            data.data[NAME_TABLE].fill(0);
            data.header = EvtxChunkHeader::from_bytes(&data.data).expect("it was read before");
        }
        let convert = || {
            let Ok(mut chunk) = data.parse(settings) else { return };
            for record in chunk.iter().flatten() {
                let start = self.range.start + record.binxml_offset as usize - RECORD_HEADER_BYTES;
                record.into_json_bytes().iter().for_each(|json| take(start, &json.data));
            }
        };
        // A bug in the parser loses the rest of this chunk, and not the run.
        _ = panic::catch_unwind(AssertUnwindSafe(convert));
    }

    /// The message for the record at `start` in the batch's text.
    pub fn damage(&self, start: usize) -> String {
        format!("the record at byte {} is damaged", self.offset + (start - self.range.start) as u64)
    }

    /// What is wrong, if the chunk has changed since Windows wrote it.
    pub fn verify(&self, text: &[u8]) -> Result<(), String> {
        if !self.has_checksums || self.data(text).is_some_and(|data| data.validate_checksum()) {
            return Ok(());
        }
        Err(format!(
            "the chunk at byte {} fails its checksum, so one of its events may have been changed",
            self.offset
        ))
    }

    /// For each record: its end in `text`, and a hash of the chunk up to there, which stays the same
    /// when Windows adds records.
    pub fn fingerprints(&self, text: &[u8]) -> Vec<(usize, u64)> {
        let mut bytes = text[self.range.clone()].to_vec();
        let pieces = pieces(&bytes).unwrap_or_default();
        unlink(&mut bytes);
        let mut hasher = SipHasher13::new();
        hasher.write(&self.offset.to_le_bytes());
        let fingerprints = pieces.into_iter().filter_map(|piece| {
            let Piece::Record(record) = piece else { return None };
            let end = self.range.start + record.end;
            hasher.write(&bytes[record]);
            Some((end, hasher.finish()))
        });
        fingerprints.collect()
    }

    /// A chunk that is cut short is padded, so that its whole records can be read.
    fn data(&self, text: &[u8]) -> Option<EvtxChunkData> {
        let mut bytes = text[self.range.clone()].to_vec();
        bytes.resize(Self::BYTES, 0);
        EvtxChunkData::new(bytes, false).ok()
    }
}

/// Clears the links between names and between templates, which later records write into earlier ones.
fn unlink(chunk: &mut [u8]) {
    let buckets = (NAME_TABLE.start..TEMPLATE_TABLE.end).step_by(4);
    let mut links: Vec<usize> = buckets.collect();
    while let Some(link) = links.pop() {
        if let Some(next @ 1..) = offset_at(chunk, link) {
            chunk[link..link + 4].fill(0);
            links.push(next);
        }
    }
}
