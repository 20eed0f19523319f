//! Logs with an event on each line of text: syslog, CEF, LEEF, `key=value` and access logs.

mod access;
mod cef;
mod clock;
mod kv;
mod object;
mod syslog;

use std::sync::Arc;
use std::time::Duration;

use super::batch::Convert;
use super::buffer::{ReadBuffer, count_lines};
use super::lines::{Lines, trim_line};
use super::{Batch, Cutter};
use access::Access;
pub(crate) use clock::Clock;
pub(super) use clock::write_time;
use object::Object;
use syslog::Syslog;

/// How long the last line of a stream waits for more lines of its message.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);

/// A longer message goes on in an event of its own.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// What a crash leaves in a file in place of the end of a line.
const HOLE: &[u8] = &[0; 4];

/// How a line is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Syslog,
    /// CEF or LEEF, bare or inside syslog.
    Cef,
    /// Either, line by line, as a collector's file has them.
    SyslogOrCef,
    KeyValue,
    Access,
    Plain,
}

impl Syntax {
    /// The one refusal of a line that does fit its syntax.
    pub const TOO_MANY_FIELDS: &str = "the line has more than the limit of 1,000 fields";

    /// The syntax that a line has beyond reasonable doubt.
    pub(super) fn of(line: &[u8], clock: &Clock) -> Option<Self> {
        let header = Syslog::parse(line, clock);
        let message = header.as_ref().map_or(line, |header| header.message);
        let has_time = header.as_ref().is_some_and(|header| header.timestamp.is_some());
        if cef::starts(message) {
            Some(Self::SyslogOrCef)
        } else if !has_time && kv::fills(message) {
            Some(Self::KeyValue)
        } else if header.is_some_and(|header| header.is_certain()) {
            Some(Self::SyslogOrCef)
        } else {
            Access::parse(line).map(|_| Self::Access)
        }
    }

    /// Appends a line's event as JSON, or says why it has none.
    pub fn write(self, line: &[u8], clock: &Clock, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let mut event = Object::new(out);
        match self {
            Self::Plain => event.text("message", line),
            Self::Access => {
                let refusal = "the line is not in the common or combined log format";
                Access::parse(line).ok_or(refusal)?.write(&mut event);
            }
            _ => self.write_with_header(line.trim_ascii_end(), clock, &mut event)?,
        }
        event.finish()
    }

    fn write_with_header<'l>(
        self,
        line: &'l [u8],
        clock: &Clock,
        event: &mut Object<'l, '_>,
    ) -> Result<(), &'static str> {
        let header = Syslog::parse(line, clock);
        let message = header.as_ref().map_or(line, |header| header.message);
        let payload = match self {
            Self::KeyValue => Some(message),
            Self::Cef => Some(cef::find(message).ok_or("the line has no CEF or LEEF header")?),
            Self::SyslogOrCef => Some(message).filter(|message| cef::starts(message)),
            _ => None,
        };
        match (&header, payload) {
            (Some(header), None) => header.write(event, "severity"),
            // The payload's own severity is the one that rules mean.
            (Some(header), Some(_)) => header.write(event, "syslog_severity"),
            // The rest of a message, which came too late to join it.
            (None, None) if line.first().is_some_and(u8::is_ascii_whitespace) => {}
            (None, None) => return Err("the line starts with no syslog priority or time"),
            (None, Some(_)) => {}
        }
        match payload {
            None => syslog::write_message(event, message),
            Some(pairs) if self == Self::KeyValue => kv::write(pairs, event)?,
            Some(record) => cef::write(record, event)?,
        }
        if payload.is_some() && event.get("timestamp").is_none() {
            clock.of_fields(event).into_iter().for_each(|time| event.timestamp(time));
        }
        Ok(())
    }
}

/// Cuts lines. In syslog, the indented lines that follow one are a part of its message.
pub(super) struct TextLog {
    syntax: Syntax,
    lines: Lines,
    /// The length of the lines that wait for the start of the next.
    held: usize,
}

impl TextLog {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, lines: Lines::default(), held: 0 }
    }

    /// The length of the message whose first line is `first` bytes long, once it is whole.
    #[inline]
    fn message(&mut self, buffer: &ReadBuffer, first: usize) -> Option<usize> {
        let text = buffer.unread();
        self.held = self.held.max(first);
        loop {
            let rest = &text[self.held..];
            self.held += match rest.first() {
                None if !buffer.has_ended => return None,
                Some(b' ' | b'\t' | b'\r' | b'\n') if self.held < MAX_MESSAGE_BYTES => {
                    match memchr::memchr(b'\n', rest) {
                        Some(end) => end + 1,
                        None if buffer.is_cut_off || rest.len() > MAX_MESSAGE_BYTES => break,
                        None if buffer.has_ended => rest.len(),
                        None => return None,
                    }
                }
                _ => break,
            };
        }
        Some(std::mem::take(&mut self.held))
    }

    fn parser(&self, buffer: &ReadBuffer) -> Arc<Parser> {
        Arc::new(Parser { syntax: self.syntax, clock: buffer.clock() })
    }
}

impl Cutter for TextLog {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        let parser = self.parser(buffer);
        let joins = matches!(self.syntax, Syntax::Syslog | Syntax::SyslogOrCef);
        while let Some(first) = self.lines.find(buffer) {
            let line = &buffer.unread()[..first];
            if let Some(length) = before_hole(line) {
                let cut = self.lines.take(buffer, length, 0);
                cut.into_iter().for_each(|cut| batch.push_rejected(cut, "the line is cut off"));
                continue;
            }
            let length = if joins && !buffer.has_dropped() && !trim_line(line).is_empty() {
                let Some(length) = self.message(buffer, first) else { return };
                length
            } else {
                first
            };
            let lines = if length == first { 1 } else { count_lines(&buffer.unread()[..length]) };
            if let Some(cut) = self.lines.take(buffer, length, lines) {
                batch.push_for(cut, &parser);
            }
        }
    }

    fn flush_timeout(&self) -> Option<Duration> {
        (self.held > 0).then_some(FLUSH_TIMEOUT)
    }

    fn release(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        let length = std::mem::take(&mut self.held);
        let lines = count_lines(&buffer.unread()[..length]);
        if let Some(cut) = self.lines.take(buffer, length, lines) {
            batch.push_for(cut, &self.parser(buffer));
        }
    }
}

/// The length of the text before a hole, if there is any.
#[inline]
fn before_hole(line: &[u8]) -> Option<usize> {
    memchr::memchr(0, line)?;
    let start = line.iter().position(|&byte| byte != 0)?;
    memchr::memmem::find(&line[start..], HOLE).map(|at| start + at)
}

struct Parser {
    syntax: Syntax,
    clock: Clock,
}

impl Convert for Parser {
    fn convert(&self, line: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        Ok(self.syntax.write(line, &self.clock, out)?)
    }
}

/// The text before the first `mark`, and that after it.
#[inline]
fn split_once(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    let at = crate::value::lanes::find_any(text, [mark])?;
    Some((&text[..at], &text[at + 1..]))
}

/// The first word, and the text after its space.
#[inline]
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    split_once(text, b' ').unwrap_or((text, &[]))
}

/// Like [`split_once`], for a `mark` that a backslash does not escape.
#[inline]
fn split_unescaped(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    let mut at = 0;
    loop {
        at += crate::value::lanes::find_any(text.get(at..)?, [mark, b'\\'])?;
        if text[at] == mark {
            return Some((&text[..at], &text[at + 1..]));
        }
        at += 2;
    }
}
