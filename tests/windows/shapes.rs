//! `shape`, `alias` and `import ... when`, on which the `windows` sensor rests.

use serde_json::{Value, json};

use crate::common::{Scratch, json_lines};

const SENSOR: &str = r#"
sensor s when true
shape wrapped {
  when exists(kind)
  from data, "other.*"
  let twice := double(n)
  computed := double(twice)
  renamed := old
  hidden := null
  map := {'key': n}
}
def double(x) := x * 2
"#;

fn scratch(rules: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.stellar", format!("{SENSOR}{rules}"));
    scratch
}

/// What the expression gives for each event.
fn read(expression: &str, events: &[Value]) -> Value {
    let scratch = scratch(&format!("enrich {{ out := [{expression}] }}"));
    let done = scratch.pipe(&["run", "--rules", "s.stellar"], json_lines(events)).succeeds();
    let results = done.events().into_iter().zip(events).map(|(mut output, input)| {
        let result = output.as_object_mut().unwrap().shift_remove("out");
        assert_eq!(&output, input, "the event must come out as it came");
        result.unwrap()[0].clone()
    });
    results.collect()
}

#[test]
fn a_field_is_found_however_its_object_is_spelled() {
    let events = [
        json!({"a": {"b": "x\\y"}}),
        json!({"kind": 1, "a.b": "x\\y"}),
        json!({"kind": 1, "data": {"a": {"b": "x\\y"}}}),
        json!({"kind": 1, "data.a.b": "x\\y"}),
        json!({"kind": 1, "data": {"a.b": "x\\y"}, "data.a": {"c": 1}}),
        json!({"kind": 1, "data": {" a": {"b ": "x\\y"}}}),
        json!({"kind": 1, "other": {"first": {"c": 1}, "second": {"a": {"b": "x\\y"}}}}),
        json!({"kind": 1, "other.any.a.b": "x\\y"}),
    ];
    assert_eq!(read("a.b", &events), json!(vec!["x\\y"; events.len()]));
    assert_eq!(
        read("a.b", &[json!({"kind": 1, "data": {"a": [{"b": 1}, {"b": 2}]}})]),
        json!([[1, 2]])
    );
    let elsewhere = [
        json!({"data": {"a": 1}}),
        json!({"kind": 1, "other": {"a": 1}}),
        json!({"kind": 1, "other": {"x": {"y": {"a": 1}}}}),
    ];
    assert_eq!(read("a", &elsewhere), json!([null, null, null]));
}

#[test]
fn an_assignment_comes_first_then_each_object_and_then_the_top_level() {
    let events = [
        json!({"kind": 1, "renamed": 4, "other": {"x": {"renamed": 3}}, "data": {"renamed": 2, "old": 1}}),
        json!({"kind": 1, "renamed": 4, "other": {"x": {"renamed": 3}}, "data": {"renamed": 2}}),
        json!({"kind": 1, "renamed": 4, "other": {"x": {"renamed": 3}}, "data": {"renamed": null}}),
        json!({"kind": 1, "renamed": 4}),
    ];
    assert_eq!(read("renamed", &events), json!([1, 2, 3, 4]));
    let event = json!({"kind": 1, "n": 3, "hidden": 1, "twice": "own"});
    assert_eq!(read("[hidden, twice, map.key]", &[event]), json!([[null, "own", 3]]));
}

#[test]
fn an_assignment_runs_only_when_read_and_leaves_a_lambda_alone() {
    let event = json!({"kind": 1, "n": 3});
    assert_eq!(read("MAP([1, 2], x -> computed + x)", &[event]), json!([[13, 14]]));
    assert_eq!(read("n", &[json!({"kind": 1, "n": "no number"})]), json!(["no number"]));
}

#[test]
fn a_field_that_chose_the_shape_is_read_anew_among_many_rules() {
    let many = (0..200).map(|n| format!("alert \"{n}\" {{ when field{n} == 1 }}\n"));
    let scratch = scratch(&(many.collect::<String>() + "alert \"Last\" { when kind == 2 }"));
    let event = r#"{"kind":1,"data":{"kind":2,"field199":1}}"#;
    let output = scratch.pipe(&["run", "--rules", "s.stellar"], event).succeeds().events();
    let fired = [0, 1].map(|n| &output[0][format!("threat.triage.rules.{n}.name")]);
    assert_eq!(fired, ["199", "Last"]);
}

