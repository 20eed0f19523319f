//! The reader of saved positions, and a run that goes on from whatever it accepts.

#![no_main]

use sidereal::pipeline::formats::Events;
use sidereal_fuzz::{run_with_state, write};

const HEADER: &[u8] = b"sidereal input positions\n\x02";
const LOG: &[u8] = include_bytes!("../../tests/fixtures/state-v2/log.jsonl");

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let record = [&(json.len() as u32).to_le_bytes(), json].concat();
    write("state/inputs.positions", &[HEADER, &zstd::encode_all(&record[..], 1).unwrap()].concat());
    let events = Events::open(&[write("log.jsonl", LOG)], None, None).unwrap();
    run_with_state(b"sensor main when true", events);
});
