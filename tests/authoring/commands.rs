//! What no transcript shows.

use std::fs;

use serde_json::Value;

use crate::common::{Scratch, project};

#[test]
fn init_writes_the_packaged_sensors_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.run(&["init", "mine/rules"]).succeeds();
    for (name, _) in sidereal::authoring::packaged_rules() {
        let written = fs::read(scratch.path("mine/rules").join(name)).unwrap();
        assert_eq!(written, fs::read(project("rules").join(name)).unwrap());
    }
    scratch.run(&["init", "mine/rules"]).succeeds();

    let edited = scratch.write("other/common.stellar", "// mine");
    scratch.run(&["init", "other"]).fails(2, "refusing to overwrite other/common.stellar");
    assert_eq!(fs::read_to_string(edited).unwrap(), "// mine");
    assert_eq!(fs::read_dir(scratch.path("other")).unwrap().count(), 1);
}

#[test]
fn backtest_and_explain_agree_with_a_run() {
    let scratch = Scratch::with_authoring_fixture();
    let run =
        |arguments: &[&str]| scratch.run(&[arguments, &["--rules", "rules"]].concat()).succeeds();
    let output = run(&["run", "conn.jsonl"]).events();
    let report = run(&["backtest", "conn.jsonl", "--json"]).events().remove(0);
    assert_eq!(report["alerts"], output.iter().filter(|event| event["is_alert"] == true).count());
    let events = output.iter().filter(|event| event["source.type"] != "sweep");
    let explained = (1..=9).map(|line| {
        let explained = run(&["explain", "conn.jsonl", "--json", "--line", &line.to_string()]);
        explained.events()[0]["output"].clone()
    });
    assert_eq!(explained.collect::<Vec<_>>(), events.cloned().collect::<Vec<Value>>());
}

#[test]
fn check_tells_once_of_a_failure_that_sensors_share() {
    let scratch = Scratch::new();
    scratch.write("rules/shared.stellar", "enrich {\n half := 1 / n\n text := message\n}");
    for name in ["a", "b"] {
        let rules = format!("sensor {name} when exists({name})\nimport 'shared.stellar'");
        scratch.write(&format!("rules/{name}.stellar"), rules);
    }
    let events = "{\"a\": 1, \"n\": 0}\n{\"b\": 1, \"n\": 0}\n";
    let done = scratch.pipe(&["check", "--rules", "rules", "--events", "-"], events).succeeds();
    assert_eq!(done.stderr.matches("failed").count(), 1, "{}", done.stderr);
    assert!(done.stderr.contains("`half` failed 2 times"), "{}", done.stderr);
    assert!(!done.stderr.contains("sidereal.errors"), "{}", done.stderr);
}

#[test]
fn check_leaves_a_spare_spelling_alone_but_not_a_slip() {
    let scratch = Scratch::new();
    let rules = "sensor s when true\nenrich { x := COALESCE(src.ip, src_ip, adress) }";
    scratch.write("s.stellar", rules);
    let event = r#"{"src.ip": 1, "address": 2}"#;
    let done = scratch.pipe(&["check", "--rules", "s.stellar", "--events", "-"], event).succeeds();
    assert!(done.stdout.ends_with(": 1 warning\n") && done.stderr.contains("`adress`"), "{done:?}");
}

