//! The reader of times, on any text. What it reads is within the range of the date functions.

#![no_main]

use std::sync::LazyLock;

use sidereal::Expression;

static READ: LazyLock<Expression> = LazyLock::new(|| {
    // As in Metron, `YEAR` takes any negative number as milliseconds, so it gets those converted.
    let source = "[DATE_PART(t, 'week'), TO_TIMESTAMP(t) == null
        or YEAR(if TO_DOUBLE(t) < 0 then TO_TIMESTAMP(t) else t) != null][1]";
    Expression::compile(source, &sidereal_fuzz::config()).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let event = serde_json::json!({"t": text}).to_string();
    assert!(READ.eval(&event).unwrap().get().is_true());
});
