//! A run of whole records from one input.

mod chunks;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::buffer::Cut;
use super::evtx::Chunk;
use super::json::salvage;
use crate::event::NotAnEvent;

/// One huge event must not keep its memory for good.
const KEPT_CAPACITY: usize = 2 << 20;

/// Whole records from one input. Its buffers are reused each time that it is filled.
#[derive(Default)]
pub struct Batch {
    pub(super) name: Arc<str>,
    pub(super) text: Vec<u8>,
    /// Where `text` starts in the input, if positions are kept.
    pub(super) offset: u64,
    entries: Vec<Entry>,
    converters: Vec<Arc<dyn Convert>>,
    /// Those whose records are yet to be converted.
    chunks: Vec<Chunk>,
    converted: Vec<u8>,
}

/// Turns a record into one line of JSON.
pub(super) trait Convert: Send + Sync {
    /// Appends the JSON, or says why the record is rejected.
    fn convert(&self, record: &[u8], out: &mut Vec<u8>) -> Result<(), String>;
}

struct Entry {
    cut: Cut,
    state: State,
}

enum State {
    AlreadyJson,
    /// Waits for the converter at this position.
    Waiting(usize),
    /// Waits for its chunk to be converted.
    InChunk,
    Converted(Range<usize>),
    Rejected(String),
}

/// One record of an input.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where it starts.
    pub origin: Origin<'a>,
    /// The event as JSON on one line, not yet validated; or why the record holds none.
    pub event: Result<&'a [u8], Rejection<'a>>,
    /// The event again, if it is known to be UTF-8.
    pub(crate) text: Option<&'a str>,
}

/// A place in an input, shown as `file:line`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin<'a> {
    /// The input's name.
    pub file: &'a str,
    /// The line, counted from 1. In a Windows event log, the record.
    pub line: u64,
}

/// A record that is not an event.
#[derive(Clone, Copy, Debug)]
pub struct Rejection<'a> {
    /// What is wrong with it.
    pub message: &'a str,
    /// Its text, or the first 64 KB if it is too large.
    pub raw: &'a [u8],
}

impl Batch {
    /// The records, in order. The first call after a fill turns other formats into JSON, so make it
    /// outside any lock that guards the input.
    pub fn records(&mut self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.convert();
        let ends = self.entries.first().zip(self.entries.last());
        let span = ends.map_or(0..0, |(first, last)| first.cut.range.start..last.cut.range.end);
        // One check of all the text is quicker than one for each line. Gain: 3%.
        let [text, converted] = [&self.text[span.clone()], &self.converted[..]]
            .map(|bytes| simdutf8::basic::from_utf8(bytes).unwrap_or_default());
        let batch = &*self;
        batch.entries.iter().map(move |Entry { cut, state }| {
            let raw = &batch.text[cut.range.clone()];
            let (event, text) = match state {
                State::AlreadyJson | State::Waiting(_) | State::InChunk => {
                    (Ok(raw), text.get(cut.range.start - span.start..cut.range.end - span.start))
                }
                State::Converted(range) => {
                    (Ok(&batch.converted[range.clone()]), converted.get(range.clone()))
                }
                State::Rejected(message) => (Err(Rejection { message, raw }), None),
            };
            Record { origin: Origin { file: &batch.name, line: cut.line }, event, text }
        })
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Drops the records that end within so many bytes of the input, and counts them. One that was
    /// cut short then and has since been completed ends later, and so stays.
    pub(super) fn drop_through(&mut self, length: u64) -> u64 {
        let count =
            self.entries.partition_point(|it| self.offset + it.cut.range.end as u64 <= length);
        self.entries.drain(..count).count() as u64
    }

    /// Of the first record; of a message only the first line, since more may join it later.
    pub(super) fn first_checksum(&self) -> u32 {
        let record = self.entries.first().map_or(&[][..], |it| &self.text[it.cut.range.clone()]);
        let end = memchr::memchr2(b'\r', b'\n', record).filter(|_| !record.starts_with(b"{"));
        crc32fast::hash(&record[..end.unwrap_or(record.len())])
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.converters.clear();
        self.chunks.clear();
        self.converted.clear();
        self.converted.shrink_to(KEPT_CAPACITY);
    }

    #[inline]
    pub(super) fn push_json(&mut self, cut: Cut) {
        self.push(cut, State::AlreadyJson);
    }

    pub(super) fn push_rejected(&mut self, cut: Cut, why: impl ToString) {
        self.push(cut, State::Rejected(why.to_string()));
    }

    #[inline]
    pub(super) fn push_for(&mut self, cut: Cut, converter: &Arc<impl Convert + 'static>) {
        if cut.is_unfinished {
            return self.push_rejected(cut, "the input stops in the middle of this row");
        }
        let is_same = |last| std::ptr::addr_eq(Arc::as_ptr(last), Arc::as_ptr(converter));
        if !self.converters.last().is_some_and(is_same) {
            self.converters.push(converter.clone());
        }
        self.push(cut, State::Waiting(self.converters.len() - 1));
    }

    #[inline]
    fn push(&mut self, cut: Cut, mut state: State) {
        if cut.is_too_large {
            state = State::Rejected(NotAnEvent::TooLarge.to_string());
        }
        self.entries.push(Entry { cut, state });
    }

    fn convert(&mut self) {
        std::mem::take(&mut self.chunks).iter().for_each(|chunk| self.convert_chunk(chunk));
        for Entry { cut, state } in &mut self.entries {
            let State::Waiting(position) = *state else { continue };
            let record = &self.text[cut.range.clone()];
            let start = self.converted.len();
            *state = match self.converters[position].convert(record, &mut self.converted) {
                Ok(()) => State::Converted(start..self.converted.len()),
                Err(message) => State::Rejected(message),
            };
        }
    }
}

impl<'a> Record<'a> {
    /// The whole events on its line, for when it has turned out to be none itself.
    #[cold]
    pub(crate) fn salvage(self) -> Vec<Self> {
        let line = self.event.unwrap_or_else(|rejection| rejection.raw);
        let objects = salvage::objects(line).into_iter().filter(|it| !it.contains(&b'\n'));
        objects.map(|object| Self { event: Ok(object), text: None, ..self }).collect()
    }

    /// It, and what [`salvage`](Self::salvage) gives, for a caller that cannot wait for the verdict.
    pub(crate) fn with_salvage(self) -> impl Iterator<Item = Self> {
        let is_likely = self.event.ok().is_none_or(salvage::is_likely);
        [self].into_iter().chain(if is_likely { self.salvage() } else { Vec::new() })
    }
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
