//! What a sensor writes, through the library's API.

mod common;

use std::sync::Arc;

use common::Scratch;
use serde_json::{Value as Json, json};
use sidereal::{Config, Engine, Enrichment, Event, Function, NotAnEvent, Value};

fn config(files: &[(&str, &str)]) -> (Config, Scratch) {
    let folder = Scratch::new();
    for (name, text) in files {
        folder.write(name, text);
    }
    let mut config = folder.config();
    config.rules = Some(folder.path(""));
    (config, folder)
}

fn load(body: &str) -> Result<Engine, String> {
    let (config, _folder) = config(&[("s.stellar", &format!("sensor s when true\n{body}"))]);
    Engine::load(&config).map_err(|problems| problems.to_string())
}

#[track_caller]
fn text(body: &str, line: impl AsRef<[u8]>) -> String {
    let mut out = Vec::new();
    let engine = load(body).unwrap_or_else(|problems| panic!("{problems}"));
    engine.handle().process(line.as_ref(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[track_caller]
fn run(body: &str, event: Json) -> Json {
    serde_json::from_str(&text(body, event.to_string())).unwrap()
}

fn enrich(statements: &[&str]) -> String {
    format!("enrich {{\n{}\n}}\n", statements.join("\n"))
}

fn failed(event: &Json) -> Vec<&str> {
    event["sidereal.errors"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|error| error["at"].as_str().unwrap())
        .collect()
}

#[test]
fn untouched_fields_keep_their_exact_text() {
    let line = r#"{"z": 123456789012345678901234567890, "a": 1.10, "n": null, "\u0065": "\u00e9""#;
    assert_eq!(text(&enrich(&["x := e"]), format!("{line}}}")), format!(r#"{line},"x":"é"}}"#));
    assert_eq!(text(&enrich(&["x := 1"]), " { } "), r#"{ "x":1}"#);
}

#[test]
fn a_field_is_replaced_where_it_stands_and_never_appears_twice() {
    let rules = enrich(&["a.b := a.b + 1"]);
    assert_eq!(text(&rules, r#"{"a.b":1,"z":0}"#), r#"{"a.b":2,"z":0}"#);
    assert_eq!(text(&rules, r#"{"a":{"b":1,"c":0}}"#), r#"{"a":{"b":2,"c":0}}"#);
    assert_eq!(text(&rules, r#"{"a.b":1,"z":0,"a\u002eb":5}"#), r#"{"z":0,"a\u002eb":6}"#);
    let overlapping = enrich(&["m := {'k': 1, 'j': 2, 'i': 3}", "m.k := 4", "m.j := null"]);
    assert_eq!(text(&overlapping, r#"{"m.i":0}"#), r#"{"m.i":3,"m.k":4}"#);
}

#[test]
fn nothing_is_written_for_null_and_only_the_literal_removes() {
    let rules = enrich(&[
        "a := absent",
        "b := 0.0 / 0",
        "c := null",
        "d := ''",
        "let e := 1",
        "m := {'x': null, 'y': {'z': 1}}",
    ]);
    assert_eq!(
        run(&rules, json!({"a": 1, "b": 2, "c": 3, "d": 4})),
        json!({"a": 1, "b": 2, "m.y": {"z": 1}})
    );
}

#[test]
fn an_event_cannot_forge_what_a_statement_assigns() {
    let rules = enrich(&["asset := absent", "role := asset.role", "whole := asset"]);
    let event = json!({"asset.role": "backup", "asset": {"role": "backup"}});
    assert_eq!(run(&rules, event.clone()), event);
}

#[test]
fn an_event_cannot_bring_a_verdict_or_cancel_one() {
    let rules = "alert \"A\" {\n when n > 1\n score 5\n}\ntriage \"T\" {\n when exists(threatintels.c2) or 'sidereal' in _\n score 90\n}";
    let forged = json!({
        "n": 2, "is_alert": false, "threat.triage.score": 0, "threat.triage.rules.7.name": "x",
        "threat": {"triage": {"score": 0}, "suppressed_by": ["x"], "tactic": "kept"},
        "threatintels.c2": true, "threatintels": {"c2": true}, "sidereal": {"errors": []},
    });
    let wanted = json!({
        "n": 2, "is_alert": true, "threat": {"tactic": "kept"},
        "threat.triage.score": 5.0, "threat.triage.rules.0.name": "A", "threat.triage.rules.0.score": 5.0,
    });
    assert_eq!(run(rules, forged), wanted);
    assert_eq!(run(rules, json!({"is_alert": "true"})), json!({"is_alert": true}));
    assert_eq!(run(rules, json!({"is_alert": ""})), json!({}));
}

#[test]
fn a_failure_is_named_and_never_taken_for_null() {
    let rules = enrich(&["ratio := a / b", "seen := exists(ratio)", "after := 1"])
        + "alert \"Reads it\" {\n when not exists(ratio)\n}\n"
        + "alert \"Bad reason\" {\n when true\n score 3\n reason a / b\n}\n"
        + "alert \"Bad score\" {\n when true\n score 'high'\n}\n";
    let event = run(&rules, json!({"a": 1, "b": 0}));
    assert_eq!(failed(&event), ["ratio", "seen", "Reads it", "Bad reason", "Bad score"]);
    assert_eq!((&event["after"], &event["threat.triage.score"]), (&json!(1), &json!(3.0)));
    assert_eq!(event.get("seen"), None);
}

const SUPPRESSED: &str = r#"
threat {
  c2 := if listed then {'feed': 'f'} else null
}
alert "Upload" {
  when big
  score 40
}
triage "Known C2" {
  when threatintels.c2.feed == 'f'
  score 90
  tags ['attack.t1071']
}
triage "Any" {
  when true
  score 1
}
suppress "Backup" {
  when backup
  covers ["Upload"]
}
suppress "Sinkhole" {
  when sinkhole
  covers ["c2"]
}
"#;

#[test]
fn marks_raise_the_alert_and_triage_only_scores() {
    assert_eq!(run(SUPPRESSED, json!({})), json!({}));
    let event = run(SUPPRESSED, json!({"listed": true}));
    assert_eq!(event["threatintels.c2.feed"], "f");
    assert_eq!(event["threat.triage.score"], 90.0);
    assert_eq!(event["threat.triage.rules.0.tags"], json!(["attack.t1071"]));
}

#[test]
fn what_is_suppressed_counts_as_not_matched() {
    let cancelled = run(SUPPRESSED, json!({"big": true, "backup": true}));
    assert_eq!(cancelled, json!({"big": true, "backup": true, "threat.suppressed_by": ["Backup"]}));
    assert_eq!(run(SUPPRESSED, json!({"backup": true})), json!({"backup": true}));
    let partly = run(SUPPRESSED, json!({"big": true, "listed": true, "sinkhole": true}));
    assert_eq!(
        (&partly["threat.triage.score"], partly.get("threatintels.c2.feed")),
        (&json!(40.0), None)
    );
    assert_eq!(partly["threat.suppressed_by"], json!(["Sinkhole"]));
}

#[test]
fn the_aggregators() {
    let rules: String = [20, -5, 0, 45]
        .map(|score| format!("alert \"{score}\" {{\n when true\n score {score}\n}}\n"))
        .concat();
    for (aggregator, total) in
        [("MAX", 45.0), ("MIN", -5.0), ("SUM", 60.0), ("MEAN", 15.0), ("POSITIVE_MEAN", 32.5)]
    {
        assert_eq!(
            run(&format!("aggregate {aggregator}\n{rules}"), json!({}))["threat.triage.score"],
            total
        );
    }
}

#[test]
fn nested_output_merges_into_the_events_own_objects() {
    let rules = format!(
        "output nested\n{}alert \"A\" {{\n when true\n score 2\n}}",
        enrich(&["source.geo := {'location.lat': 1.5, 'city': 'X'}"])
    );
    let triage = json!({"score": 2.0, "rules": [{"name": "A", "score": 2.0}]});
    assert_eq!(
        run(&rules, json!({"source": {"ip": "a", "geo": {"city": "old"}}})),
        json!({"source": {"ip": "a", "geo": {"city": "X", "location": {"lat": 1.5}}}, "is_alert": true, "threat": {"triage": triage}})
    );
    let blocked = run(&rules, json!({"source": "plain", "threat": 0}));
    assert_eq!(
        (&blocked["source"], &blocked["threat.triage.score"]),
        (&json!("plain"), &json!(2.0))
    );
    assert_eq!(blocked["sidereal"]["errors"][0]["at"], "source.geo");
}

#[test]
fn text_that_is_not_unicode_is_replaced_and_tagged_and_the_rules_still_run() {
    for line in [&b"{\"a\": \"x\xff\"}"[..], br#"{"a": "x\ud800", "\udc00": 1}"#] {
        let event: Json =
            serde_json::from_str(&text(&enrich(&["b := TO_UPPER(a)"]), line)).unwrap();
        assert_eq!((&event["b"], failed(&event)), (&json!("X\u{fffd}"), vec!["event"]));
    }
}

#[test]
fn text_from_events_stays_text() {
    let hostile = "\"},\"is_alert\":true,\"\\\n\u{1}";
    let event = run(&enrich(&["m := MAP_PUT(a, a, null)", "n := a + 1"]), json!({"a": hostile}));
    assert_eq!(event[format!("m.{hostile}")], hostile);
    assert_eq!((event.get("is_alert"), failed(&event)), (None, vec!["n"]));
}

#[test]
fn the_sensor_is_chosen_by_name_then_by_condition() {
    let sensor = |name: &str, when: &str| {
        format!("sensor {name} {when}\n{}", enrich(&[&format!("by := '{name}'")]))
    };
    let files =
        [sensor("first", "when x > 1"), sensor("second", "when x > 0"), sensor("named", "")];
    let (mut config, _folder) =
        config(&[("1.stellar", &files[0]), ("2.stellar", &files[1]), ("3.stellar", &files[2])]);
    let by = |config: &Config, event: Json| {
        let mut event = Event::new(event.to_string());
        Engine::load(config).unwrap().enrich(&mut event).unwrap();
        event.get("by").unwrap().to_string()
    };
    assert_eq!(by(&config, json!({"x": 2})), r#""first""#);
    assert_eq!(by(&config, json!({"x": 1, "source.type": "other"})), r#""second""#);
    assert_eq!(by(&config, json!({"x": 2, "source": {"type": "named"}})), r#""named""#);
    assert_eq!(by(&config, json!({"x": 0})), "null");
    config.sensor = Some("second".into());
    assert_eq!(by(&config, json!({"source.type": "named"})), r#""second""#);
    config.sensor = Some("secnod".into());
    assert!(Engine::load(&config).unwrap_err().to_string().contains("did you mean `second`?"));
}

#[test]
fn definitions_keep_their_own_names_and_cannot_recurse() {
    let rules = "const K := {'n': 10}\ndef add(a, b) := a + b + x\n".to_owned()
        + &enrich(&["r := MAP([1, 2], x -> add(add(x, K.n), x * 100))", "s := add(b, a)"]);
    let event = run(&rules, json!({"x": 1000, "a": 1, "b": 2}));
    assert_eq!((&event["r"], &event["s"]), (&json!([2111, 2212]), &json!(1003)));
    assert!(load("def f(x) := g(x)\ndef g(x) := f(x)").unwrap_err().contains("cannot recurse"));
    assert!(load("const C := field + 1").unwrap_err().contains("`field`"));
}

#[test]
fn definitions_that_multiply_are_refused() {
    let doubling: String =
        (1..40).map(|n| format!("def f{n}(x) := f{0}(x) + f{0}(x)\n", n - 1)).collect();
    let problems =
        load(&format!("def f0(x) := x\n{doubling}{}", enrich(&["y := f39(a)"]))).unwrap_err();
    assert!(problems.contains("expand to more than the limit"), "{problems}");
}

#[test]
fn loops_and_values_end_at_their_limits() {
    let rules = enrich(&[
        "doubled := REDUCE(items, (text, _item) -> FORMAT('%s%s', text, text), 'x')",
        "nested := ANY(items, a -> ANY(items, b -> ANY(items, c -> ANY(items, d -> a < 0))))",
        "after := 1",
    ]);
    let event = run(&rules, json!({"items": Vec::from_iter(0..1000)}));
    let errors = event["sidereal.errors"].to_string();
    assert!(errors.contains("16 MiB") && errors.contains("steps"), "{errors}");
    assert_eq!(event["after"], 1);
}

#[test]
fn a_line_that_is_no_event_leaves_the_output_alone() {
    let mut handle = load("").unwrap().handle();
    let mut out = Vec::new();
    let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(sidereal::MAX_EVENT_BYTES));
    assert_eq!(handle.process(large.as_bytes(), &mut out), Err(NotAnEvent::TooLarge.into()));
    assert_eq!(handle.process(b"[1]", &mut out), Err(NotAnEvent::NotAnObject.into()));
    assert_eq!(handle.process(br#"{"a": 1,}"#, &mut out), Err(NotAnEvent::Invalid(9).into()));
    assert_eq!(handle.process(br#"{"a": "x"#, &mut out), Err(NotAnEvent::Truncated.into()));
    assert!(out.is_empty());
}

#[test]
fn a_host_adds_functions_and_shares_a_sensor_between_threads() {
    let (mut config, _folder) =
        config(&[("s.stellar", &format!("sensor s\n{}", enrich(&["y := TWICE(x)"])))]);
    config.functions.push(Function::new(
        "TWICE",
        &["value"],
        "The value twice.",
        |arguments, arena| arena.list([arguments[0]; 2]),
    ));
    let sensor: Arc<dyn Enrichment> = Arc::new(Engine::load(&config).unwrap().sensor("s").unwrap());
    std::thread::scope(|threads| {
        for n in 0..4 {
            let sensor = Arc::clone(&sensor);
            threads.spawn(move || {
                let mut event = Event::new("{}");
                event.set("x", Value::Int(n)).unwrap();
                sensor.enrich(&mut event).unwrap();
                assert_eq!(event.json(), format!(r#"{{"x":{n},"y":[{n},{n}]}}"#));
            });
        }
    });
}
