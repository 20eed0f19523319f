//! The reader of a key's saved window, and a tracker that goes on from whatever it accepts.

#![no_main]

use std::sync::LazyLock;

use sidereal::Engine;
use sidereal::track::{DEFAULT_MEMORY, State};

const RULES: &[u8] = include_bytes!("../../tests/fixtures/state-v1/main.stellar");
const EVENT: &[u8] = br#"{"k":1,"timestamp":1750000000,"text":"a","x":2,"detail":[1]}"#;

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| sidereal_fuzz::load("main.stellar", RULES).unwrap());

fn feed(state: &mut State) {
    let mut handle = ENGINE.handle();
    handle.process(EVENT, &mut Vec::new()).unwrap();
    handle.track(state, |finding| {
        serde_json::from_str::<serde::de::IgnoredAny>(finding.json).unwrap();
    });
}

libfuzzer_sys::fuzz_target!(|damage: &[u8]| {
    let mut sound = State::journaled(DEFAULT_MEMORY);
    let mut state = State::new(DEFAULT_MEMORY);
    feed(&mut sound);
    feed(&mut sound);
    sound.take_changes(|key, saved| {
        // Flipping bits of a sound state gets further than starting from nothing.
        let padded = saved.unwrap().iter().chain(std::iter::repeat(&0));
        let damaged: Vec<u8> = padded.zip(damage).map(|(byte, flips)| byte ^ flips).collect();
        if ENGINE.restore(&mut state, key, Some(&damaged)).is_ok() {
            feed(&mut state);
        }
    });
});
