//! The header of a syslog line: RFC 5424, RFC 3164, and what rsyslog and devices make of the latter.
//!
//! The `syslog_loose` crate takes the `[UFW BLOCK]` that starts a message for structured data, and
//! reads a time with a year as UTC in any zone.

use jiff::Timestamp;

use super::clock::{Clock, digits};
use super::object::{MAX_FIELDS, Object};
use super::{cef, kv, split_once, split_unescaped, word};
use crate::formats::BYTE_ORDER_MARK;
use crate::formats::cells::{write_text, write_typed};
use crate::value::lanes::find_any;

const SEVERITIES: [&str; 8] =
    ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];

const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clockd", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];

/// A part that the line lacks is empty.
#[derive(Default)]
pub(super) struct Syslog<'l> {
    priority: Option<usize>,
    pub timestamp: Option<Timestamp>,
    hostname: &'l [u8],
    appname: &'l [u8],
    procid: &'l [u8],
    msgid: &'l [u8],
    structured_data: &'l [u8],
    pub message: &'l [u8],
}

impl<'l> Syslog<'l> {
    #[inline]
    pub fn parse(line: &'l [u8], clock: &Clock) -> Option<Self> {
        let Some((priority, rest)) = priority(line) else { return Self::traditional(line, clock) };
        let header = Self::rfc_5424(rest, clock)
            .or_else(|| Self::traditional(rest.trim_ascii_start(), clock))
            .unwrap_or_else(|| Self { message: rest, ..Self::default() });
        Some(Self { priority: Some(priority), ..header })
    }

    /// Whether it is more than a line that starts with a time, as those of any program's log do.
    pub fn is_certain(&self) -> bool {
        let is_in_host = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_:/".contains(byte);
        let is_level = ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL"]
            .iter()
            .any(|level| level.as_bytes() == self.hostname);
        let has_host =
            !self.hostname.is_empty() && self.hostname.iter().all(is_in_host) && !is_level;
        // Firewalls send no tag, but pairs or a row of CSV.
        let is_row = word(self.message).0.contains(&b',');
        let has_sender = !self.appname.is_empty() || is_row || kv::fills(self.message);
        self.priority.is_some() || !self.procid.is_empty() || has_host && has_sender
    }

    pub fn write(&self, event: &mut Object<'l, '_>, severity: &'static str) {
        self.timestamp.into_iter().for_each(|time| event.timestamp(time));
        event.optional("hostname", self.hostname, write_text);
        event.optional("appname", self.appname, write_text);
        event.optional("procid", self.procid, write_typed);
        event.optional("msgid", self.msgid, write_text);
        if let Some(priority) = self.priority {
            event.text(severity, SEVERITIES[priority % 8].as_bytes());
            event.text("facility", FACILITIES[priority / 8].as_bytes());
        }
        event.optional("structured_data", self.structured_data, write_structured_data);
    }

    fn rfc_5424(text: &'l [u8], clock: &Clock) -> Option<Self> {
        let (time, rest) = word(text.strip_prefix(b"1 ")?);
        let timestamp = if time == b"-" { None } else { Some(clock.split(time)?.0) };
        let (hostname, rest) = word(rest);
        let (appname, rest) = word(rest);
        let (procid, rest) = word(rest);
        let (msgid, data) = word(rest);
        let mut rest = data;
        while let Some((_, after)) = element(rest) {
            rest = after;
        }
        let structured_data = &data[..data.len() - rest.len()];
        let message = match rest {
            [b'-', b' ', message @ ..] if structured_data.is_empty() => message,
            [b' ', message @ ..] => message,
            b"-" => &[],
            message => message,
        };
        let message = message.strip_prefix(BYTE_ORDER_MARK).unwrap_or(message);
        let priority = None;
        Some(Self {
            priority,
            timestamp,
            hostname,
            appname,
            procid,
            msgid,
            structured_data,
            message,
        })
    }

    /// A time, and then `host app[pid]: message` or any part of that.
    #[inline]
    fn traditional(text: &'l [u8], clock: &Clock) -> Option<Self> {
        let (time, rest) = clock.split(text)?;
        let rest = match rest {
            [b':', b' ', rest @ ..] | [b' ', rest @ ..] | rest @ [] => rest.trim_ascii_start(),
            _ => return None,
        };
        let mut header = Self { timestamp: Some(time), message: rest, ..Self::default() };
        let (first, after) = word(rest);
        let is_tag = first.ends_with(b":") && !first.ends_with(b"::");
        if !is_tag && find_any(first, *b"[=|\n").is_none() {
            header.hostname = first;
            header.message = after.strip_prefix(b": ").unwrap_or(after);
        }
        if let Some((appname, procid, message)) = tag(header.message) {
            header = Self { appname, procid, message, ..header };
        }
        Some(header)
    }
}

/// The lines of a message end alike, however the file was saved.
#[inline]
pub(super) fn write_message(event: &mut Object<'_, '_>, message: &[u8]) {
    if find_any(message, *b"\n").is_none() {
        return event.text("message", message);
    }
    let lines = message.split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
    event.text("message", &lines.join(&b'\n'));
}

#[inline]
fn priority(line: &[u8]) -> Option<(usize, &[u8])> {
    let (priority, rest) = digits(line.strip_prefix(b"<")?, 3)?;
    Some((priority as usize, rest.strip_prefix(b">")?)).filter(|it| it.0 < FACILITIES.len() * 8)
}

/// Splits `app[pid]: message`.
#[inline]
fn tag(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (appname, rest) = text.split_at(find_any(text, *b" [:\n").filter(|&end| end > 0)?);
    let (procid, rest) = match rest {
        [b'[', rest @ ..] => split_once(rest, b']').filter(|(id, _)| !id.contains(&b' '))?,
        [b':'] | [b':', b' ' | b'\r' | b'\n', ..] if !cef::starts(text) => (&[][..], rest),
        _ => return None,
    };
    let rest = rest.strip_prefix(b":").unwrap_or(rest);
    Some((appname, procid, rest.strip_prefix(b" ").unwrap_or(rest)))
}

/// What is inside the `[id name="value" ...]` that `text` starts with, and the rest.
fn element(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_prefix(b"[")?;
    let mut rest = inside;
    loop {
        rest = match &rest[find_any(rest, *b"\"]")?..] {
            [b'"', value @ ..] => split_unescaped(value, b'"')?.1,
            end => return Some((&inside[..inside.len() - end.len()], &end[1..])),
        };
    }
}

fn write_structured_data(out: &mut Vec<u8>, mut text: &[u8]) {
    // Past the limit of an object's fields, some would be lost.
    if memchr::memchr3_iter(b'[', b' ', b'=', text).count() > MAX_FIELDS {
        return write_text(out, text);
    }
    let mut elements = Object::new(out);
    while let Some((inside, rest)) = element(text) {
        let (id, parameters) = word(inside);
        elements.named(id, &[], |out| {
            let mut element = Object::new(out);
            kv::write_pairs(parameters, b' ', b"\"\\]", &mut element);
            element.close();
        });
        text = rest;
    }
    elements.close();
}
