//! Lists with an entry on each line: plain, with comments, or in the form of a hosts file.

use std::net::IpAddr;

use super::buffer::{FeedBuffer, entries, is_comment};
use super::columns::{SAMPLE_ROWS, is_same_name};
use super::indicator::is_indicator;
use super::{Sink, Stop};

/// What is left of a list of indicators that has none today.
const HEADINGS: [&str; 6] = ["indicator", "ip", "domain", "host", "url", "hash"];

/// What a server says in plain text in place of a feed.
const ERROR_WORDS: [&str; 12] = [
    "error",
    "not found",
    "unauthorized",
    "forbidden",
    "denied",
    "invalid ",
    "unavailable",
    "bad gateway",
    "timed out",
    "too many requests",
    "limit exceeded",
    "try again",
];

fn sample(head: &str) -> Vec<&str> {
    entries(head).take(SAMPLE_ROWS).collect()
}

fn most(lines: &[&str], test: impl Fn(&str) -> bool) -> bool {
    lines.iter().filter(|line| test(line)).count() * 2 > lines.len()
}

/// Tells whether what looks like a second column is only a comment, or a blocked name.
pub(super) fn is_annotated(head: &str) -> bool {
    let is_entry = |line: &str| {
        let (entry, _) = split_comment(line);
        is_blocking(entry) || (is_indicator(entry) && !entry.contains([',', ';', '\t', '|']))
    };
    let sample = sample(head);
    sample.first().is_some_and(|first| is_entry(first)) && most(&sample, is_entry)
}

/// Tells whether a line of a hosts file sends names nowhere.
fn is_blocking(entry: &str) -> bool {
    let address =
        entry.split_once([' ', '\t']).filter(|(_, names)| !names.trim().contains(['\t', ',', ';']));
    let address = address.and_then(|(address, _)| address.parse::<IpAddr>().ok());
    address.is_some_and(|address| address.is_unspecified() || address.is_loopback())
}

/// A URL may hold either mark, so a comment starts after a space or after another indicator.
#[inline]
fn split_comment(line: &str) -> (&str, &str) {
    let bytes = line.as_bytes();
    let mut marks = memchr::memchr2_iter(b'#', b';', bytes);
    let Some(first) = marks.next() else { return (line, "") };
    let is_attached = bytes[first] == b'#' && !line.contains("://") && is_indicator(&line[..first]);
    let is_spaced = |at: &usize| bytes[..*at].last().is_some_and(u8::is_ascii_whitespace);
    match if is_attached || is_spaced(&first) { Some(first) } else { marks.find(is_spaced) } {
        Some(at) => (line[..at].trim_end(), line[at + 1..].trim_start()),
        None => (line, ""),
    }
}

/// A spreadsheet may quote its only column.
#[inline]
fn unquoted(entry: &str) -> &str {
    entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(entry)
}

#[inline]
fn first_word(entry: &str) -> (&str, &str) {
    match memchr::memchr2(b' ', b'\t', entry.as_bytes()) {
        Some(end) => (&entry[..end], entry[end..].trim_start()),
        None => (entry, ""),
    }
}

fn starts_with_indicator(line: &str) -> bool {
    is_indicator(first_word(unquoted(split_comment(line).0)).0)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Hosts,
    /// What follows an indicator is a comment.
    Indicators,
    /// Each whole line is a key, such as a user's name or a user agent.
    Texts,
}

pub(super) fn read(
    mut buffer: FeedBuffer<'_>,
    head: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let sample = sample(head);
    let first_indicator = sample.iter().take(5).position(|line| starts_with_indicator(line));
    let (kind, mut headings) = match first_indicator {
        _ if most(&sample, |line| is_blocking(split_comment(line).0)) => (Kind::Hosts, 0),
        Some(first)
            if most(&sample[first..], starts_with_indicator)
                && first <= sample.len() - first + 1 =>
        {
            (Kind::Indicators, sample[..first].iter().take_while(|line| is_heading(line)).count())
        }
        _ => (Kind::Texts, headings_of_texts(&sample, sink.options.key.as_deref())?),
    };
    sink.expects_indicators = kind != Kind::Texts;
    while let Some(length) = buffer.next_line()? {
        let line = buffer.text()[..length].trim();
        if !is_comment(line) {
            match headings.checked_sub(1) {
                Some(left) => headings = left,
                None => read_line(kind, buffer.line, line, sink)?,
            }
        }
        buffer.consume(length);
    }
    Ok(())
}

/// Above a list of indicators, words are a title or a column's name. Anything else is an entry.
fn is_heading(line: &str) -> bool {
    line.contains(' ') || !line.contains(['.', '/', '\\'])
}

/// Nothing but the name of the key tells a heading from other text.
fn headings_of_texts(sample: &[&str], key: Option<&str>) -> Result<usize, Stop> {
    let position = |name| sample.iter().position(|line| is_same_name(unquoted(line), name));
    match (key, sample) {
        (None, [first, ..]) if is_error_message(sample) => Err(Stop::error_message(first)),
        (None, [_]) => Ok(usize::from(HEADINGS.iter().any(|name| position(name).is_some()))),
        (None | Some("1"), _) | (_, []) => Ok(0),
        (Some(key), [first, ..]) => position(key).map(|heading| heading + 1).ok_or_else(|| {
            Stop::Unfit(format!(
                "it has no column `{key}`; its one column starts with `{first:.80}`"
            ))
        }),
    }
}

fn is_error_message(sample: &[&str]) -> bool {
    let text = sample.join(" ").to_lowercase();
    sample.len() <= 5 && ERROR_WORDS.iter().any(|words| text.contains(words))
}

fn read_line(kind: Kind, number: usize, line: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
    let (entry, comment) = split_comment(line);
    let entry = unquoted(entry);
    let (word, rest) = first_word(entry);
    match kind {
        // In text, `;` and `#1` are as likely to be part of the key.
        Kind::Texts => {
            let (key, comment) = line.split_once(" # ").unwrap_or((line, ""));
            sink.entry(number, unquoted(key.trim_end()), comment.trim_start())
        }
        _ if rest.is_empty() || (rest.starts_with('-') && is_indicator(entry)) => {
            sink.entry(number, entry, comment)
        }
        Kind::Hosts if word.contains(':') || word.parse::<IpAddr>().is_ok() => {
            let names = rest.split('#').next().unwrap_or(rest).split_whitespace();
            // Every hosts file also names the machine itself.
            let is_own =
                |name: &str| !name.contains('.') || name.starts_with("localhost.") || name == word;
            names
                .filter(|name| !is_own(name))
                .try_for_each(|name| sink.entry(number, name, comment))
        }
        // A URL's path may hold a space.
        _ if word.contains("://") => sink.entry(number, entry, comment),
        _ if is_indicator(word) => sink.entry(number, word, rest),
        _ => {
            sink.skip(number, "it does not start with an indicator");
            Ok(())
        }
    }
}
