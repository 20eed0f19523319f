//! The model-labelled cases of `cases.jsonl`, whose `basis` names what each answer rests on.

use serde_json::Value;

use crate::common::project;
use crate::{SENSOR, command, fired, run, scratch_with};

#[test]
fn each_case_gives_its_matches_and_findings() {
    let cases = std::fs::read_to_string(project("tests/sigma/cases.jsonl")).unwrap();
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (name, rule) = (&case["name"], case["rule"].as_str().unwrap());
        let is_windows = rule.contains("product: windows");
        let scratch = scratch_with(if is_windows { "extend all" } else { SENSOR }, rule);
        if !case["error"].is_null() {
            assert_eq!(command(&scratch, &["check"]).code, 1, "{name}");
            continue;
        }
        let events = case["events"].as_array().unwrap();
        let output = run(&scratch, events).events();
        let is_hit = |at: &usize| {
            fired(&output[*at], "name").iter().any(|it| rule.contains(&format!("title: {it}\n")))
        };
        let matches = Vec::from_iter((0..events.len()).filter(is_hit));
        assert_eq!(Value::from(matches), case["matches"], "{name}");
        let findings = (events.len()..output.len()).filter(is_hit).count() as u64;
        assert_eq!(findings, case["findings"].as_u64().unwrap_or(0), "{name}");
    }
}
