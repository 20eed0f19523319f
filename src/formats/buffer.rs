//! The part of an input that has been read and not yet cut into records.

use std::io;
use std::mem;
use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Clock;
use super::source::{Arrival, Source};
use super::tail::Digest;
use crate::event::MAX_EVENT_BYTES;

/// How much is read at once: little enough that a batch and its output stay in a core's cache.
const READ_BYTES: usize = 128 << 10;

/// How much is kept of a record that is too large.
const KEPT_BYTES: usize = 64_000;

/// Where a record lies in the buffer.
pub(super) struct Cut {
    pub range: Range<usize>,
    pub line: u64,
    /// If so, `range` holds only its start.
    pub is_too_large: bool,
    /// Whether it is a line that a stop or a failure of the input cut short.
    pub is_unfinished: bool,
}

impl Cut {
    /// A record of an input that has no lines, by its number.
    pub fn binary(range: Range<usize>, number: u64) -> Self {
        Self { range, line: number, is_too_large: false, is_unfinished: false }
    }
}

pub(super) struct ReadBuffer {
    source: Source,
    /// Initialised throughout, so that reading into it again needs no zeroing.
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The line on which the unread text starts.
    line: u64,
    /// The newlines in what was dropped from the current record, if anything was.
    dropped_lines: Option<u64>,
    ends_lines_with_returns: bool,
    /// Of all that has been read, if anyone will ask.
    pub digest: Option<Digest>,
    /// The zone of the times that name none.
    pub zone: TimeZone,
    /// When the file last changed, unless its text is being written now.
    modified: Option<Timestamp>,
    /// Whether nothing more will be read.
    pub has_ended: bool,
    /// Whether a stop or a failure ended the input, perhaps in the middle of a line.
    pub is_cut_off: bool,
    /// What ended the input early. It is reported after the records that came before it.
    pub failure: Option<io::Error>,
}

impl ReadBuffer {
    pub fn new(source: Source, zone: TimeZone, modified: Option<Timestamp>) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            unread: 0..0,
            line: 1,
            dropped_lines: None,
            ends_lines_with_returns: false,
            digest: None,
            zone,
            modified,
            has_ended: false,
            is_cut_off: false,
            failure: None,
        }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Reads once, which may move the unread text and so voids every [`Cut`]. Returns false if
    /// there is nothing new to cut.
    pub fn read_more(&mut self) -> bool {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let room = self.unread.end..self.unread.end + READ_BYTES;
        if self.buffer.len() < room.end {
            self.buffer.resize(room.end, 0);
        }
        let (held, free) = self.buffer[..room.end].split_at_mut(room.start);
        match self.source.read(held, free) {
            Ok(Arrival::Bytes(count)) => {
                self.digest.iter_mut().for_each(|digest| digest.add(&free[..count]));
                self.unread.end += count;
            }
            Ok(Arrival::NothingYet) => {
                self.modified = None;
                return false;
            }
            Ok(Arrival::End) => self.has_ended = true,
            Ok(Arrival::Cutoff) => self.is_cut_off = true,
            Ok(Arrival::Truncation) => {
                (self.has_ended, self.is_cut_off) = (true, true);
                return false;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => (self.is_cut_off, self.failure) = (true, Some(error)),
        }
        self.has_ended |= self.is_cut_off;
        if self.ends_lines_with_returns {
            self.replace_returns(room.start);
        }
        true
    }

    /// How far into the input a [`Cut`]'s range is counted from. It needs a digest.
    pub fn offset(&self) -> u64 {
        self.digest.as_ref().map_or(0, |digest| digest.length - self.unread.end as u64)
    }

    pub fn clock(&self) -> Clock {
        Clock::new(self.zone.clone(), self.modified.unwrap_or_else(Timestamp::now))
    }

    /// Passes over the NUL bytes that a crash or a truncation has left, however many they are. One
    /// alone may be a half of UTF-16.
    pub fn skip_hole(&mut self) -> bool {
        let length = self.unread().iter().take_while(|&&byte| byte == 0).count();
        self.unread.start += if length > 1 { length } else { 0 };
        length > 1
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.source, Source::Stream(_))
    }

    /// Reads every carriage return as a newline, as spreadsheets on the Mac meant it.
    pub fn end_lines_with_returns(&mut self) {
        self.ends_lines_with_returns = true;
        self.replace_returns(self.unread.start);
    }

    fn replace_returns(&mut self, start: usize) {
        for byte in &mut self.buffer[start..self.unread.end] {
            *byte = if *byte == b'\r' { b'\n' } else { *byte };
        }
    }

    /// Passes over text that belongs to no record.
    pub fn skip(&mut self, length: usize) {
        self.line += self.unread()[..length].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.unread.start += length;
    }

    /// Swaps buffers with a batch, and takes the unread text along.
    pub fn swap_buffer(&mut self, other: &mut Vec<u8>) {
        let length = self.unread.len();
        // One huge event must not keep its memory for good.
        if other.len() < length || other.len() > length + 8 * READ_BYTES {
            *other = vec![0; length];
        }
        other[..length].copy_from_slice(self.unread());
        mem::swap(&mut self.buffer, other);
        self.unread = 0..length;
    }

    /// Takes `length` bytes that hold `newlines` line ends.
    #[inline]
    pub fn cut(&mut self, length: usize, newlines: u64) -> Cut {
        let start = self.unread.start;
        let line = self.line;
        let dropped_lines = self.dropped_lines.take();
        self.unread.start += length;
        self.line += newlines + dropped_lines.unwrap_or(0);
        let record = self.buffer[start..start + length].trim_ascii_end();
        let is_too_large = dropped_lines.is_some() || record.len() > MAX_EVENT_BYTES;
        let kept = if is_too_large { length.min(KEPT_BYTES) } else { length };
        Cut { range: start..start + kept, line, is_too_large, is_unfinished: false }
    }

    /// Bounds memory: once the `scanned` bytes of a record are too many, drops all but their start.
    /// Returns how many are left.
    pub fn drop_oversized(&mut self, scanned: usize) -> usize {
        // The extra byte may be the first half of a line end.
        if scanned <= MAX_EVENT_BYTES + 1 {
            return scanned;
        }
        let dropped = self.unread.start + KEPT_BYTES..self.unread.start + scanned;
        *self.dropped_lines.get_or_insert(0) += count_lines(&self.buffer[dropped.clone()]);
        self.buffer.copy_within(dropped.end..self.unread.end, dropped.start);
        self.unread.end -= dropped.len();
        KEPT_BYTES
    }

    /// Whether the middle of the current record has been dropped.
    pub fn has_dropped(&self) -> bool {
        self.dropped_lines.is_some()
    }

    pub fn text(&self, cut: &Cut) -> &[u8] {
        &self.buffer[cut.range.clone()]
    }
}

pub(super) fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
