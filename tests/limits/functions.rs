//! Limits of functions on arguments that an event chooses. tests/functions has the others.

use serde_json::{Value, json};

use crate::enriched;

/// The value of the expression, or its error's message.
fn outcome(source: &str, x: impl Into<Value>) -> Value {
    let event = json!({"x": x.into()}).to_string();
    let event = enriched(400, &format!("enrich {{ y := {source} }}"), &event);
    event.get("y").unwrap_or(&event["sidereal.errors"][0]["message"]).clone()
}

#[track_caller]
fn assert_fails(source: &str, x: impl Into<Value>, message: &str) {
    let outcome = outcome(source, x).to_string();
    assert!(outcome.contains(message), "{source}: {outcome:.200}");
}

#[test]
fn text_over_400_bytes_spells_no_number() {
    assert_eq!(outcome("x == 7", "0".repeat(399) + "7"), true);
    assert_eq!(outcome("x == 7", "0".repeat(400) + "7"), false);
}

#[test]
fn a_template_has_at_most_10000_specifiers() {
    assert_eq!(outcome("LENGTH(FORMAT(x, 1))", "%1$s".repeat(10_000)), 10_000);
    assert_fails("FORMAT(x, 1)", "%1$s".repeat(10_001), "limit of 10000 specifiers");
}

#[test]
fn a_list_of_patterns_has_at_most_a_million_elements() {
    assert_fails("REGEXP_MATCH('b', x)", vec!["a{9000}"; 1000], "1000000 elements in all");
}
