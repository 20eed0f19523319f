//! JSON objects laid out in any way: pretty-printed, run together, in arrays or in wrappers.

mod record;
mod recovery;
pub(super) mod salvage;
mod wrappers;

use std::io;
use std::sync::Arc;

use super::buffer::{Cut, ReadBuffer, count_lines};
use super::lines::Lines;
use super::{BYTE_ORDER_MARK, Batch, Cutter};
use crate::event::NotAnEvent;
use record::{Compact, Extent};
use recovery::Recovery;
use wrappers::{MAX_START_BYTES, Miss, Unwrap, Wrapper};

/// How far ahead the layout is looked at to tell what starts here.
const LOOKAHEAD: usize = 256;

pub(super) struct Documents {
    state: State,
    /// Whether an object that fills a line switches to reading line by line.
    expects_lines: bool,
    open_arrays: usize,
    wrapper: Option<Wrapper>,
    /// Whether the events are in envelopes. The first of each list tells, so no other pays for it.
    has_envelopes: Option<bool>,
    /// The white space at the start of the current line, and whether that is all so far.
    indent: usize,
    at_line_start: bool,
    /// The indent of the last record's line, and whether it started that line.
    record_indent: usize,
    record_starts_line: bool,
    /// The first key of the last good record.
    opening: Option<Vec<u8>>,
    previous: Previous,
    compact: Arc<Compact>,
    unwrap: Arc<Unwrap>,
}

enum State {
    Between,
    Record(Extent),
    /// The rest of a wrapper, after its list.
    Trailer(Extent),
    Broken(Recovery),
    Lines(Lines),
}

/// What came last, white space aside.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    /// An object that starts in the first column and has no line end in it.
    LineRecord,
    BrokenRecord,
    Other,
}

impl Default for Documents {
    fn default() -> Self {
        Self {
            state: State::Between,
            expects_lines: false,
            open_arrays: 0,
            wrapper: None,
            has_envelopes: None,
            indent: 0,
            at_line_start: true,
            record_indent: usize::MAX,
            record_starts_line: true,
            opening: None,
            previous: Previous::Other,
            compact: Arc::new(Compact),
            unwrap: Arc::new(Unwrap),
        }
    }
}

impl Cutter for Documents {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while let Some(state) = self.advance(buffer, batch) {
            self.state = state;
        }
        // A broken record may have taken the closing bracket with it.
        if buffer.has_ended && self.open_arrays > 0 && self.previous != Previous::BrokenRecord {
            let truncated = || io::Error::other("the JSON is truncated: its array is never closed");
            buffer.failure.get_or_insert_with(truncated);
        }
    }
}

impl Documents {
    /// Also reads JSON lines, at their full speed from the first good one on.
    pub fn or_lines() -> Self {
        Self { expects_lines: true, ..Self::default() }
    }

