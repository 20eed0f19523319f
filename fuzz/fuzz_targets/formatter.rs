//! The formatter takes any text that parses, and leaves its own output alone.

#![no_main]

use sidereal::authoring::format;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match format("any.stellar", text) {
        Ok(once) => assert_eq!(format("any.stellar", &once).as_ref(), Ok(&once)),
        // Only its refusal to change the meaning has no place in the text.
        Err(problems) => assert!(problems.0.iter().all(|it| it.span.is_some()), "{problems}"),
    }
});
