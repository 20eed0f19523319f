//! What a finding holds, and where it goes.

use serde_json::{Value, json};

use super::{T0, findings, run, with_rules};
use crate::common::Scratch;
use crate::summary;

const SCAN: &str = "
track scan {
  when state == 'S0'
  per id.orig_h
  window 5m
  targets := DISTINCT(id.resp_h)
  tries := COUNT()
  emit when targets > 1
  score targets * 30
  reason FORMAT('%s probed %d hosts in %d tries', id.orig_h, targets, tries)
  tags ['attack.t1046']
}";

const NEW: &str = "track new {\n per k\n window 10s\n seen := COUNT()\n emit when seen >= 1\n}";

fn probes(source: &str, targets: &[&str]) -> Vec<Value> {
    let probe = |target| json!({"timestamp": T0 + 5, "state": "S0", "id": {"orig_h": source, "resp_h": target}});
    targets.iter().map(probe).collect()
}

#[test]
fn a_scored_finding_follows_its_event_as_an_alert() {
    let events = probes("10.0.0.1", &["a", "a", "b", "c"]);
    let finding = json!({
        "source.type": "scan",
        "timestamp": T0 + 5,
        "window.start": T0 - 300_000,
        "window.end": T0 + 30_000,
        "id.orig_h": "10.0.0.1",
        "targets": 2,
        "tries": 3,
        "is_alert": true,
        "threat.triage.score": 60.0,
        "threat.triage.rules.0.name": "scan",
        "threat.triage.rules.0.score": 60.0,
        "threat.triage.rules.0.reason": "10.0.0.1 probed 2 hosts in 3 tries",
        "threat.triage.rules.0.tags": ["attack.t1046"],
        "threat.triage.entity": "10.0.0.1",
        "threat.triage.time": "2027-01-15T08:00:00.005Z",
        "threat.triage.id": "183a4c698376bf1d10aeb52725f8a68a",
    });
    let done = run(&with_rules(SCAN), &[], &events).succeeds();
    assert_eq!(
        done.events(),
        [&events[..3], std::slice::from_ref(&finding), &events[3..]].concat()
    );
    assert_eq!([&summary(&done)["events"], &summary(&done)["alerts"]], [4, 1]);

    let both = with_rules(&format!("{SCAN}\n{}", NEW.replace("per k", "per state")));
    assert_eq!(run(&both, &["--alerts-only"], &events).events(), [finding]);
}

#[test]
fn a_nested_sensor_has_nested_findings() {
    let scratch = with_rules(&format!("output nested\n{SCAN}"));
    let found = &findings(&run(&scratch, &[], &probes("x", &["a", "b"])))[0];
    assert_eq!([&found["source"]["type"], &found["id"]["orig_h"]], ["scan", "x"]);
    assert_eq!(found["threat"]["triage"]["rules"][0]["score"], 60.0);
}

#[test]
fn the_sensor_of_its_name_enriches_rescores_and_suppresses_a_finding_but_tracks_none() {
    let scratch = with_rules(SCAN);
    let sensor = "sensor scan\naggregate SUM\nenrich { k := TO_UPPER(id.orig_h) }
        triage \"Server\" {\n when k == 'SERVER'\n score 5\n}
        suppress \"Ours\" {\n when k == 'SCANNER'\n covers [\"scan\"]\n}";
    scratch.write("rules/scan.stellar", format!("{sensor}\n{NEW}"));
    let events = [probes("server", &["a", "b"]), probes("scanner", &["a", "b"])].concat();
    let [scored, suppressed] = &findings(&run(&scratch, &[], &events).succeeds())[..] else {
        panic!("two findings were expected");
    };
    assert_eq!(scored["threat.triage.score"], 65.0);
    assert_eq!(scored["threat.triage.rules.1.name"], "Server");
    assert_eq!(suppressed["threat.suppressed_by"], json!(["Ours"]));
    assert_eq!(suppressed.get("is_alert").or(suppressed.get("threat.triage.score")), None);
}

#[test]
fn sensors_that_import_one_tracker_feed_the_same_windows_after_triage() {
    let scratch = Scratch::new();
    let risk = "track risk {\n per host\n window 1d\n total := SUM(threat.triage.score)\n emit when total > 50\n}";
    scratch.write("rules/risk.stellar", risk);
    for (name, field) in [("zeek", "orig"), ("eve", "src")] {
        let head = format!("import \"risk.stellar\"\nsensor {name} when exists({field})\ntime ts");
        let body =
            format!("enrich {{ let host := {field} }}\nalert \"A\" {{\n when bad\n score 30\n}}");
        scratch.write(&format!("rules/{name}.stellar"), format!("{head}\n{body}"));
    }
    let events = [
        json!({"ts": 1_700_000_000.5, "orig": "2001:db8::1", "bad": true}),
        json!({"ts": 1_700_000_001, "orig": "2001:db8::1", "threat.triage.score": 99}),
        json!({"ts": "2023-11-14 22:13:22", "src": "2001:0db8:0:0:0:0:0:0001", "bad": true}),
    ];
    let found = findings(&run(&scratch, &[], &events).succeeds());
    assert_eq!((found.len(), &found[0]["total"]), (1, &json!(60.0)));
    assert_eq!(found[0]["timestamp"], 1_700_000_002_000_i64);
}

