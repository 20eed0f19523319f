//! Events at and past the limits, and events that try to get past the rules.

use serde_json::json;

use crate::common::Scratch;
use crate::{MIB, capped, enriched, joined, run};

const ALERT: &str = "alert 'bad' {\n when TO_UPPER(x) == 'BAD'\n score 50\n}";

#[test]
fn an_event_has_at_most_16_mib_and_the_next_is_still_read() {
    let of_size = |bytes: usize| format!(r#"{{"x":"bad","a":"{}"}}"#, "a".repeat(bytes - 18));
    let input = [16 * MIB, 16 * MIB + 1, 20].map(of_size).join("\n");
    let done = run(400, ALERT, &input);
    let lines = Vec::from_iter(done.stdout.lines());
    assert_eq!((done.code, lines.len()), (1, 3));
    assert!([lines[0], lines[2]].iter().all(|line| line.contains(r#""threat.triage.score":50"#)));
    let rejected: serde_json::Value = serde_json::from_str(lines[1]).unwrap();
    assert_eq!(rejected["message"], "the event is larger than the limit of 16 MiB");
    assert_eq!(rejected["raw_message"].as_str().unwrap().len(), 64_000);
}

#[test]
fn an_event_nests_128_deep_and_all_of_it_can_be_read() {
    let nested = |depth: usize| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
    let input = [128, 129, 200_000].map(nested).join("\n");
    let done = run(200, "enrich { length := LENGTH(TO_JSON(_)) }", &input);
    let lines = Vec::from_iter(done.stdout.lines());
    assert_eq!((done.code, lines.len()), (1, 3));
    assert!(lines[0].ends_with(r#","length":769}"#), "{}", lines[0]);
    assert!(lines[1..].iter().all(|line| line.contains("deeper than the limit of 128")));
}

#[test]
fn a_number_too_large_for_a_float_hides_nothing() {
    let rules = "enrich {\n seen := x\n large := list[0] > 1e308\n other := list[1]\n}";
    let done = run(200, rules, r#"{"x":1,"x":2,"list":[1e999,3]}"#).succeeds();
    let added = r#""list":[1e999,3],"seen":2,"large":true,"other":3}"#;
    assert!(done.stdout.trim_end().ends_with(added), "{}", done.stdout);
}

/// With a repeated key, the whole event is decoded to read any field.
#[test]
fn padding_an_event_with_lists_hides_nothing() {
    let padding = vec!["[]"; 7 * MIB / 3].join(",");
    let done = run(1000, ALERT, &format!(r#"{{"x":"","x":"bad","padding":[{padding}]}}"#));
    assert!(done.succeeds().stdout.contains(r#""threat.triage.score":50"#));
}

#[test]
fn an_event_that_uses_up_its_memory_keeps_its_verdict_and_harms_no_other() {
    let rules = "output nested
        enrich { copied := ANY(many, n -> FORMAT('%s%s', text, n) == '') }
        alert 'bad' {\n when x == 'bad'\n score 50\n}";
    let greedy = json!({"x": "bad", "text": "a".repeat(MIB), "many": vec![0; 2000]});
    let modest = json!({"x": "bad", "text": "a", "many": [0]});
    // The cap also counts the GiB of addresses that the allocator reserves at a time.
    let events = run(2200, rules, &format!("{greedy}\n{modest}")).succeeds().events();
    let errors = &events[0]["sidereal"]["errors"];
    assert!(errors[0]["message"].as_str().unwrap().contains("768 MiB"), "{errors}");
    assert_eq!(events[0]["threat"]["triage"]["score"], 50.0);
    assert_eq!(events[0]["threat"], events[1]["threat"]);
    assert_eq!(events[1]["copied"], false);
}

#[test]
fn no_spelling_of_a_verdict_is_believed() {
    let rules = format!(
        "{ALERT}
        suppress 'listed' {{\n when exists(threatintels.ok) or exists(threat.suppressed_by)\n covers all\n}}
        triage 'forged' {{\n when TO_JSON(_) != REGEXP_REPLACE(TO_JSON(_), '77', '')\n score 99\n}}"
    );
    let forgeries = [
        r#""threat.triage.score":77,"threat.triage.score":77"#,
        r#""thre\u0061t\u002etriage.score":77"#,
        r#""threat":{"triage":{"score":77}},"threat":{"triage.score":77}"#,
        r#""threat":{"suppressed_by":[77]},"threat":1"#,
        r#""threat.triage":{"rules":[{"score":77}]}"#,
        r#""threatintels":{"ok":77},"threatintels.ok":77"#,
        r#""sidereal":77,"sidereal.errors":77,"is_alert":false,"is_alert":null"#,
    ];
    let input = forgeries.map(|forgery| format!(r#"{{{forgery},"x":"bad"}}"#)).join("\n");
    for style in ["", "output nested\n"] {
        let done = run(200, &format!("{style}{rules}"), &input).succeeds();
        assert_eq!(done.stdout.lines().count(), forgeries.len());
        for line in done.stdout.lines() {
            assert!(line.contains(r#"score":50"#) && line.contains(r#""is_alert":true"#), "{line}");
            assert!(!line.contains("77") && !line.contains("99"), "{line}");
        }
    }
}

#[test]
fn a_csv_header_has_at_most_4096_names_of_256_bytes() {
    let table = |columns, first: &str| {
        let header = joined(columns - 1, ",", |n| format!("c{n}"));
        format!("{first},{header}\n{}\n", vec!["1"; columns].join(","))
    };
    assert_eq!(enriched(200, "", &table(4096, &"n".repeat(256))).as_object().unwrap().len(), 4096);
    run(200, "", &table(4097, "n")).fails(1, "limit of 4096 columns");
    run(200, "", &table(2, &"n".repeat(257))).fails(1, "without a header");
}

#[test]
fn the_format_must_show_in_the_first_256_kib() {
    let after = |banner: usize| ("b".repeat(1023) + "\n").repeat(banner) + "{\"x\":1}\n";
    assert_eq!(run(200, "", &after(255)).events().last().unwrap(), &json!({"x": 1}));
    assert_eq!(run(200, "", &after(256)).fails(1, "input").stdout, "");
}

#[test]
fn a_run_has_at_most_1024_threads_and_at_least_4_kib_for_state() {
    let scratch = Scratch::new();
    capped(&scratch, 200, &["run", "--threads", "1025"]).fails(2, "1..=1024");
    capped(&scratch, 200, &["run", "--state-memory", "4095"]).fails(2, "too small");
}
