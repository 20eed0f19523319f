//! What a test matches, beyond the recorded cases.

use fastrand::Rng;
use serde_json::{Value, json};
use sidereal::authoring::Explainer;
use sidereal::{Config, Engine};

use crate::{SENSOR, command, fired, rule, run, scratch_with, titles};

fn selection(entry: &str) -> String {
    rule("hit", &format!("{{sel: {entry}, condition: sel}}"))
}

/// Which of the lines match.
fn hits(sensor: &str, entry: &str, lines: &[&str]) -> Vec<bool> {
    let scratch = scratch_with(sensor, &selection(entry));
    scratch.write("events.jsonl", lines.join("\n"));
    let done = command(&scratch, &["run", "events.jsonl"]).succeeds();
    titles(&done).iter().map(|title| title == "hit").collect()
}

#[test]
fn a_keyword_is_found_however_the_json_spells_it() {
    let lines = [
        r#"{"a": "x C:\\Temp\/É\" y"}"#,
        r#"{"a": "\u0043:\u005ctemp/\u00e9\u0022"}"#,
        r#"{"a": [{"b": "c:\\temp/é\""}], "c": "c:\\user32.dll"}"#,
        r#"{"c:\\temp/é\"": 1}"#,
        r#"{"a": "c:\\temp/", "b": "é\""}"#,
    ];
    assert_eq!(hits(SENSOR, r#"['c:\temp/é"']"#, &lines), [true, true, true, false, false]);
    assert_eq!(hits(SENSOR, "['temp*é']", &lines), [true, true, true, false, false]);
}

#[test]
fn no_kind_of_value_makes_a_test_fail() {
    let values =
        [json!({"a": 1}), json!([[], null, {"b": [2]}]), json!(true), json!(1.5), json!("")];
    let lines: Vec<_> = values.iter().map(|it| json!({"f": it, "g": it}).to_string()).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    for entry in ["f: x", "f|re: x", "f|cidr: 10.0.0.0/8", "f|gt: 9", "f|hour: 3", "f|cased: x"] {
        assert_eq!(hits(SENSOR, &format!("{{{entry}}}"), &lines), [false; 5], "{entry}");
    }
    assert_eq!(hits(SENSOR, "{f|fieldref: g}", &lines), [true; 5]);
    assert_eq!(
        hits(SENSOR, r#"{f|contains: '"A":1'}"#, &lines),
        [true, false, false, false, false]
    );
}

#[test]
fn a_field_exists_if_its_key_does() {
    let lines = [r#"{"a": {"b": null}}"#, r#"{"a.b": ""}"#, r#"{"a": {"c": null}}"#, r#"{"a": 1}"#];
    assert_eq!(hits(SENSOR, "{a.b|exists: true}", &lines), [true, true, false, false]);
    assert_eq!(hits(SENSOR, "{a.b|exists: False}", &lines), [false, false, true, true]);
}

#[test]
fn a_placeholder_is_the_constant_of_its_name() {
    let sensor = format!("{SENSOR}const Admins := ['root', 'adm_*']\nconst Drive := r'C:\\'");
    let lines = [r#"{"f": "c:\\Root%"}"#, r#"{"f": "C:\\adm_kim%"}"#, r#"{"f": "c:\\kim%"}"#];
    assert_eq!(hits(&sensor, r"{f|expand: '%Drive%%Admins%\%'}", &lines), [true, true, false]);
    let scratch = scratch_with(&sensor, &selection("{f|expand: ['%Admins%', '%Drive%']}"));
    command(&scratch, &["check", "--strict"]).succeeds();
}

#[test]
fn a_regex_may_look_around_and_ends_lines_as_pcre_does() {
    let lines = [r#"{"f": "a\rb"}"#, r#"{"f": "a\nb"}"#, r#"{"f": "ÄXb"}"#];
    assert_eq!(hits(SENSOR, "{f|re: '(?<=a).b'}", &lines), [true, false, false]);
    assert_eq!(hits(SENSOR, "{f|re|i: '(?P<first>ä)x'}", &lines), [false, false, true]);
}

#[test]
fn an_alert_names_the_rule_its_author_and_the_values_that_matched() {
    let sigma = "
title: Whoami
id: 1-2
author: The Rule Team
level: High
tags: [attack.t1033]
logsource: {product: test}
detection:
  program:
    - Image|endswith: '\\whoami.exe'
    - Original: whoami.exe
  words: [' /ALL']
  filter: {User: root}
  condition: program and words and not filter";
    let event =
        json!({"Image": "C:\\Whoami.exe", "Original": "x", "Line": "w /all", "User": "kim"});
    let alert = &run(&scratch_with(SENSOR, sigma), &[event]).events()[0];
    for (field, value) in [
        ("name", "Whoami"),
        ("id", "1-2"),
        ("level", "high"),
        ("author", "The Rule Team"),
        ("reason", "Image: C:\\Whoami.exe, w /all"),
    ] {
        assert_eq!(fired(alert, field), [value]);
    }
    assert_eq!(alert["threat.triage.rules.0.tags"], json!(["attack.t1033"]));
    assert_eq!(alert["threat.triage.score"], 70.0);
}

fn word(rng: &mut Rng, letters: &[&str], most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| *rng.choice(letters).unwrap()).collect()
}

fn random_entry(rng: &mut Rng) -> String {
    let field = format!("f{}", rng.u8(..40).saturating_sub(rng.u8(..80)));
    let modifiers =
        ["", "|contains", "|startswith", "|endswith", "|contains|all", "|contains|cased"];
    let values = (0..rng.choice([1, 2, 10]).unwrap())
        .map(|_| format!("'{}'", word(rng, &["a", "a", "b", "B", "É", "ab", "*", "?"], 5)));
    let values = Vec::from_iter(values).join(", ");
    match rng.u8(..14) {
        0 => format!("[{values}]"),
        1 => format!("{{{field}: null}}"),
        2 => format!("{{{field}|cidr: 10.{}.0.0/{}}}", rng.u8(..2), rng.u8(14..17)),
        3 => format!("{{{field}|re: 'a+B{}'}}", word(rng, &["a", "b"], 2)),
        _ => format!("{{{field}{}: [{values}]}}", rng.choice(modifiers).unwrap()),
    }
}

/// An explanation runs every rule, and shares nothing between them.
#[test]
fn the_index_leaves_out_no_rule_that_would_fire() {
    let mut rng = Rng::with_seed(18);
    let sensor = "sensor test when true
        logsource product test
        logsource product test category one when kind == 1
        logsource product test category one when kind == 2 { f0 := f1 }
        logsource product test category two when kind in [2, 3]
        logsource product test category three when kind == 3 and exists(f0)
        logsource product test category four when kind > 3";
    let conditions =
        ["a and b", "a and b and not c", "a or b and c", "(a or b) and c", "not a and b"];
    let rules = (0..200).map(|number| {
        let [a, b, c] = [(); 3].map(|()| random_entry(&mut rng));
        let category = rng.choice(["null", "one", "one", "two", "three", "four"]).unwrap();
        let condition = rng.choice(conditions).unwrap();
        format!(
            "title: r{number}\nlogsource: {{product: test, category: {category}}}\n\
             detection: {{a: {a}, b: {b}, c: {c}, condition: {condition}}}\n---\n"
        )
    });
    let scratch = scratch_with(sensor, &String::from_iter(rules));
    let mut config: Config = scratch.config();
    config.rules = Some(scratch.path("rules"));
    config.sigma = vec![scratch.path("sigma")];
    let engine = Engine::load(&config).unwrap();
    assert_eq!(engine.warnings(), []);
    let mut handle = engine.handle();
    let mut explainer = Explainer::load(&config).unwrap();
    let mut matches = 0;
    for _ in 0..120 {
        let mut event = json!({"kind": rng.u8(..5)});
        for field in [0, 1, 2, rng.u8(..40), rng.u8(..40)] {
            let text = |rng: &mut Rng| word(rng, &["a", "A", "b", "B", "é"], 9);
            event[format!("f{field}")] = match rng.u8(..10) {
                0 => json!([text(&mut rng), [text(&mut rng)]]),
                1 => json!(format!("10.{}.0.1", rng.u8(..3))),
                2 => Value::Null,
                _ => json!(text(&mut rng)),
            };
        }
        let line = event.to_string();
        let mut out = Vec::new();
        let evaluation = handle.run(line.as_str().into(), &mut out).unwrap();
        let indexed: Vec<_> = evaluation.fired().map(|rule| rule.name.clone()).collect();
        let scores = explainer.explain(line.as_bytes()).unwrap().scores;
        assert_eq!(indexed, Vec::from_iter(scores.into_iter().flat_map(|it| it.name)), "{line}");
        matches += indexed.len();
    }
    assert!(matches > 500, "only {matches} matches were compared");
}

#[test]
fn a_whole_number_matches_with_or_without_its_point() {
    let entries = [("whole", "f: 4688"), ("point", "f: 4688.0"), ("other", "f|neq: 4688")];
    let rules = entries.map(|(title, it)| rule(title, &format!("{{s: {{{it}}}, condition: s}}")));
    let events = [json!(4688.0), json!([1, 4688.0]), json!(4688.5)].map(|f| json!({"f": f}));
    let done = run(&scratch_with(SENSOR, &rules.concat()), &events);
    assert_eq!(titles(&done), ["whole point", "whole point", "other"]);
}