    /// Finishes the current state and returns the next, or `None` if that takes more text.
    fn advance(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) -> Option<State> {
        match &mut self.state {
            State::Between => self.pass_to_record(buffer),
            State::Lines(lines) => loop {
                let length = lines.find(buffer)?;
                if length <= 3 && buffer.unread()[..length].trim_ascii_end() == b"{" {
                    return Some(State::Between);
                }
                match lines.take(buffer, length, 1) {
                    Some(cut) if self.has_envelopes == Some(true) => {
                        batch.push_for(cut, &self.unwrap)
                    }
                    Some(cut) => batch.push_json(cut),
                    None => {}
                }
            },
            State::Trailer(extent) => {
                match extent.length(buffer.unread()) {
                    Ok(Some(length)) => _ = take(buffer, length),
                    Ok(None) if !buffer.has_ended => {
                        extent.scanned = buffer.drop_oversized(extent.scanned);
                        return None;
                    }
                    // What is there is read as any other text.
                    _ => {}
                }
                Some(State::Between)
            }
            State::Record(extent) => {
                let why = match extent.length(buffer.unread()) {
                    Ok(Some(length)) if extent.is_too_deep => {
                        batch.push_rejected(take(buffer, length).0, NotAnEvent::TooDeep);
                        self.previous = Previous::Other;
                        return Some(State::Between);
                    }
                    Ok(Some(length)) => {
                        let is_spaced = extent.is_spaced;
                        self.accept(buffer, batch, length, is_spaced);
                        return Some(State::Between);
                    }
                    Ok(None) if !buffer.has_ended => {
                        extent.scanned = buffer.drop_oversized(extent.scanned);
                        return None;
                    }
                    _ if extent.is_too_deep => NotAnEvent::TooDeep,
                    Ok(None) => NotAnEvent::Truncated,
                    Err(why) => why,
                };
                // The next record may already have been taken for a part of this one.
                let resume = if buffer.has_dropped() { extent.scanned } else { 1 };
                let sound = &buffer.unread()[..extent.scanned];
                Some(self.recover(sound, why, resume))
            }
            State::Broken(recovery) => {
                let Some(length) = recovery.length(buffer.unread(), buffer.has_ended) else {
                    recovery.scanned = buffer.drop_oversized(recovery.scanned);
                    return None;
                };
                let length = buffer.unread()[..length].trim_ascii_end().len();
                batch.push_rejected(take(buffer, length).0, recovery.why);
                self.previous = Previous::BrokenRecord;
                Some(State::Between)
            }
        }
    }

    /// Passes over white space and the punctuation around records.
    fn pass_to_record(&mut self, buffer: &mut ReadBuffer) -> Option<State> {
        loop {
            if let Some(wrapper) =
                self.wrapper.take_if(|it| it.has_trailer && self.open_arrays == 0)
            {
                return Some(State::Trailer(Extent::after_list(wrapper.depth)));
            }
            let unread = buffer.unread();
            let ahead = &unread[..unread.len().min(LOOKAHEAD)];
            let may_wait = !buffer.has_ended && ahead.len() < LOOKAHEAD;
            let follows_line = self.expects_lines && self.previous == Previous::LineRecord;
            let length = match ahead {
                [] => return None,
                [b'\n', ..] => {
                    (self.indent, self.at_line_start) = (0, true);
                    if follows_line && self.open_arrays == 0 {
                        self.previous = Previous::Other;
                        return Some(State::Lines(Lines::default()));
                    }
                    1
                }
                // All that a broken record is trimmed of, so that none is empty.
                [space, ..] if space.is_ascii_whitespace() => {
                    self.indent += usize::from(self.at_line_start);
                    1
                }
                [0, ..] => 1,
                _ if ahead.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ if may_wait && BYTE_ORDER_MARK.starts_with(ahead) => return None,
                _ => {
                    // Lines with no commas between them are no array: its `[` was a broken line.
                    if follows_line && self.in_first_column() && ahead[0] == b'{' {
                        self.open_arrays = 0;
                    }
                    let length = self.punctuation(buffer, ahead, may_wait)?;
                    if length == 0 {
                        return Some(self.start_record(ahead));
                    }
                    self.at_line_start = false;
                    self.previous = Previous::Other;
                    length
                }
            };
            buffer.skip(length);
        }
    }

    /// The length of the punctuation that starts `ahead`, which is 0 if a record does.
    fn punctuation(&mut self, buffer: &ReadBuffer, ahead: &[u8], may_wait: bool) -> Option<usize> {
        let settle = |length: Option<usize>| length.or((!may_wait).then_some(0));
        let opener = match ahead[0] {
            b',' => return Some(1),
            b']' if self.open_arrays > 0 => {
                self.open_arrays -= 1;
                return Some(1);
            }
            b'}' if self.wrapper.is_some() && self.open_arrays == 0 => {
                self.wrapper = None;
                return Some(1);
            }
            b'[' if self.open_arrays > 0 => 1,
            b'[' => settle(array_opener(ahead))?,
            b'{' if self.open_arrays == 0 || self.in_first_column() => self.open_wrapper(buffer)?,
            _ => 0,
        };
        if opener > 0 {
            self.has_envelopes = None;
            self.open_arrays += 1;
            self.record_indent = usize::MAX;
            self.record_starts_line = false;
        }
        Some(opener)
    }

