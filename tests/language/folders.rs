//! Nothing in a folder of rules is left out, or turned off, in silence.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::common::{Live, Scratch};

#[test]
fn subfolders_are_read_once_but_for_their_json_and_what_is_hidden() {
    let scratch = Scratch::new();
    scratch.write("rules/z.stellar", "sensor z when true\nenrich { by := 'z' }");
    scratch.write("rules/x/y/b.stellar", "sensor b when true\nenrich { by := 'b' }");
    scratch.write("rules/x/events.json", "[1]");
    scratch.write("rules/.git/old.stellar", "broken");
    symlink(scratch.path("rules"), scratch.path("rules/x/circle")).unwrap();
    symlink(scratch.path("rules/z.stellar"), scratch.path("rules/x/again.stellar")).unwrap();
    let done = scratch.pipe(&["run", "--rules", "rules"], "{}").succeeds();
    assert_eq!(done.events(), [json!({"by": "b"})]);
    scratch.write("rules/x/typo.stellar", "sensr typo");
    scratch.run(&["check", "--rules", "rules"]).fails(1, "typo.stellar:1");
}

#[test]
fn a_file_that_appears_in_a_subfolder_is_loaded_at_once() {
    let scratch = Scratch::new();
    scratch.write("rules/a.stellar", "sensor a when true\nenrich { n := 0 }");
    scratch.write("rules/site/notes.txt", "");
    let mut live = Live::start(scratch.command(&["run", "--rules", "rules"]));
    live.ask_until("{}", "n", 0);
    scratch.write("rules/site/new/b.stellar", "extend a\nenrich { n := 1 }");
    live.ask_until("{}", "n", 1);
    scratch.write("rules/site/new/b.stellar", "extend a\nenrich { n := 22 }");
    live.ask_until("{}", "n", 22);
}

#[test]
fn a_sensor_that_takes_the_events_of_another_is_reported() {
    let scratch = Scratch::new();
    scratch.pipe(&["table", "load", "threat", "-"], "192.0.2.1\n").succeeds();
    scratch.run(&["init", "copied"]).succeeds();
    scratch.write("extended/site.stellar", "extend zeek_dns");
    for rules in ["copied", "extended"] {
        scratch.run(&["check", "--strict", "--rules", rules]).succeeds();
        scratch.write(&format!("{rules}/my_dns.stellar"), "sensor my_dns when exists(query)");
        let message = "the sensor `my_dns` takes events that are meant for `zeek_dns`";
        scratch.run(&["check", "--strict", "--rules", rules]).fails(1, message);
        scratch.run(&["test", "--rules", rules]).fails(0, message);
        let done = crate::routing::run(&scratch, &["--rules", rules], &[]);
        assert!(done.stderr.contains(message), "{}", done.stderr);
    }
}

#[test]
fn a_constant_that_fails_is_one_error_at_load() {
    let scratch = Scratch::new();
    scratch.write("c.stellar", "sensor c when B\nconst A := [1 / 0]\nconst B := LENGTH(A)");
    let done = scratch.pipe(&["run", "--rules", "c.stellar"], "{}");
    let done = done.fails(2, "the constant `A` fails: division by zero");
    assert_eq!(done.stderr.matches("error:").count(), 1, "{}", done.stderr);
}

#[test]
fn metrons_profiles_and_transformations_are_reported_as_ignored() {
    let scratch = Scratch::new();
    for (name, text) in [
        ("global.json", "{}"),
        ("enrichments/bro.json", r#"{"enrichment": {}}"#),
        ("indexing/bro.json", r#"{"hdfs": {}}"#),
        ("parsers/yaf.json", r#"{"fieldTransformations": []}"#),
        ("profiler.json", r#"{"profiles": []}"#),
    ] {
        scratch.write(&format!("metron/{name}"), text);
    }
    let check = || scratch.run(&["check", "--strict", "--rules", "metron"]);
    check().succeeds();
    scratch.write("metron/profiler.json", r#"{"profiles": [{"profile": "p"}]}"#);
    scratch.write("metron/parsers/bro.json", r#"{"fieldTransformations": [{}]}"#);
    check()
        .fails(1, "the `profiles` in metron/profiler.json are ignored")
        .fails(1, "the `fieldTransformations` in metron/parsers/bro.json are ignored");
}
