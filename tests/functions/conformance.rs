//! Runs the expression cases in `tests/conformance`.
//!
//! A case has an `expr`, the event as `vars`, and either `want` or `error`. The results in
//! `expressions/` were recorded from Apache Metron's Stellar (commit 1252573, in UTC), except in
//! `improvements.jsonl`: there Sidereal differs on purpose, `metron` holds Metron's result and
//! `want` is model-labelled. `java/` holds random inputs, and what Java 17 made of them.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;

use crate::{builtins, common};

#[test]
fn expressions_give_their_recorded_results() {
    check_folder("tests/conformance/expressions");
}

#[test]
fn regexes_templates_and_date_patterns_agree_with_java() {
    check_folder("tests/conformance/java");
}

fn check_folder(folder: &str) {
    let files = fs::read_dir(common::project(folder)).unwrap();
    let failures: Vec<_> = files.flat_map(|file| failures_in(&file.unwrap().path())).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

fn failures_in(file: &Path) -> Vec<String> {
    let cases = fs::read_to_string(file).unwrap();
    assert!(!cases.is_empty(), "{} has no cases", file.display());
    cases.lines().filter_map(|line| failure(serde_json::from_str(line).unwrap())).collect()
}

fn failure(mut case: Json) -> Option<String> {
    let event = case.get("vars").map_or("{}".into(), Json::to_string);
    let mut want = case["want"].take();
    let source = case["expr"].as_str().unwrap();
    let problem = match (builtins::evaluate(source, &event), case["error"] == true) {
        (Err(_), true) => return None,
        (Err(error), false) => error,
        (Ok(got), true) => format!("got {got}, wanted an error"),
        (Ok(mut got), false) => {
            if case["unordered"] == true {
                for set in [&mut got, &mut want].into_iter().filter_map(Json::as_array_mut) {
                    set.sort_by_key(Json::to_string);
                }
            }
            if builtins::same(&got, &want, if case["float32"] == true { 1e-6 } else { 1e-9 }) {
                return None;
            }
            format!("got {got}, wanted {want}")
        }
    };
    Some(format!("{}: {source}\n    {problem}", case["id"]))
}
