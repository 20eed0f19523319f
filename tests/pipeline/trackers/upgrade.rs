//! State that earlier releases saved. Never write a fixture again: every release must read it as
//! it is.

use std::fs;

use serde_json::{Value, json};

use super::{T0, findings, json_lines, run};
use crate::common::Scratch;

const STATE: [&str; 2] = ["--state", "state"];

/// A folder with a fixture's state and rules, and the text of those rules.
fn with_fixture(name: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.copy_fixture(name, "state");
    let rules = fs::read_to_string(scratch.path("state/main.stellar")).unwrap();
    scratch.write("rules/main.stellar", &rules);
    (scratch, rules)
}

#[test]
fn state_in_format_version_1_opens() {
    let (scratch, rules) = with_fixture("state-v1");
    let keys = [json!("10.0.0.1"), json!("2001:db8::1"), json!(443), json!("k".repeat(100))];
    let events =
        keys.each_ref().map(|key| json!({"k": key, "timestamp": T0 + 7000, "x": 1, "text": "a"}));
    let found = findings(&run(&scratch, &STATE, &events).succeeds());
    assert_eq!(found.len(), 4);
    for finding in found {
        let aggregates = ["distinct", "sum", "min", "max", "mean", "last", "values"];
        let expected = json!([2, 7.5, 1, 4, 2.5, {"deep": true}, ["a", "b"]]);
        assert_eq!(json!(aggregates.map(|name| &finding[name])), expected);
    }

    // It has been saved in the new format, whose id a change of spelling leaves alone.
    let edited = rules.replace("SUM(x)", "SUM((x))").replace("== 3", "== 5");
    scratch.write("rules/main.stellar", edited);
    let later = keys.map(|key| json!({"k": key, "timestamp": T0 + 20_000}));
    let twice = [later.clone(), later].concat();
    assert_eq!(findings(&run(&scratch, &STATE, &twice).succeeds()).len(), 4);
}

#[test]
fn aggregates_that_were_appended_since_format_version_1_start_empty() {
    let (scratch, rules) = with_fixture("state-v1");
    let appended = "m := COUNT()\n total := SUM(x)\n before := PREVIOUS(x)\n emit when";
    scratch.write("rules/main.stellar", rules.replace("emit when", appended));
    let event = json!({"k": 443, "timestamp": T0 + 7000, "x": 1});
    let found = findings(&run(&scratch, &STATE, &[event]).succeeds()).remove(0);
    assert_eq!(json!(["sum", "total", "before"].map(|name| &found[name])), json!([7.5, 1, null]));
}

#[test]
fn state_and_positions_in_format_version_2_open() {
    let (scratch, _) = with_fixture("state-v2");
    let more = [
        json!({"k": 443, "timestamp": T0 + 7000, "x": 1, "text": "a"}),
        json!({"k": "reported", "timestamp": T0 + 7000}),
    ];
    let log = fs::read_to_string(scratch.path("state/log.jsonl")).unwrap();
    scratch.write("log", log + &json_lines(&more));
    let output = scratch.run(&["run", "--rules", "rules", "--state", "state", "log"]).succeeds();
    let finding = json!({
        "source.type": "all", "timestamp": T0 + 7000, "window.start": T0 - 54_000,
        "window.end": T0 + 12_000, "k": 443, "n": 3, "distinct": 2, "sum": 9, "min": 1, "max": 5,
        "mean": 3.0, "last": {"deep": true}, "values": ["a", "b"], "first": 3, "this": 1,
        "previous": 5, "new": false, "age": 127.0, "spread": 2.0, "median": 3.0,
        "gaps": [4.0, 2.0], "in_order": true, "earlier": [9.0],
    });
    assert_eq!(output.events(), [&more[..], &[finding]].concat());
}

/// The fixtures hold what `run --state` made of `packaged-v1/events.jsonl` with the packaged sensors
/// of their release. There, each of four trackers lacks one event for a finding.
#[test]
fn the_packaged_trackers_go_on_from_each_format_version() {
    let connection = |from: &str, to: &str, port: u16, state: &str| {
        json!({"ts": T0 / 1000 + 60, "id.orig_h": from, "id.orig_p": 50000, "id.resp_h": to,
            "id.resp_p": port, "proto": "tcp", "conn_state": state})
    };
    let events = [
        connection("10.0.0.5", "10.0.0.9", 15, "S0"),
        connection("10.0.0.6", "10.0.1.25", 22, "S0"),
        connection("10.0.0.7", "8.8.8.8", 445, "SF"),
        connection("10.0.0.8", "8.8.8.8", 443, "SF"),
        json!({"eventTime": "2027-01-15T08:01:00Z", "eventSource": "iam.amazonaws.com",
            "eventName": "List10", "errorCode": "AccessDenied", "userIdentity": {"arn": "arn:a"}}),
    ];
    let expected = [
        ("port_scan", "ports", json!(15)),
        ("address_scan", "targets", json!(25)),
        ("host_risk", "risk", json!(210.0)),
        ("new_host", "host_ip", json!("10.0.0.8")),
        ("permission_scan", "denied_calls", json!(10)),
    ];
    for fixture in ["packaged-v1", "packaged-v2"] {
        let scratch = Scratch::new();
        scratch.copy_fixture(fixture, "state");
        let done = scratch.pipe(&["run", "--state", "state"], json_lines(&events)).succeeds();
        assert!(!done.stderr.contains("reset"), "{}", done.stderr);
        let found: Vec<Value> = findings(&done);
        assert_eq!(found.len(), expected.len(), "{fixture}: {found:?}");
        for (finding, (tracker, field, value)) in found.iter().zip(&expected) {
            assert_eq!((&finding["source.type"], &finding[field]), (&json!(tracker), value));
        }
    }
}
