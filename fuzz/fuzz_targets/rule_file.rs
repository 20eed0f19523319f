//! The grammar, the compiler and the engine, on any text as a sensor file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| sidereal_fuzz::load_and_run("sensor.stellar", text));