#[test]
fn a_test_never_sees_the_store() {
    let scratch = Scratch::new();
    scratch.write("bad.txt", "203.0.113.9\n");
    scratch.run(&["table", "load", "threat", "bad.txt"]).succeeds();
    let rules = "sensor s\nthreat { c2 := INDICATOR('threat', ip) }\n\
                 test \"miss\" {\n given {'ip': '203.0.113.9'}\n expect not is_alert\n}";
    scratch.write("s.stellar", rules);
    assert!(
        scratch.run(&["test", "--rules", "s.stellar"]).succeeds().stdout.contains("1 test passed")
    );
    let run =
        scratch.pipe(&["run", "--rules", "s.stellar", "--sensor", "s"], r#"{"ip":"203.0.113.9"}"#);
    assert_eq!(run.events()[0]["is_alert"], true);
}

#[test]
fn no_report_lets_an_event_steer_the_terminal() {
    let scratch = Scratch::new();
    let rules = "sensor s when true\nenrich { n := text + 1 }\n\
                 alert \"a\" {\n when text or tex\n reason text\n}\n\
                 track t {\n per text\n window 1m\n c := COUNT()\n emit when c > 0\n}";
    scratch.write("s.stellar", rules);
    let event = r#"{"timestamp":1,"text":"a\u001b[2J\u009b\u202e\r","te\u001bx":1}"#;
    scratch.write("log\u{1b}[2J", format!("{event}\n\u{1b}[2J\n"));
    let script = "%event\ntext\nx := text\n%vars\n%count text + 1\n%explain\n%backtest\n%run\n";
    for command in [&["explain"][..], &["backtest"], &["check", "--events"], &["repl", "--events"]]
    {
        for form in
            [&[][..], &["--json"]].into_iter().take(if command[0] == "repl" { 1 } else { 2 })
        {
            let arguments = [command, &["log\u{1b}[2J", "--rules", "s.stellar"], form].concat();
            let done = scratch.pipe(&arguments, script);
            let all = done.stdout + &done.stderr;
            assert!(all.contains(r"a\u001b[2J"), "{arguments:?}: {all}");
            assert!(
                !all.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
                "{arguments:?}: {all:?}"
            );
        }
    }
}

#[test]
fn the_deepest_expression_is_checked_explained_and_typed() {
    let scratch = Scratch::new();
    let deep = format!("{}x{}", "ABS(".repeat(250), ")".repeat(250));
    let rules =
        format!("sensor s when x\nalert \"a\" {{ when {deep} }}\ntest \"t\" {{ expect {deep} }}");
    scratch.write("s.stellar", rules);
    scratch.write("log", r#"{"x": 1}"#);
    let run =
        |arguments: &[&str]| scratch.pipe(&[arguments, &["--rules", "s.stellar"]].concat(), &deep);
    run(&["check", "--events", "log"]).succeeds();
    run(&["explain", "log"]).succeeds();
    run(&["explain", "log", "--json"]).succeeds();
    assert_eq!(run(&["test"]).code, 1);
    assert_eq!(run(&["repl", "--events", "log", "--sensor", "s"]).stdout, "1.0\n");
}

#[test]
fn every_failure_is_reported_and_the_first_hundred_in_detail() {
    let scratch = Scratch::new();
    let expects = "expect x + 1 == 3\n".repeat(101);
    scratch.write("s.stellar", format!("sensor s\ntest \"t\" {{\n{expects}}}"));
    let report = scratch.run(&["test", "--rules", "s.stellar", "--json"]).events().remove(0);
    let failures = report["tests"][0]["failures"].as_array().unwrap();
    assert_eq!(failures.len(), 101);
    assert_eq!(failures[99]["expect"]["parts"][0]["value"], 1);
    assert_eq!(failures[100]["expect"]["parts"], Value::Null);
}

#[test]
fn a_test_warns_of_an_emit_when_that_fails() {
    let scratch = Scratch::new();
    let rules = "sensor s\ntrack t {\n per ip\n window 1m\n last := LAST(ip)\n emit when last > 1\n}\n\
                 test \"t\" {\n given {'ip': 'a', 'timestamp': 1}\n expect true\n}";
    scratch.write("s.stellar", rules);
    let printed = scratch.run(&["test", "--rules", "s.stellar"]).succeeds().stdout;
    assert!(printed.contains("warning: `t` failed: cannot order"), "{printed}");
}

#[test]
fn junit_holds_each_test_and_keeps_its_text_as_text() {
    let scratch = Scratch::new();
    let rules = "sensor s\ntest 'a <b> & \"c\"\\u0001' { expect true }\ntest 'no' { expect 2 < 1 }";
    scratch.write("s.stellar", rules);
    assert_eq!(scratch.run(&["test", "--rules", "s.stellar", "--junit", "out.xml"]).code, 1);
    let xml = fs::read_to_string(scratch.path("out.xml")).unwrap();
    for part in [
        r#"<testsuite name="s" tests="2" failures="1">"#,
        r#"name="a &lt;b&gt; &amp; &quot;c&quot;\u0001" file="s.stellar" line="2"></testcase>"#,
        r#"line="3"><failure message="expect 2 &lt; 1">"#,
        "expect 2 &lt; 1 → false",
    ] {
        assert!(xml.contains(part), "{xml}");
    }
    scratch.run(&["test", "--rules", "s.stellar", "--junit", "no/out.xml"]).fails(2, "no/out.xml");
}

#[test]
fn a_shared_rule_is_tested_if_any_sensor_fires_it() {
    let scratch = Scratch::new();
    scratch.write("r/lib.stellar", "alert 'x' { when x }\nalert 'y' { when y }");
    scratch.write("r/a.stellar", "sensor a\nimport 'lib.stellar'");
    let test = "test 't' {\n given {'x': true}\n expect is_alert\n}";
    scratch.write("r/b.stellar", format!("sensor b\nimport 'lib.stellar'\n{test}"));
    let report = scratch.run(&["test", "--rules", "r", "--json"]).events().remove(0);
    let untested = serde_json::json!([{"name": "y", "file": "r/lib.stellar", "line": 2}]);
    assert_eq!(report["untested"], untested);
}

/// `tests/opensearch/run` tries both on a real server.
#[test]
fn the_index_template_and_its_pipeline_take_the_same_further_fields() {
    let print = |part, field| Scratch::new().run(&["index", part, "--field", field]);
    let [template, pipeline]: [serde_json::Value; 2] = ["template", "pipeline"]
        .map(|part| serde_json::from_str(&print(part, "asset.site:geo_point").stdout).unwrap());
    let asset = &template["template"]["mappings"]["properties"]["asset"];
    assert_eq!(asset["properties"]["site"]["type"], "geo_point");
    let types = &pipeline["processors"][0]["script"]["params"]["types"];
    assert_eq!([&types["asset"], &types["asset.site"]], ["object", "geo_point"]);

    print("template", "host:keyword").fails(2, "`host` would be both a value and an object");
    print("template", "uid.x:long").fails(2, "`uid` would be both");
    print("template", "x:string").fails(2, "`string` is not a type");
}
