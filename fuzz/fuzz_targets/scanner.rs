//! The event scanner and the rewriter against serde_json.

#![no_main]

use std::cell::RefCell;

use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json};
use sidereal::{Engine, Handle, NotAnEvent, Rejected};

const COPYING: &str = "sensor copying when true\nenrich {\n copy := [a, a.b, a.b.c]\n}";
const NESTING: &str =
    "sensor nesting when true\noutput nested\nenrich {\n a.b.c := 1\n b := null\n}";

fn handle(rules: &str) -> Handle {
    let engine: Engine = sidereal_fuzz::load("sensor.stellar", rules.as_bytes()).unwrap();
    engine.handle()
}

thread_local! {
    // They live on, because the scanner predicts keys from earlier events.
    static HANDLES: RefCell<[Handle; 2]> = RefCell::new([handle(COPYING), handle(NESTING)]);
}

/// The flat key wins, then the longest one.
fn find<'j>(json: &'j Json, path: &str) -> Option<&'j Json> {
    let nested = || {
        path.rmatch_indices('.')
            .find_map(|(dot, _)| find(json.get(&path[..dot])?, &path[dot + 1..]))
    };
    json.get(path).or_else(nested)
}

/// `-0` is the integer 0 to the scanner, and a float to serde_json.
fn same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

fn is_ours(key: &str) -> bool {
    ["copy", "is_alert", "threat", "sidereal"].iter().any(|ours| key.starts_with(ours))
}

fn check([copying, nesting]: &mut [Handle; 2], line: &[u8]) {
    let text = String::from_utf8_lossy(line);
    let is_object = text.trim_ascii_start().starts_with('{')
        && serde_json::from_str::<IgnoredAny>(&text).is_ok();
    let (mut copied, mut nested) = (Vec::new(), Vec::new());
    match copying.process(line, &mut copied) {
        Ok(_) => assert!(is_object),
        Err(reason) => {
            return assert!(!is_object || reason == Rejected::NotAnEvent(NotAnEvent::TooDeep));
        }
    }
    nesting.process(line, &mut nested).unwrap();
    serde_json::from_slice::<IgnoredAny>(&nested).unwrap();
    serde_json::from_slice::<IgnoredAny>(&copied).unwrap();

    // serde_json builds no value from a lone surrogate or a number that is out of range.
    let Ok(input) = serde_json::from_str::<Json>(&text) else { return };
    let Ok(output) = serde_json::from_slice::<Map<String, Json>>(&copied) else { return };
    let read = ["a", "a.b", "a.b.c"].map(|path| find(&input, path).cloned().unwrap_or_default());
    assert!(same(&output["copy"], &Json::from(read.to_vec())), "{output:?}");
    for (key, value) in input.as_object().unwrap().iter().filter(|(key, _)| !is_ours(key)) {
        assert_eq!(output.get(key), Some(value));
    }
}

libfuzzer_sys::fuzz_target!(|line: &[u8]| HANDLES.with_borrow_mut(|handles| check(handles, line)));
