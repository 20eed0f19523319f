//! Adding to sensors without copying them.

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::routing::{fired, run, with};

const SITE: &str = r#"
extend all
const HOME := ['198.51.100.0/24']

suppress "Nightly backup" {
  when src_ip == '198.51.100.9'
  covers ["Large upload", "Root account used", listed_source]
}

alert "Large upload" {
  when outbound and bytes_sent > 1000
  score 33
}

test "the limit is ours" {
  given {'ts': 1800000000, 'conn_state': 'SF', 'id.orig_h': '198.51.100.1', 'id.resp_h': '203.0.113.9', 'orig_bytes': 2000}
  expect threat.triage.score == 33
}
"#;

fn upload(from: &str) -> Value {
    json!({"conn_state": "SF", "id.orig_h": from, "id.resp_h": "203.0.113.9", "orig_bytes": 2000})
}

#[test]
fn one_file_changes_the_packaged_sensors() {
    let scratch = Scratch::new();
    scratch.write("rules/site.stellar", SITE);
    scratch.pipe(&["table", "load", "threat", "-"], "192.0.2.1\n").succeeds();
    for rules in ["rules", "rules/site.stellar"] {
        let events = ["198.51.100.1", "198.51.100.9", "10.0.0.5"].map(upload);
        let done = run(&scratch, &["--rules", rules], &events);
        assert_eq!(fired(&done), [vec!["Large upload"], vec![], vec![]]);
        assert_eq!(done.events()[1]["threat.suppressed_by"], json!(["Nightly backup"]));
        scratch.run(&["check", "--strict", "--rules", rules]).succeeds();
        let tested = scratch.run(&["test", "--rules", rules]).succeeds();
        assert_eq!(
            tested.stdout,
            "zeek_conn\n  ok   the limit is ours\n\n\
             no test fires\n  Nightly backup  rules/site.stellar:5\n\n1 test passed\n"
        );
    }
}

#[test]
fn the_packaged_sensors_come_only_if_they_are_needed() {
    let scratch = Scratch::new();
    let sensors = |extend: &str| {
        scratch.write("rules/own.stellar", "sensor zeek_dns when own");
        scratch.write("rules/site.stellar", format!("extend {extend}\nenrich {{ site := 1 }}"));
        let events = [json!({"own": 1}), upload("203.0.113.1"), json!({"_path": "dns"})];
        let results = run(&scratch, &["--rules", "rules"], &events).events();
        Vec::from_iter(results.iter().map(|event| event["site"] == 1))
    };
    assert_eq!(sensors("all"), [true, false, false]);
    assert_eq!(sensors("zeek_conn"), [false, true, false]);
    assert_eq!(sensors("zeek_conn, zeek_dns"), [true, true, false]);
}

#[test]
fn definitions_tables_and_trackers_are_replaced_and_an_import_counts_once() {
    let scratch = Scratch::new();
    let tracker =
        |n| format!("track t {{\n per k\n window 1m\n c := COUNT()\n emit when c == {n}\n}}");
    scratch
        .write("rules/lib.stellar", "def f() := 1\nenrich { n := n + f() }\ntable hosts optional");
    scratch.write(
        "rules/s.stellar",
        format!("sensor s when true\nimport \"lib.stellar\"\n{}", tracker(9)),
    );
    scratch.write("rules/site/hosts.csv", "name,role\na,db\n");
    let site = "extend s\nimport \"../lib.stellar\"\ndef f() := 10\n\
        table hosts from \"hosts.csv\" key name\nenrich { role := LOOKUP('hosts', k).role }";
    scratch.write("rules/site/more.stellar", format!("{site}\n{}", tracker(1)));
    let event = json!({"timestamp": 1_800_000_000, "k": "a"});
    let results = run(&scratch, &["--rules", "rules"], std::slice::from_ref(&event)).events();
    assert_eq!(results[0], with(event, json!({"n": 10, "role": "db"})));
    assert_eq!(results[1]["source.type"], "t");
}

#[test]
fn extending_a_tracker_reaches_its_findings() {
    let scratch = Scratch::new();
    scratch.write("site.stellar", "extend new_host\nalert \"New\" { when host_ip == '10.0.0.5' }");
    let event = with(upload("10.0.0.5"), json!({"ts": 1_800_000_000}));
    let results = run(&scratch, &["--rules", "site.stellar"], &[event]).events();
    assert_eq!(results[1]["threat.triage.rules.0.name"], "New");
}

#[test]
fn mistakes_are_named() {
    for (site, other, message) in [
        ("extend zeek_dsn", "", "did you mean `zeek_dns`?"),
        ("extend", "", "write it like `extend zeek_dns, suricata` or `extend all`"),
        (
            "extend all\nsuppress \"s\" {\n when a\n covers [\"Large uplaod\"]\n}",
            "",
            "no rule or threat mark",
        ),
        ("extend all\nsensor s", "", "one `sensor` line or one `extend` line"),
        (
            "extend all",
            "sensor s\nimport \"site.stellar\"",
            "has an `extend` line, and cannot be imported",
        ),
        ("extend all\nconst HOME := []\nconst HOME := []", "", "already named `HOME`"),
        ("extend all\nconst HOEM := []", "", "the constant `HOEM` is never used"),
        (
            "extend all\nconst HOME := []",
            "extend ecs\nconst HOME := []",
            "the `HOME` of another extension",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("rules/site.stellar", site);
        scratch.write("rules/other.stellar", other);
        scratch.run(&["check", "--strict", "--rules", "rules"]).fails(1, message);
    }
}
