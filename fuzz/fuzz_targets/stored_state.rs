//! The reader of saved state in either format, and a tracker that goes on from whatever it accepts.

#![no_main]

use std::io::{self, Cursor};
use std::sync::LazyLock;

use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};
use sidereal_fuzz::{scratch, write};

const RULES: &[u8] = include_bytes!("../../tests/fixtures/state-v1/main.stellar");
const VERSION_1: &[u8] = include_bytes!("../../tests/fixtures/state-v1/all.state");
const EVENTS: &str = r#"{"k":443,"timestamp":1800000007,"text":"a","x":2,"detail":[1]}
{"k":443,"timestamp":1799999990,"text":"c","x":3}"#;

/// What precedes the compressed records.
const HEADER_BYTES: usize = 32;

static VERSION_2: LazyLock<Vec<u8>> = LazyLock::new(|| {
    run(VERSION_1);
    std::fs::read(scratch().join("all.state")).unwrap()
});

fn run(saved: &[u8]) {
    write("all.state", saved);
    let mut config = sidereal_fuzz::config();
    config.rules = Some(write("main.stellar", RULES));
    let mut options = Options::default();
    options.threads = std::num::NonZeroUsize::MIN;
    options.state = Some(scratch().into());
    let Ok(pipeline) = Pipeline::load(&config, options, |_| ()) else { return };
    let events = Events::from_reader("events", Cursor::new(EVENTS), None, None);
    let running = pipeline.start(events, Output::new("nothing", io::sink()), None).unwrap();
    assert_eq!(running.join().unwrap().rejected, 0);
}

libfuzzer_sys::fuzz_target!(|damage: &[u8]| {
    for sound in [VERSION_1, &VERSION_2] {
        // Flipping bits of a sound state gets further than starting from nothing.
        let (header, frame) = sound.split_at(HEADER_BYTES);
        let mut records = zstd::decode_all(frame).unwrap();
        records.iter_mut().zip(damage).for_each(|(byte, flips)| *byte ^= flips);
        run(&[header, &zstd::encode_all(&records[..], 1).unwrap()].concat());
    }
});
