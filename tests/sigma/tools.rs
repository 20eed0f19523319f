//! Sigma rules in the commands that take any rules.

use serde_json::json;
use sidereal::authoring::{Workspace, check};

use crate::common::Live;
use crate::{OPTIONS, SENSOR, command, rule, run, scratch_with, titles};

fn two_rules() -> String {
    let first = rule("First", "{sel: {f: a}, condition: sel}");
    format!(
        "id: first-id\n{first}{}",
        rule("Second", "{sel: {f: a, g|contains: b}, condition: sel}")
    )
}

#[test]
fn a_suppression_and_a_test_name_a_rule_by_its_title_or_id() {
    let scratch = scratch_with(SENSOR, &two_rules());
    scratch.write("rules/other.stellar", "sensor other when exists(other)");
    let site = "extend all
        suppress 'Known' {\n when user == 'kim'\n covers ['first-id', 'Second']\n }
        test 'both fire' {\n given {'f': 'a', 'g': 'b'}\n expect FIRED('First') and FIRED('Second')\n }";
    scratch.write("rules/site.stellar", site);
    let events = ["kim", "ana"].map(|user| json!({"f": "a", "g": "b", "user": user}));
    assert_eq!(titles(&run(&scratch, &events)), ["", "First Second"]);
    assert!(command(&scratch, &["test"]).succeeds().stdout.contains("1 test passed"));
}

#[test]
fn a_tracker_sees_the_score_of_a_sigma_alert() {
    let tracker = "track risk {\n per host\n window 1h\n risk := SUM(threat.triage.score)\n emit when risk > 50\n}";
    let scratch = scratch_with(&format!("{SENSOR}{tracker}"), &two_rules());
    let output =
        run(&scratch, &[1, 2].map(|at| json!({"timestamp": at, "f": "a", "host": "h"}))).events();
    assert_eq!(output[2]["risk"], 80.0);
}

#[test]
fn explain_shows_the_rules_that_fired_and_on_request_the_line_that_stopped_another() {
    let scratch = scratch_with(SENSOR, &two_rules());
    scratch.write("event.json", r#"{"f": "a", "g": "c"}"#);
    let all = command(&scratch, &["explain", "event.json"]).succeeds().stdout;
    assert!(all.contains("sigma \"First\" fired  sigma/rules.yml:2"), "{all}");
    assert!(all.contains("1 Sigma rule did not fire") && !all.contains("Second"), "{all}");
    let one = command(&scratch, &["explain", "event.json", "--only", "second"]).succeeds().stdout;
    assert!(one.contains("g|contains: b → false  ← stopped it"), "{one}");
}

#[test]
fn explain_finds_a_correlation_by_its_title_or_id() {
    let correlation = "title: Said twice\nname: twice\nid: c-1
correlation: {type: event_count, rules: [First], timespan: 1m, condition: {gte: 2}}";
    let scratch = scratch_with(SENSOR, &(two_rules() + correlation));
    scratch.write("event.json", r#"{"f": "a", "timestamp": 1}"#);
    let explain = |only| command(&scratch, &["explain", "event.json", "--only", only]);
    for only in ["said twice", "c-1"] {
        assert!(explain(only).succeeds().stdout.contains("track sigma_twice"), "{only}");
    }
    explain("First").fails(2, "under that correlation");
}

#[test]
fn a_strict_check_beside_the_packaged_sensors_passes() {
    let rule = rule("Any", "{sel: {f: a}, condition: sel}").replace("test", "windows");
    let scratch = scratch_with("", &rule);
    scratch.run(&["check", "--strict", "--sigma", "sigma"]).succeeds();
}

#[test]
fn every_command_tells_of_a_rule_that_it_skips() {
    let rules = two_rules() + &rule("Bad", "{sel: {f|contain: a}, condition: sel}");
    let scratch = scratch_with(SENSOR, &rules);
    scratch.write("event.json", r#"{"f": "a"}"#);
    for line in [
        "alerts event.json",
        "backtest event.json",
        "explain event.json",
        "test",
        "repl --events event.json",
    ] {
        let arguments = Vec::from_iter(line.split(' ').chain(OPTIONS));
        let said = scratch.pipe(&arguments, "%backtest\n%explain\n").succeeds().stderr;
        assert_eq!(said.matches("skipped a Sigma rule").count(), 1, "{line}: {said}");
    }
}

#[test]
fn a_new_or_edited_file_is_picked_up_by_a_run() {
    let scratch = scratch_with(SENSOR, &two_rules());
    let mut run = Live::start(scratch.command(&[&["run"][..], &OPTIONS].concat()));
    let event = r#"{"f": "z"}"#;
    assert!(run.ask(event)["is_alert"].is_null());
    for title in ["Third", "Fourth"] {
        scratch.write("sigma/new/rule.yml", rule(title, "{sel: {f: z}, condition: sel}"));
        run.ask_until(event, "threat.triage.rules.0.name", title);
    }
    assert!(run.close().success());
}

#[test]
fn an_editor_gets_the_problems_of_an_unsaved_rule() {
    let scratch = scratch_with(SENSOR, &two_rules());
    let mut config = scratch.config();
    config.rules = Some(scratch.path("rules"));
    config.sigma = vec![scratch.path("sigma")];
    for file in ["sigma/rules.yml", "elsewhere.yml"].map(|it| scratch.path(it)) {
        let mut workspace = Workspace::new(config.clone());
        workspace.edit(&file, &rule("New", "{sel: {f|contain: a}, condition: sel}"));
        let problems = check(workspace.document(&file).unwrap().config(), None).problems.0;
        assert_eq!(problems[0].fix.as_ref().unwrap().replacement, "contains");
    }
}
