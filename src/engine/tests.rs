//! What an engine does that its results do not show.

use std::sync::Arc;

use fastrand::Rng;

use super::Engine;
use crate::compile::{Compiled, Config};
use crate::eval::CompileOptions;
use crate::resources::Snapshot;

const FIELDS: &[&str] = &["a", "b", "c", "n.x", "copy", "broken", "TO_LOWER(a)", "LENGTH(b)"];
const TEXTS: &[&str] = &[
    "''",
    "'ab'",
    "'AB'",
    "'bc'",
    "'7'",
    "'7.0'",
    "'true'",
    "'é'",
    "'K'",
    "'abcdefghijklmnopqrstuvwxyz'",
];
const OTHERS: &[&str] = &[
    "7",
    "7.0",
    "0",
    "-0.0",
    "-3",
    "9007199254740993",
    "true",
    "false",
    "null",
    "[7]",
    "(3 + 4)",
    "(1 / 0)",
];
const PATTERNS: &[&str] =
    &["'.*ab.*'", "'(?i)ab[0-9]?'", "'a|bc'", "'.*'", "'(?iu)k'", "'(?=a)ab'", "'[0-9]+'"];
const VALUES: &[&str] = &[
    "null",
    "7",
    "7.0",
    "0",
    "-0.0",
    "-4.5",
    "9007199254740992",
    "true",
    "false",
    r#""""#,
    r#""ab""#,
    r#""xABc""#,
    r#""abc""#,
    r#""7""#,
    r#""07""#,
    r#""TRUE""#,
    r#""É""#,
    r#""\u212a""#,
    r#""ab\nbc""#,
    r#""abcdefghijklmnopqrstuvwxyz""#,
    "[]",
    r#"["ab", "7"]"#,
    "[7]",
    r#"{"ab": 1}"#,
];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn constant(random: &mut Rng) -> &'static str {
    let choices = if random.bool() { TEXTS } else { OTHERS };
    pick(random, choices)
}

fn condition(random: &mut Rng, depth: usize) -> String {
    let field = pick(random, FIELDS);
    let text = pick(random, TEXTS);
    let constant = constant(random);
    let inner = |random: &mut Rng| condition(random, depth + 1);
    match random.usize(..if depth < 2 { 20 } else { 13 }) {
        0 => field.to_owned(),
        1 => format!("exists({field})"),
        2 => format!("{field} == {constant}"),
        3 => format!("{constant} {} {field}", pick(random, &["==", "!=", "<"])),
        4 => format!("{field} {} {constant}", pick(random, &["<", "<=", ">", ">="])),
        5 => format!("{field} in [{constant}, {text}]"),
        6 | 7 => format!("{text} in {field}"),
        8 => format!(
            "{}({field}, {text})",
            pick(random, &["STARTS_WITH", "ENDS_WITH", "WILDCARD_MATCH"])
        ),
        9 => format!("CONTAINS_ANY({field}, [{text}, {}])", pick(random, TEXTS)),
        10 => format!(
            "{}({field}, {})",
            pick(random, &["REGEXP_MATCH", "REGEXP_SEARCH"]),
            pick(random, PATTERNS)
        ),
        11 => format!("holds({field}, {text})"),
        12 => format!(
            "LENGTH(FILTER([{constant}, {text}], x -> x == {})) > 0",
            pick(random, &["a", "7"])
        ),
        13 => format!("not({})", inner(random)),
        14 | 15 => format!("({} or {})", inner(random), inner(random)),
        _ => format!("({} and {})", inner(random), inner(random)),
    }
}

fn event(random: &mut Rng) -> String {
    let [a, b, c, x] = [(); 4].map(|()| pick(random, VALUES));
    format!(r#"{{"a": {a}, "b": {b}, "c": {c}, "n": {{"x": {x}}}}}"#)
}

#[test]
fn optimising_changes_no_result() {
    let mut random = Rng::with_seed(1);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("random.stellar");
    for _ in 0..8 {
        let mut rules =
            String::from("sensor random when true\ndef holds(text, part) := part in text\n");
        rules += "enrich {\n copy := b\n broken := c + 1\n}\n";
        for number in 0..120 {
            let kind = pick(&mut random, &["alert", "triage"]);
            rules += &format!(
                "{kind} \"{number}\" {{\n when {}\n score 1\n}}\n",
                condition(&mut random, 0)
            );
        }
        std::fs::write(&path, &rules).unwrap();
        let loaded = Config { rules: Some(path.clone()), ..Config::default() }.load_rules();
        let mut handles = [false, true].map(|unoptimised| {
            let options = CompileOptions { unoptimised, ..CompileOptions::default() };
            let compiled = Compiled::new(&loaded, &Config::default(), options)
                .unwrap_or_else(|problems| panic!("{problems}"));
            Engine::with_snapshot(compiled, Snapshot::default()).handle()
        });
        for _ in 0..100 {
            let event = event(&mut random);
            let [optimised, plain] = handles.each_mut().map(|handle| {
                let mut out = Vec::new();
                handle.process(event.as_bytes(), &mut out).unwrap();
                String::from_utf8(out).unwrap()
            });
            assert_eq!(optimised, plain, "{rules}");
        }
    }
}

#[test]
fn new_rows_do_not_recompile_the_rules_and_an_edit_does() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let rules = "sensor s when true\ntable t from \"t.csv\" key k\nenrich { v := LOOKUP('t', k) }";
    write("s.stellar", rules);
    write("t.csv", "k,row\na,old\n");
    let config = Config { rules: Some(folder.path().into()), ..Config::default() };
    let first = Engine::load(&config).unwrap();

    write("t.csv", "k,row\na,newer\n");
    let second = first.reload().unwrap();
    assert!(Arc::ptr_eq(&first.compiled, &second.compiled));
    let mut out = Vec::new();
    second.handle().process(br#"{"k":"a"}"#, &mut out).unwrap();
    assert!(String::from_utf8(out).unwrap().contains("newer"));

    for (file, text) in [("s.stellar", &*rules.replace("v :=", "w :=")), ("u.stellar", "sensor u")]
    {
        let before = second.reload().unwrap();
        write(file, text);
        assert!(!Arc::ptr_eq(&before.compiled, &before.reload().unwrap().compiled), "{file}");
    }
}

#[test]
fn the_packaged_sensors_lose_nothing_but_their_tests_when_they_are_loaded_to_run() {
    let config = Config::default();
    let [whole, running] = [config.load_rules(), config.load_rules_to_run()].map(|loaded| {
        let expressions = loaded.sensors.iter().flat_map(crate::model::walk::running);
        let tests: usize = loaded.sensors.iter().map(|sensor| sensor.tests.len()).sum();
        (Vec::from_iter(expressions.map(|it| it.canonical())), tests)
    });
    assert!(whole.0 == running.0 && whole.1 > 100 && running.1 == 0);
}
