//! The readers of logs: each event is one line, and how the input arrives changes nothing.

#![no_main]

use std::io::{Cursor, Read};

use serde_json::{Map, Value};
use sidereal::pipeline::formats::{Batch, Events, Format};

/// Gives a few bytes at a time, as a slow pipe does.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(7);
        self.0.read(&mut buffer[..length])
    }
}

fn read(input: impl Read + Send + 'static, format: Option<Format>) -> Vec<Vec<u8>> {
    let mut events = Events::from_reader("log", input, format, None);
    let mut batch = Batch::default();
    let mut lines = Vec::<Vec<u8>>::new();
    while events.fill(&mut batch).unwrap_or(false) {
        lines.extend(batch.records().filter_map(|record| Some(record.event.ok()?.to_vec())));
    }
    assert!(lines.iter().all(|line| !line.contains(&b'\n')));
    // The rest is rejected, in however many pieces.
    lines.retain(|line| serde_json::from_slice::<Map<String, Value>>(line).is_ok());
    lines
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let formats = Format::NAMES.map(|name| name.parse().ok());
    for format in formats.into_iter().chain([None]) {
        let whole = read(Cursor::new(bytes.to_vec()), format);
        let trickled = read(Trickle(Cursor::new(bytes.to_vec())), format);
        // The format, a CSV's header and the kind of line end are told from what has come so far,
        // so that no pipe is held up.
        let is_plain =
            str::from_utf8(bytes).is_ok_and(|text| !text.replace("\r\n", "").contains('\r'));
        if format == Some(Format::Evtx) || is_plain && !matches!(format, None | Some(Format::Csv)) {
            assert_eq!(whole, trickled, "{format:?}");
        }
    }
});
