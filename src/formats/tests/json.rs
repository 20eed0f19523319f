use super::*;
use crate::event::MAX_EVENT_BYTES;

const TOO_LARGE: &str = "the event is larger than the limit of 16 MiB";

#[test]
fn lines_keep_their_text() {
    check(
        "\u{feff}{\"a\": 1.0}\r\n\r\n  \n\u{feff}{\"a\": 2}\n[1,2]\nno\n{\"a\":3}",
        &[r#"1 {"a": 1.0}"#, r#"4 {"a": 2}"#, "5! invalid", "6! invalid", r#"7 {"a":3}"#],
    );
}

#[test]
fn a_form_feed_between_records_is_white_space() {
    check("{\n\"a\":1}\x0c\n{\n\"a\":2}", &[r#"1 {"a":1}"#, r#"3 {"a":2}"#]);
}

#[test]
fn a_broken_first_line_changes_nothing_below_it() {
    let firsts = [
        "{",
        "{\"a\":",
        "{\"a\":[",
        "{\"a\":\"b",
        "{\"a\":1,",
        "{'a':1}",
        "23,\"b\":\"c\"}",
        "[1,2]",
        "hello, world",
        "a,b,c",
        "\"",
        "}",
        "[INFO] up",
        "# note",
    ];
    for first in firsts {
        let log = format!("{first}\n{{\"a\":1,\"b\":2}}\n{{\"a\":3,\"b\":4}}\n{{\"a\":5}}{{}}\n");
        for size in [1, usize::MAX] {
            let found = read_in_pieces(&log, None, size);
            assert!(found[0].starts_with("1! "), "{first}: {found:?}");
            let rest = [r#"2 {"a":1,"b":2}"#, r#"3 {"a":3,"b":4}"#, "4! invalid"];
            assert_eq!(found[1..], rest, "{first}");
        }
    }
    check("[\n{\"a\":1}\n{\"a\":2}\n", &[r#"2 {"a":1}"#, r#"3 {"a":2}"#]);
}

#[test]
fn documents_become_lines() {
    let both = |first: u32, second: u32| {
        [format!(r#"{first} {{"a":"x \" }}"}}"#), format!(r#"{second} {{"b":[1.50,{{}}]}}"#)]
    };
    let a = r#"{"a":"x \" }"}"#;
    let b = r#"{"b":[1.50,{}]}"#;
    let pretty = "{\n  \"a\": \"x \\\" }\"\n}\n{\n  \"b\": [\n    1.50,\n    {}\n  ]\n}\n";
    let cases = [
        (pretty.to_owned(), both(1, 4)),
        (pretty.replace('\n', "\r\n"), both(1, 4)),
        (format!("{a}{b}"), both(1, 1)),
        (format!("[{a}, {b}]"), both(1, 1)),
        (format!("[\n{a},\n{b}\n]\n"), both(2, 3)),
        (format!("[{a}]\n[]\n[{b}]"), both(1, 3)),
        (format!("{{\"Records\":[{a}]}}{{\"Records\":[]}}\n{{\"records\":[{b}]}}"), both(1, 2)),
        (format!("{{\n  \"Records\": [\n    {a},\n    {b}\n  ]\n}}\n"), both(3, 4)),
        (format!("{a}\n{{\n  \"b\": [1.50, {{}}]\n}}\n"), both(1, 2)),
    ];
    for (input, [first, second]) in cases {
        check(input, &[&first, &second]);
    }
    check("[]", &[]);
}

#[test]
fn only_a_list_of_objects_is_unwrapped() {
    check(r#"{"Records":[1]}"#, &[r#"1 {"Records":[1]}"#]);
    check(r#"{"id":1,"Records":[{}]}"#, &[r#"1 {"id":1,"Records":[{}]}"#]);
    check(r#"{"Records":[{}],"id":1}"#, &["1 {}", "1! not a JSON object"]);
    check_as(Format::JsonLines, r#"{"Records":[{}]}"#, &[r#"1 {"Records":[{}]}"#]);
}

#[test]
fn a_broken_element_is_rejected_in_its_place() {
    let first = r#"1 {"a":1}"#;
    let last = r#"1 {"a":3}"#;
    check(r#"[{"a":1},null,{"a":3}]"#, &[first, "1! invalid", last]);
    check(r#"[{"a":1},{"a":1 2},{"a":3}]"#, &[first, "1! invalid", last]);
    check(r#"[{"a":1},{"a":2,{"a":3}]"#, &[first, "1! invalid JSON at byte 8", last]);
    check(r#"[{"a":1},{"a":"b},{"a":3}]"#, &[first, "1! invalid JSON at byte 12", last]);
    check(
        "[ {\n  \"a\" : \"b\n}, {\n  \"a\" : 2\n} ]",
        &["1! the JSON ends too early", r#"3 {"a":2}"#],
    );
    check(
        "[\n  {\n    \"a\": \"b,\n    \"c\": [\n      {}\n    ]\n  },\n  {}\n]",
        &["2! the JSON ends too early", "8 {}"],
    );
}

#[test]
fn an_array_that_stops_early_is_an_error_after_its_events() {
    check("[{},{},", &["1 {}", "1 {}", "log: the JSON is truncated: its array is never closed"]);
    check("[{},{\"a", &["1 {}", "1! the JSON ends too early"]);
}

#[test]
fn deep_nesting_is_refused() {
    let found = read(format!("[\n{{\"a\":{}\n{{}}\n]", "[".repeat(100_000)));
    assert_eq!(found, ["2! the event nests deeper than the limit of 128", "3 {}"]);
}

#[test]
fn nothing_inside_a_record_that_nests_too_deep_is_an_event() {
    let deep = format!("{}1{}", "[{\"a\":".repeat(100), "}]".repeat(100));
    let refusal = "1! the event nests deeper than the limit of 128";
    for inside in [format!("{deep},{{\"a\":90}}"), format!("0,\n{{\"a\":90}},{deep}")] {
        let found = read(format!(r#"{{"Records":[{{"a":1}},{{"a":[{inside}]}},{{"a":3}}]}}"#));
        assert_eq!(found[..2], [r#"1 {"a":1}"#, refusal]);
        assert!(matches!(&found[2..], [last] if last.ends_with(r#" {"a":3}"#)), "{found:?}");
    }
}

#[test]
fn a_record_over_the_limit_is_skipped_and_keeps_its_start() {
    let event = |size: usize| format!("{{\"a\":\"{}\"}}", "x".repeat(size - 8));
    let largest = event(MAX_EVENT_BYTES);
    let huge = event(MAX_EVENT_BYTES + (1 << 20));
    let logs = [
        format!("{{}}\n{largest}\r\n{huge}\n{{}}\n"),
        format!("[{{}},\n{largest},\n{huge},\n{{}}]"),
    ];
    for log in logs {
        let mut events = Events::from_reader("log", Cursor::new(log), None, None);
        let mut batch = Batch::default();
        let mut found = Vec::new();
        while events.fill(&mut batch).unwrap() {
            assert!(batch.text.len() < huge.len());
            found.extend(batch.records().map(|record| match record.event {
                Ok(json) => (record.origin.line, json.len()),
                Err(rejection) => {
                    assert_eq!(rejection.message, TOO_LARGE);
                    assert!(huge.as_bytes().starts_with(rejection.raw));
                    (record.origin.line, rejection.raw.len())
                }
            }));
        }
        assert_eq!(found, [(1, 2), (2, MAX_EVENT_BYTES), (3, 64_000), (4, 2)]);
    }
}
