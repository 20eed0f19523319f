//! The loader of Sigma rules and the engine, on any text. No rule may stop the load, or fail.

#![no_main]

use sidereal::Engine;
use sidereal_fuzz::{EVENT, config, write};

const SOUND: &[u8] = b"title: t\nlogsource: {product: test}\ndetection: {s: {n: 1}, condition: s}";

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut config = config();
    config.rules = Some(write("test.stellar", b"sensor test when true\nlogsource product test"));
    write("sound.yml", SOUND);
    write("any.yml", text);
    config.sigma = vec![sidereal_fuzz::scratch().to_owned()];
    let engine = Engine::load(&config).unwrap();
    assert!(engine.warnings().iter().all(|warning| !warning.to_string().is_empty()));
    let mut out = Vec::new();
    let mut handle = engine.handle();
    assert_eq!(handle.run(EVENT.into(), &mut out).unwrap().failures().count(), 0);
});
