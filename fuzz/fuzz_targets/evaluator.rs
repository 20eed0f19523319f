//! Any expression gives a value or an error.

#![no_main]

use sidereal::Expression;
use sidereal_fuzz::{EVENT, config};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let shown = match Expression::compile(text, &config()) {
        Ok(expression) => match expression.eval(EVENT) {
            Ok(value) => value.to_string(),
            Err(error) => error.to_string(),
        },
        Err(errors) => errors.to_string(),
    };
    assert!(!shown.is_empty());
});
