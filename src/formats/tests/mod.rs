mod csv;
mod exports;
mod json;
mod properties;
mod streams;
mod text;
mod zeek;

use std::io::{self, Cursor, Read};

use serde_json::Map;

use super::{Batch, Events, Format};

/// Gives its bytes at most `size` at a time, as a pipe may.
struct Pieces {
    bytes: Cursor<Vec<u8>>,
    size: usize,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.size.min(buffer.len());
        self.bytes.read(&mut buffer[..size])
    }
}

/// A line for each event, as `line json`; each rejection, as `line! message`; and each error.
fn drain(mut events: Events) -> Vec<String> {
    let mut batch = Batch::default();
    let mut found = Vec::new();
    loop {
        match events.fill(&mut batch) {
            Ok(true) => found.extend(describe(&mut batch)),
            Ok(false) => return found,
            Err(error) => found.push(error.to_string()),
        }
    }
}

fn describe(batch: &mut Batch) -> impl Iterator<Item = String> {
    batch.records().map(|record| {
        let line = record.origin.line;
        match record.event.map(String::from_utf8_lossy) {
            Ok(json) if serde_json::from_str::<Map<_, _>>(&json).is_ok() => {
                format!("{line} {json}")
            }
            Ok(_) => format!("{line}! invalid"),
            Err(rejection) => format!("{line}! {}", rejection.message),
        }
    })
}

fn read_in_pieces(input: impl AsRef<[u8]>, format: Option<Format>, size: usize) -> Vec<String> {
    let pieces = Pieces { bytes: Cursor::new(input.as_ref().to_vec()), size };
    drain(Events::from_reader("log", pieces, format, None))
}

fn read(input: impl AsRef<[u8]>) -> Vec<String> {
    read_in_pieces(input, None, usize::MAX)
}

/// Asserts what is read, whether the input comes at once or byte by byte.
#[track_caller]
fn check(input: impl AsRef<[u8]>, expected: &[&str]) {
    assert_eq!(read(&input), expected);
    assert_eq!(read_in_pieces(&input, None, 1), expected, "byte by byte");
}

#[track_caller]
fn check_as(format: Format, input: &str, expected: &[&str]) {
    assert_eq!(read_in_pieces(input, Some(format), usize::MAX), expected);
}

#[track_caller]
fn refuses(input: impl AsRef<[u8]>, message: &str) {
    let found = read(input);
    let is_refusal = |only: &String| only.starts_with("log: ") && only.contains(message);
    assert!(matches!(&found[..], [only] if is_refusal(only)), "{found:?}");
}

#[test]
fn format_names_read_back() {
    for format in Format::ALL {
        assert_eq!(format.to_string().to_uppercase().parse(), Ok(format));
    }
    assert_eq!(
        "xml".parse::<Format>().unwrap_err(),
        "the formats are jsonl, json, zeek, csv, syslog, cef, leef, kv, access, w3c, lines, evtx"
    );
}

#[test]
fn what_is_no_log_gets_one_message() {
    refuses("2024-03-01 10:00:00 INFO main: bad user, again\n".repeat(3), "without a header");
    refuses("[INFO] started\n[WARN] stopped\n".repeat(5000), "--format lines");
    refuses("<a>\n  <b/>\n</a>\n", "--format lines");
    refuses("[[bin]]\nname = 'a'\n\n[[bin]]\nname = 'b'\n", "--format lines");
    refuses("body\n{\n  color: red\n}\n", "--format lines");
    refuses(format!("a,b,c\nd,e,f\n{}", "and prose\n".repeat(20)), "--format lines");
    refuses(b"\x7fELF\0\n{\"\x01\n{}\x02\n", "binary data");
    refuses(b"\x7fELF\x02\x01\x01\0\0\0\n,\x01\n", "binary data");
    refuses(format!("{:\0<257}{:\0<255}{{}}\n{{}}\n", "a.json", "ustar"), "unpack");
    refuses(b"PK\x03\x04\x14\0\0\0", "unpack");
    refuses(b"{\0\"\0a\0\"\0:\x001\0}\0\n\0", "--encoding utf-16le");
    check(b"\xff", &["1! not a JSON object"]);
    check("hello, world", &["1! not a JSON object"]);
    check("", &[]);
    check("\n \r\n", &[]);
}
