//! The reader of saved state in either format, and a tracker that goes on from whatever it accepts.

#![no_main]

use std::io::Cursor;

use sidereal::pipeline::formats::Events;
use sidereal_fuzz::{run_with_state, write};

/// Rules, and the state that they saved.
const FIXTURES: [(&[u8], &[u8]); 2] = [
    (
        include_bytes!("../../tests/fixtures/state-v1/main.stellar"),
        include_bytes!("../../tests/fixtures/state-v1/all.state"),
    ),
    (
        include_bytes!("../../tests/fixtures/state-v2/main.stellar"),
        include_bytes!("../../tests/fixtures/state-v2/all.state"),
    ),
];

const EVENTS: &str = r#"{"k":443,"timestamp":1800000007,"text":"a","x":2,"detail":[1]}
{"k":443,"timestamp":1799999990,"text":"c","x":3}"#;

/// What precedes the compressed records.
const HEADER_BYTES: usize = 32;

libfuzzer_sys::fuzz_target!(|damage: &[u8]| {
    for (rules, sound) in FIXTURES {
        // Flipping bits of a sound state gets further than starting from nothing.
        let (header, frame) = sound.split_at(HEADER_BYTES);
        let mut records = zstd::decode_all(frame).unwrap();
        records.iter_mut().zip(damage).for_each(|(byte, flips)| *byte ^= flips);
        write("state/all.state", &[header, &zstd::encode_all(&records[..], 1).unwrap()].concat());
        run_with_state(rules, Events::from_reader("events", Cursor::new(EVENTS), None, None));
    }
});
