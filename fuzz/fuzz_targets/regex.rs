//! The regex engine agrees with `regex-automata` wherever both read a pattern in the same way. An
//! input is a pattern, a space and a text.

#![no_main]

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde_json::json;
use sidereal::{Expression, Value};

/// What Java's syntax and Rust's both accept, with different meanings.
const DIFFERENT: [&str; 9] = ["*+", "++", "?+", "}+", "--", "~~", "&&", "[:", "}{"];

static MATCHES: LazyLock<Expression> = LazyLock::new(|| {
    let both = "[REGEXP_SEARCH(text, pattern), REGEXP_MATCH(text, pattern)]";
    Expression::compile(both, &sidereal_fuzz::config()).unwrap()
});

fn is_common_syntax(pattern: &str) -> bool {
    let follow =
        |start| pattern.match_indices(start).map(|(at, found)| &pattern[at + found.len()..]);
    let is_escape = |rest: &str| {
        rest.starts_with(|next: char| {
            "dDwWsSbBAz".contains(next) || r"\.+*?()|[]{}^$-".contains(next)
        })
    };
    let is_group = |rest: &str| [":", "i)", "i:"].iter().any(|start| rest.starts_with(start));
    !DIFFERENT.iter().any(|part| pattern.contains(part))
        && !pattern.contains(r"\b{")
        && follow("\\").all(is_escape)
        && follow("(?").all(is_group)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let input = input.trim_end_matches('\n');
    let Some((pattern, text)) = input.split_once(' ') else { return };
    // The two differ on line ends and on letters beyond ASCII, and an empty pattern is no pattern.
    let is_printable = input.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if !is_printable || pattern.is_empty() || text.is_empty() || !is_common_syntax(pattern) {
        return;
    }
    let theirs = |pattern: &str| {
        let ascii = syntax::Config::new().unicode(false).utf8(false);
        let small = Regex::config().utf8_empty(false).nfa_size_limit(Some(1 << 18));
        Some(Regex::builder().syntax(ascii).configure(small).build(pattern).ok()?.is_match(text))
    };
    let Some(anywhere) = theirs(pattern) else { return };
    let Some(whole) = theirs(&format!(r"\A(?:{pattern})\z")) else { return };
    let event = json!({"pattern": pattern, "text": text}).to_string();
    let Ok(ours) = MATCHES.eval(&event) else { return };
    let wanted = [anywhere, whole].map(Value::Bool);
    assert_eq!(ours.get().items(), Some(&wanted[..]), "{pattern:?} on {text:?}");
});
