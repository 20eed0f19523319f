//! The loader of Metron configs and the engine, on any text.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| sidereal_fuzz::load_and_run("sensor.json", text));