#[test]
fn data_cannot_raise_an_alert() {
    assert_eq!(read("1", &[json!({"kind": 1, "data": {"is_alert": true}})]), json!([1]));
}

#[test]
fn the_authoring_commands_know_the_shapes() {
    let scratch =
        scratch("alert \"A\" { when UserName == 'ana' and computed > 0 or UserNme == 'b' }");
    scratch.write("log", r#"{"kind":1,"other":{"x":{"User Name":"ana","n":1}}}"#);
    let run = |arguments: &[&str]| scratch.run(&[arguments, &["--rules", "s.stellar"]].concat());

    let checked = run(&["check", "--events", "log"]);
    let report = checked.stdout + &checked.stderr;
    assert_eq!(report.matches("warning:").count(), 1, "{report}");
    assert!(report.contains("`UserNme`") && report.contains("did you mean `UserName`"), "{report}");

    let explained = run(&["explain", "log", "--json"]).succeeds().events().remove(0);
    assert_eq!((&explained["shape"], &explained["is_alert"]), (&json!("wrapped"), &json!(true)));

    let typed =
        "%load log\n%sensor s\nFORMAT('%s-%s', UserName, computed)\n%count UserName == 'ana'\n";
    let shell = scratch.pipe(&["repl", "--rules", "s.stellar"], typed).succeeds();
    assert!(shell.stdout.contains("ana-4") && !shell.stderr.contains("no event has"), "{shell:?}");
}

#[test]
fn an_import_with_a_condition_acts_only_where_that_holds() {
    let scratch = Scratch::new();
    scratch.write(
        "rules/s.stellar",
        "sensor s when true\nimport \"outer.stellar\" when n > 0\nenrich { last := [a, b, c] }",
    );
    scratch.write(
        "rules/outer.stellar",
        "enrich { let a := 1 }\nimport \"inner.stellar\" when n != 1\nenrich {\n let n := 0\n let c := 3 }
         alert \"Outer\" { when not exists(absent) }
         track seen {\n per k\n window 1h\n count := COUNT()\n emit when count >= 1 }",
    );
    scratch.write("rules/inner.stellar", "enrich { let b := 2 }");
    let events =
        (0..3).map(|n| format!("{}\n", json!({"n": n, "k": n, "a": "own", "timestamp": 1})));
    scratch.write("log", events.collect::<String>());
    let output = scratch.run(&["run", "--rules", "rules", "log"]).succeeds().events();
    let outline = output.iter().map(|it| json!([it["k"], it["last"], it["is_alert"]]));
    let expected = json!([
        [0, [null, null, null], null],
        [1, [1, null, 3], true],
        [2, [1, 2, 3], true],
        [1, null, null],
        [2, null, null],
    ]);
    assert_eq!(outline.collect::<Value>(), expected);

    let checked = scratch.run(&["check", "--rules", "rules"]).succeeds();
    assert!(!(checked.stdout + &checked.stderr).contains("is never used"));
    let shell = scratch.pipe(&["repl", "--rules", "rules"], "%load log\n%sensor s\n[b, 7]\n");
    assert!(shell.succeeds().stdout.replace(' ', "").contains("[null,7]"));
}

#[test]
fn a_sensor_of_the_name_outranks_an_alias() {
    let scratch = Scratch::new();
    scratch.write("rules/a.stellar", "sensor a\nalias old\nalias b\nenrich { by := 'a' }");
    scratch.write("rules/b.stellar", "sensor b\nenrich { by := 'b' }");
    let events = "{\"source.type\":\"old\"}\n{\"source.type\":\"b\"}\n";
    let output = scratch.pipe(&["run", "--rules", "rules"], events).succeeds().events();
    assert_eq!([&output[0]["by"], &output[1]["by"]], ["a", "b"]);
}
