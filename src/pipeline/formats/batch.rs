//! A run of whole records from one input.

use std::fmt;
use std::sync::Arc;

use super::window::Cut;
use crate::NotAnEvent;

/// Whole records from one input. Its buffers are reused each time that it is filled.
#[derive(Default)]
pub struct Batch {
    pub(super) name: Arc<str>,
    pub(super) text: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    cut: Cut,
    fault: Option<String>,
}

/// One record of an input.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where it starts.
    pub origin: Origin<'a>,
    /// The event as JSON on one line, not yet validated; or why the record holds none.
    pub event: Result<&'a [u8], Rejection<'a>>,
}

/// A place in an input, shown as `file:line`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin<'a> {
    /// The input's name.
    pub file: &'a str,
    /// The line, counted from 1.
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
        self.entries.iter().map(|entry| {
            let raw = &self.text[entry.cut.range.clone()];
            let event = match &entry.fault {
                None => Ok(raw),
                Some(message) => Err(Rejection { message, raw }),
            };
            Record { origin: Origin { file: &self.name, line: entry.cut.line }, event }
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

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    #[inline]
    pub(super) fn push(&mut self, cut: Cut) {
        let fault = cut.is_too_large.then(|| NotAnEvent::TooLarge.to_string());
        self.entries.push(Entry { cut, fault });
    }
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