    /// The length of the wrapper's text that starts here, which is 0 if a record does.
    fn open_wrapper(&mut self, buffer: &ReadBuffer) -> Option<usize> {
        let text = &buffer.unread()[..buffer.unread().len().min(MAX_START_BYTES)];
        match Wrapper::at(text) {
            Ok(wrapper) => Some(self.wrapper.insert(wrapper).length),
            Err(Miss::Undecided) if !buffer.has_ended && text.len() < MAX_START_BYTES => None,
            Err(_) => Some(0),
        }
    }

    fn in_first_column(&self) -> bool {
        self.at_line_start && self.indent == 0
    }

    fn start_record(&mut self, ahead: &[u8]) -> State {
        let starts_line = std::mem::take(&mut self.at_line_start);
        if ahead[0] == b'{' {
            self.record_indent = self.indent;
            self.record_starts_line = starts_line;
        } else if self.open_arrays == 0 {
            return self.recover(&[], NotAnEvent::NotAnObject, 1);
        }
        State::Record(Extent::default())
    }

    fn accept(
        &mut self,
        buffer: &mut ReadBuffer,
        batch: &mut Batch,
        length: usize,
        is_spaced: bool,
    ) {
        let (cut, line_ends) = take(buffer, length);
        let is_line = self.record_starts_line && self.indent == 0 && line_ends == 0;
        self.previous = if is_line { Previous::LineRecord } else { Previous::Other };
        if let Some(opening) = recovery::opening(buffer.text(&cut)) {
            opening.clone_into(self.opening.get_or_insert_default());
        }
        // A line of JSON keeps its exact text, whether it is the first or a later one.
        let is_compacted = is_spaced && !(is_line && self.open_arrays == 0);
        let is_envelope = || wrappers::contents(buffer.text(&cut)).is_some();
        if *self.has_envelopes.get_or_insert_with(is_envelope) {
            batch.push_for(cut, &self.unwrap);
        } else if is_compacted {
            batch.push_for(cut, &self.compact);
        } else {
            batch.push_json(cut);
        }
    }

    /// Starts to look for the next record, given the text before the damage.
    fn recover(&self, sound: &[u8], why: NotAnEvent, scanned: usize) -> State {
        let known = [self.opening.as_deref(), recovery::opening(sound)];
        let mut openings: Vec<_> = known.into_iter().flatten().map(Vec::from).collect();
        if self.record_starts_line && self.open_arrays == 0 {
            openings.clear();
        } else if openings.is_empty() && !self.record_starts_line && !sound.contains(&b'\n') {
            openings.push(b"{\"".into());
        }
        let indent = self.record_indent;
        let in_array = self.open_arrays > 0;
        State::Broken(Recovery { why, scanned, indent, in_array, openings })
    }
}

/// Cuts a record, and counts its line ends.
fn take(buffer: &mut ReadBuffer, length: usize) -> (Cut, u64) {
    let line_ends = count_lines(&buffer.unread()[..length]);
    (buffer.cut(length, line_ends), line_ends)
}

/// 1 if this `[` opens an array of events, 0 if its line holds only other values, as `[1, 2]` does,
/// and `None` if the text does not tell.
fn array_opener(ahead: &[u8]) -> Option<usize> {
    let stop = memchr::memchr2(b'{', b'\n', ahead);
    let is_bare = ahead[..stop.unwrap_or(ahead.len())].iter().all(|byte| b"[] \t\r".contains(byte));
    if is_bare && ahead.contains(&b']') {
        return Some(1);
    }
    stop.map(|stop| usize::from(is_bare || ahead[stop] == b'{'))
}
