//! The readers of logs: each event is one line, and how the input arrives changes nothing.

#![no_main]

use std::io::{Cursor, Read};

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
    let (mut batch, mut lines) = (Batch::default(), Vec::new());
    while events.fill(&mut batch).unwrap_or(false) {
        lines.extend(batch.records().filter_map(|record| Some(record.event.ok()?.to_vec())));
    }
    lines
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let formats = Format::NAMES.map(|name| name.parse().ok());
    for format in formats.into_iter().chain([None]) {
        let whole = read(Cursor::new(bytes.to_vec()), format);
        assert!(whole.iter().all(|line| !line.contains(&b'\n')));
        let trickled = read(Trickle(Cursor::new(bytes.to_vec())), format);
        // A format, and the header of CSV, are told from what has come, so that no pipe is held up.
        if std::str::from_utf8(bytes).is_ok() && !matches!(format, None | Some(Format::Csv)) {
            assert_eq!(whole, trickled, "{format:?}");
        }
    }
});