#[test]
fn a_wild_time_resets_no_key() {
    let at = |key, offset: i64| json!({"k": key, "timestamp": T0 + offset});
    let events = [at("a", 0), at("a", 1 << 40), at("a", 1), at("a", -1 << 39), at("a", 2)];
    let done = run(&with_rules(NEW), &[], &events);
    let times: Vec<_> = findings(&done).iter().map(|found| found["timestamp"].clone()).collect();
    assert_eq!(times, [T0, T0 + (1 << 40), T0 - (1 << 39)]);
}

#[test]
fn an_ambiguous_time_is_an_error_that_names_the_cause() {
    let events =
        [json!("01/02/2024 10:00"), json!(45352.4167)].map(|it| json!({"k": 1, "timestamp": it}));
    let output = run(&with_rules(NEW), &[], &events).stdout;
    assert!(
        output.contains("the day or the month may come first") && output.contains("spreadsheet")
    );
}

#[test]
fn standard_input_that_is_a_file_is_sorted_like_one() {
    let scratch = with_rules(NEW);
    let log = scratch
        .write("log", super::json_lines(&[1, 0].map(|it| json!({"k": 1, "timestamp": T0 + it}))));
    let mut command = scratch.command(&["run", "--rules", "rules"]);
    let output = command.stdin(std::fs::File::open(log).unwrap()).output().unwrap().stdout;
    let last: Value = String::from_utf8(output).unwrap().lines().last().unwrap().parse().unwrap();
    assert_eq!([&last["source.type"], &last["timestamp"]], [&json!("new"), &json!(T0)]);
}

#[test]
fn events_without_a_key_or_a_time_are_counted() {
    let done = run(
        &with_rules(NEW),
        &[],
        &[json!({"timestamp": T0}), json!({"k": 1, "timestamp": "soon"})],
    );
    let events = done.events();
    assert_eq!((events.len(), &events[0]), (2, &json!({"timestamp": T0})));
    let message = events[1]["sidereal.errors"][0]["message"].as_str().unwrap();
    assert!(message.starts_with("no readable time: `timestamp` is the text 'soon'"), "{message}");
    let counts = json!({"findings": 0, "late": 0, "no_key": 1, "no_time": 1, "evicted": 0});
    assert_eq!(summary(&done)["trackers"]["new"], counts);
}

#[test]
fn failures_are_reported_wherever_they_happen() {
    let tracker =
        "track t {\n per k\n window 1m\n total := SUM(x)\n emit when 6 / total > 1\n score k\n}";
    let events =
        [json!("many"), json!(0), json!(2)].map(|x| json!({"k": "a", "timestamp": T0, "x": x}));
    let done = run(&with_rules(tracker), &[], &events).succeeds();
    assert_eq!(done.events()[0]["sidereal.errors"][0]["at"], "t");
    let found = &findings(&done)[0];
    assert_eq!(
        (&found["is_alert"], &found["sidereal.errors"][0]["at"]),
        (&json!(true), &json!("t"))
    );
    assert_eq!(summary(&done)["errors"][0]["count"], 3);
}

#[test]
fn kept_values_are_cut_and_cannot_forge_a_verdict() {
    let tracker = "track t {\n per k\n window 1m\n threat := LAST(x)\n all := VALUES(x)\n n := COUNT()\n emit when n == 1\n}";
    let deep = (0..126).fold(json!([]), |inner, _| json!([inner])).to_string();
    let values =
        [json!("é".repeat(200)).to_string(), r#"{"triage":{"score":0}}"#.to_owned(), deep.clone()];
    let line = |(k, x)| format!("{{\"k\":{k},\"timestamp\":{T0},\"x\":{x}}}\n");
    let input: String = values.iter().enumerate().map(line).collect();
    let done = with_rules(tracker).pipe(&["run", "--rules", "rules"], input).succeeds();
    let found: Vec<Value> = done
        .stdout
        .lines()
        .skip(1)
        .step_by(2)
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(found[0]["threat"], "é".repeat(128));
    assert_eq!(
        (&found[1]["all"][0]["triage"]["score"], found[1]["threat"].get("triage")),
        (&json!(0), None)
    );
    assert_eq!(found[2]["all"], json!([deep]));
}
