//! Codes, ranges and fixes, on text that was never saved.

use std::sync::Arc;

use serde_json::{Value, json};
use sidereal::authoring::check;
use sidereal::{Code, Diagnostic, Unsaved};

use crate::common::{Scratch, project};

fn problems(scratch: &Scratch, text: &str) -> Vec<Diagnostic> {
    let mut unsaved = Unsaved::default();
    unsaved.insert(scratch.path("new.stellar"), format!("sensor s when true\n{text}"));
    let mut config = scratch.config();
    config.rules = Some(scratch.path(""));
    config.sources = Some(Arc::new(unsaved));
    check(&config, None).problems.0
}

#[test]
fn each_fix_cures_its_problem() {
    let scratch = Scratch::new();
    for (text, code) in [
        ("enrich { a := TO_LOWR(b) }", Code::UnknownFunction),
        ("enrich { a = 1 }", Code::Syntax),
        ("enrich { a-b := 1 }", Code::Syntax),
        ("enrich { a := b = 1 }", Code::Syntax),
        ("enrich { a := b === 1 }", Code::Syntax),
        ("enrich { a := b <> 1 }", Code::Syntax),
        ("enrich { a := b & c }", Code::Syntax),
        ("enrich { a := b In c }", Code::Syntax),
        ("enrich { a := b – 1 }", Code::Syntax),
        ("enrich { a := 1; }", Code::Syntax),
        ("enrich { a := then == 1 }", Code::Syntax),
        ("# A comment", Code::Syntax),
        ("aggregate SUN", Code::UnknownName),
        ("alert \"A\" {\n when a\n scor 1\n}", Code::Syntax),
        (
            "alert \"A b\" { when a }\nsuppress \"S\" {\n when b\n covers [\"A c\"]\n}",
            Code::UnknownName,
        ),
        ("track t {\n per k\n window 1m\n n := DISTINC(x)\n emit when n\n}", Code::InvalidTracker),
    ] {
        let problem = problems(&scratch, text).remove(0);
        assert_eq!(problem.code, Some(code), "{text}");
        let fix = problem.fix.unwrap_or_else(|| panic!("no fix for {text}"));
        let mut fixed = fix.span.source().text().to_owned();
        fixed.replace_range(fix.span.range(), &fix.replacement);
        assert_eq!(problems(&scratch, fixed.split_once('\n').unwrap().1), [], "{fixed}");
    }
}

#[test]
fn json_has_the_code_the_range_and_the_fix() {
    let scratch = Scratch::new();
    scratch.write("s.stellar", "sensor s when true\r\nenrich { a := ['é', TO_LOWR(b)] }");
    let report = &scratch.run(&["check", "--rules", "s.stellar", "--json"]).events()[0];
    let problem = &report["problems"][0];
    let range = json!({"start": {"line": 2, "column": 21}, "end": {"line": 2, "column": 28}});
    assert_eq!([&problem["code"], &problem["range"]], [&json!("unknown-function"), &range]);
    assert_eq!(problem["fix"], json!({"range": range, "replacement": "TO_LOWER"}));
}

#[test]
fn every_recorded_problem_has_a_code_that_the_manual_lists() {
    let manual = std::fs::read_to_string(project("docs/authoring.md")).unwrap();
    let scratch = Scratch::new();
    let cases = project("tests/language/diagnostics").read_dir().unwrap();
    for case in cases.map(|entry| entry.unwrap().path()) {
        if case.extension().is_some_and(|extension| extension == "stderr") {
            continue;
        }
        let mut config = scratch.config();
        config.rules = Some(case);
        for problem in check(&config, None).problems.0 {
            let Value::String(code) = json!(problem.code) else { panic!("no code: {problem}") };
            assert!(manual.contains(&format!("| `{code}` |")), "{code}");
        }
    }
}

#[test]
fn lints_know_that_an_assignment_hides_a_constant() {
    let text = "const LIMIT := 5\nenrich {\n a := LIMIT\n let LIMIT := b\n}\nalert \"A\" { when LIMIT > 1 }";
    assert_eq!(problems(&Scratch::new(), text), []);
}
