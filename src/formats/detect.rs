//! Telling an input's format from its start.

use std::io;

use memchr::memmem;

use super::buffer::{ReadBuffer, count_lines};
use super::columns::{self, Columns};
use super::csv::{Csv, Search};
use super::evtx::{self, Evtx};
use super::json::Documents;
use super::lines::{Lines, trim_line};
use super::text::TextLog;
use super::zeek::Zeek;
use super::{Clock, Cutter, Format, Syntax};
use crate::input::Container;

/// An input that shows no format in so many bytes, or lines, is no log.
const SAMPLE_BYTES: usize = 256 << 10;
const SAMPLE_LINES: u64 = 1000;

/// How the first lines of Zeek's header start.
const ZEEK_DIRECTIVES: [&[u8]; 3] = [b"#separator ", b"#set_separator", b"#fields\t"];

/// The header of columns, or the syntax of a text log, is told from so many lines.
const TEXT_LINES: usize = 32;

/// A file that Zeek keeps beside its logs, with tables for people.
#[derive(Debug, thiserror::Error)]
#[error("this is Zeek's summary of connections, not a log")]
pub(super) struct ConnectionSummary;

impl ConnectionSummary {
    pub fn is(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

/// Chooses how to read an input, or returns `None` if that takes more of it.
pub(super) fn cutter(
    buffer: &mut ReadBuffer,
    format: Option<Format>,
) -> io::Result<Option<Box<dyn Cutter>>> {
    if let Some(Container { kind, is_spreadsheet }) = Container::of(buffer.unread()) {
        let advice = match is_spreadsheet {
            true => "save the sheet as CSV",
            false => "only gzip and zstd archives are read, so unpack this one first",
        };
        return Err(io::Error::other(format!("it is {kind}; {advice}")));
    }
    let format = format.or(evtx::is_event_log(buffer.unread()).then_some(Format::Evtx));
    if format != Some(Format::Evtx) {
        buffer.skip_hole();
        if has_only_returns(buffer.unread()) {
            buffer.end_lines_with_returns();
        }
    }
    let text = |syntax| Box::new(TextLog::new(syntax));
    Ok(Some(match format {
        Some(Format::Syslog) => text(Syntax::Syslog),
        Some(Format::Cef | Format::Leef) => text(Syntax::Cef),
        Some(Format::KeyValue) => text(Syntax::KeyValue),
        Some(Format::Access) => text(Syntax::Access),
        Some(Format::Lines) => text(Syntax::Plain),
        Some(Format::W3c) => Box::new(Columns::w3c()),
        Some(Format::JsonLines) => Box::new(Lines::default()),
        Some(Format::Json) => Box::new(Documents::default()),
        Some(Format::Zeek) => Box::new(Zeek::default()),
        Some(Format::Evtx) => Box::new(Evtx::default()),
        None if opens_json(buffer.unread()) => Box::new(Documents::or_lines()),
        None | Some(Format::Csv) => return by_lines(buffer, format.is_some()),
    }))
}

fn by_lines(buffer: &mut ReadBuffer, is_csv: bool) -> io::Result<Option<Box<dyn Cutter>>> {
    let (sample, is_final) = sample(buffer);
    let lines = sample.split(|&byte| byte == b'\n').map(|line| trim_line(line).trim_ascii());
    let lines = lines.filter(|line| !line.is_empty());
    let following = lines.clone().skip(1).chain([&[][..]]);
    let hint = lines.clone().zip(following).find_map(hint).filter(|_| !is_csv);
    if hint == Some(Format::Zeek) {
        return Ok(Some(Box::new(Zeek::default())));
    }
    if !is_csv && lines.clone().take(2).all(|line| !opens_json(line)) {
        if lines.clone().next().is_some_and(|first| first.starts_with(b">== Total ===")) {
            return Err(io::Error::other(ConnectionSummary));
        }
        if let Some(cutter) = text_cutter(sample, &buffer.clock()) {
            return Ok(Some(cutter));
        }
        // A `#Fields:` line may yet follow.
        if !is_final && lines.clone().all(|line| line.starts_with(b"#")) {
            return Ok(None);
        }
    }
    let search = Search { sample, is_final, is_csv };
    match search.header() {
        Some(header) if header.holds_names || is_csv => {
            Ok(Some(Box::new(Csv::new(&header, buffer, is_csv)?)))
        }
        _ if hint.is_some() => Ok(Some(Box::new(Documents::or_lines()))),
        _ if !is_final => Ok(None),
        Some(_) => Err(io::Error::other(
            "this is in no known format, and would be CSV without a header; add a first row that \
             names the columns, or pass `--format csv` if the first row does, or `--format lines` \
             to make each line a `message`",
        )),
        // One line is as likely a broken record as no log, and gets one message either way.
        None if lines.count() <= 1 && !is_binary(sample) => {
            Ok(Some(Box::new(Documents::or_lines())))
        }
        None => Err(no_log(sample)),
    }
}

fn text_cutter(sample: &[u8], clock: &Clock) -> Option<Box<dyn Cutter>> {
    let lines = sample.split(|&byte| byte == b'\n').map(trim_line);
    let lines: Vec<_> =
        lines.filter(|line| !line.trim_ascii().is_empty()).take(TEXT_LINES).collect();
    if lines.iter().any(|line| columns::names_fields(line)) {
        return Some(Box::new(Columns::w3c()));
    }
    if let Some(syntax) = syntax(&lines, clock) {
        return Some(Box::new(TextLog::new(syntax)));
    }
    let at = (0..lines.len()).find(|&at| columns::is_header(lines[at], &lines[at + 1..]))?;
    Some(Box::new(Columns::under(lines[at].trim_ascii().to_vec())))
}

/// The syntax of at least half of the lines, or else of the first. Pairs are no proof there, since
/// a title may have them.
fn syntax(lines: &[&[u8]], clock: &Clock) -> Option<Syntax> {
    let starts = lines.iter().filter(|line| !line[0].is_ascii_whitespace() && line[0] != b'#');
    let found: Vec<_> = starts.map(|line| Syntax::of(line, clock)).collect();
    let share = |syntax: &Syntax| found.iter().filter(|it| **it == Some(*syntax)).count();
    let commonest = found.iter().flatten().copied().max_by_key(share);
    let first = found.first()?.filter(|syntax| *syntax != Syntax::KeyValue);
    commonest.filter(|syntax| share(syntax) * 2 >= found.len()).or(first)
}

/// The whole lines at the start of the input, and whether the choice must rest on them.
fn sample(buffer: &ReadBuffer) -> (&[u8], bool) {
    let unread = buffer.unread();
    if buffer.has_ended && unread.len() < SAMPLE_BYTES {
        return (unread, true);
    }
    let start = &unread[..unread.len().min(SAMPLE_BYTES)];
    let whole = &start[..memchr::memrchr(b'\n', start).map_or(0, |end| end + 1)];
    (whole, start.len() == SAMPLE_BYTES || count_lines(whole) >= SAMPLE_LINES)
}

/// Whether the text starts an object with a key, or an empty object or list, inside any lists.
fn opens_json(text: &[u8]) -> bool {
    let visible = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    let mut inside = visible.skip_while(|&&byte| byte == b'[');
    match (inside.next(), inside.next()) {
        (Some(b'{'), Some(b'"' | b'}')) => true,
        (Some(b']'), _) => text.trim_ascii_start().starts_with(b"["),
        _ => false,
    }
}

/// The format that a line and the next suggest, whatever came before them. A brace alone does not
/// tell: source code and binary files have those too.
fn hint((line, next): (&[u8], &[u8])) -> Option<Format> {
    if ZEEK_DIRECTIVES.iter().any(|directive| line.starts_with(directive)) {
        return Some(Format::Zeek);
    }
    let has_key = |line| [b"\":", b"\" "].iter().any(|end| memmem::find(line, *end).is_some());
    let is_json = match line {
        b"{}" => true,
        [.., b'{'] if line.iter().all(|byte| b"[{ ".contains(byte)) => next.starts_with(b"\""),
        [b'[', .., b']'] => memmem::find(line, b"{\"").is_some(),
        _ => opens_json(line) && has_key(line),
    };
    is_json.then_some(Format::Json)
}

fn has_only_returns(text: &[u8]) -> bool {
    // A return at the very end may yet be followed by a newline.
    memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text.trim_ascii_end()).is_some()
}

/// Zip, xz, bzip2 or tar. The first and the last may show a log's text, but not where it starts.
fn is_binary(sample: &[u8]) -> bool {
    sample.contains(&0)
}

fn no_log(sample: &[u8]) -> io::Error {
    io::Error::other(match sample {
        [1..=127, 0, 1..=127, 0, ..] => "this looks like UTF-16; pass `--encoding utf-16le`",
        [0, 1..=127, 0, 1..=127, ..] => "this looks like UTF-16; pass `--encoding utf-16be`",
        _ if is_binary(sample) => "this is not a log: it holds binary data",
        _ => {
            "this is not a log in a known format; name its format with `--format`, or pass \
             `--format lines` to make each line a `message`"
        }
    })
}
