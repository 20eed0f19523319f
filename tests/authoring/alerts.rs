//! `sidereal alerts`.

use console::measure_text_width;
use serde_json::{Value, json};

use crate::common::{Done, Scratch, Terminal, json_lines};

const RULES: &str = r#"
sensor s when exists(host)
time ts
entity host
aggregate SUM

threat { listed := bad }

alert "Upload" {
  id "upload"
  when exists(bytes)
  score bytes
  reason note
  tags ['a', 'b']
}
alert "Telnet" {
  when port == 23
  score 20
}
triage "Known scanner" {
  when scanner
  score -15
}
"#;

fn scratch_with(rules: &str, events: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("r.stellar", rules);
    scratch.write("e.jsonl", json_lines(events));
    scratch
}

fn alerts(scratch: &Scratch, options: &[&str]) -> Done {
    scratch.run(&[&["alerts", "--rules", "r.stellar", "e.jsonl"], options].concat())
}

/// Each row's score, count, entity and rule.
fn rows(scratch: &Scratch, options: &[&str]) -> Vec<String> {
    let rows = alerts(scratch, &[options, &["--json"]].concat()).succeeds().events();
    let brief = |row: &Value| ["score", "count", "entity", "rule"].map(|key| row[key].to_string());
    rows.iter().map(|row| brief(row).join(" ").replace('"', "")).collect()
}

fn mixed() -> [Value; 7] {
    [
        json!({"ts": 30, "host": "a", "bytes": 40, "note": "small"}),
        json!({"ts": 20, "host": "a", "bytes": 70, "port": 23, "note": "large"}),
        json!({"ts": 10, "host": "a", "bytes": 40, "note": "small"}),
        json!({"ts": 40, "host": "b", "port": 23, "scanner": true}),
        json!({"ts": 50, "host": "c", "bad": {"feed": "x", "kind": "y"}}),
        json!({"ts": 60, "host": "d"}),
        json!({"timestamp": 70, "is_alert": true}),
    ]
}

#[test]
fn repeats_fold_into_a_row_with_the_highest_score_and_its_reason() {
    let scratch = scratch_with(RULES, &mixed());
    let expected = [
        "90.0 3 a Upload",
        "20.0 1 a Telnet",
        "5.0 1 b Telnet",
        "null 1 c threatintels.listed",
        "null 1 null is_alert",
    ];
    assert_eq!(rows(&scratch, &[]), expected);
    let scored = scratch.run(&["run", "--rules", "r.stellar", "e.jsonl"]).events();
    let top = json!({
        "time": "1970-01-01T00:00:10Z", "last_time": "1970-01-01T00:00:30Z", "score": 90.0,
        "count": 3, "entity": "a", "rule": "Upload", "reason": "large", "rule_id": "upload",
        "tags": ["a", "b"], "alert_id": scored[1]["threat.triage.id"],
    });
    assert_eq!(alerts(&scratch, &["--json"]).events()[0], top);
}

#[test]
fn rows_can_be_grouped_and_narrowed() {
    let scratch = scratch_with(RULES, &mixed());
    assert_eq!(rows(&scratch, &["--min-score", "41"]), ["90.0 1 a Upload"]);
    let left_out = alerts(&scratch, &["--min-score", "40"]).stderr;
    assert!(left_out.contains("left out 3 alerts with a score under 40"), "{left_out}");
    assert_eq!(rows(&scratch, &["--by", "reason"])[..2], ["90.0 1 a Upload", "40.0 2 a Upload"]);

    let entity = &alerts(&scratch, &["--by", "entity", "--json"]).events()[0];
    assert_eq!(entity["count"], 3);
    let rules = json!([
        {"name": "Upload", "score": 90.0, "count": 3},
        {"name": "Telnet", "score": 20.0, "count": 1},
    ]);
    assert_eq!(entity["rules"], rules);
    let by_rule = alerts(&scratch, &["--by", "rule"]).stdout;
    assert!(by_rule.lines().nth(2).unwrap().ends_with("  a, b"), "{by_rule}");
    alerts(&scratch, &["--min-score", "NaN"]).fails(2, "not a number");
}

#[test]
fn a_sensor_with_no_entity_still_gives_its_rows_a_time() {
    let scratch = scratch_with(&RULES.replace("entity host", ""), &mixed());
    assert_eq!(rows(&scratch, &[])[..2], ["90.0 3 null Upload", "20.0 2 null Telnet"]);
    assert_eq!(alerts(&scratch, &["--json"]).events()[0]["time"], "1970-01-01T00:00:10Z");
}

#[test]
fn scored_output_gives_the_same_rows_whether_flat_or_nested() {
    let expected = alerts(&scratch_with(RULES, &mixed()), &["--csv"]).succeeds().stdout;
    for style in ["output flat", "output nested"] {
        let scratch = scratch_with(&[RULES, style].concat(), &mixed());
        let output = scratch.run(&["run", "--rules", "r.stellar", "e.jsonl"]).stdout;
        let done = scratch.pipe(&["alerts", "--scored", "--csv"], output).succeeds();
        assert_eq!(done.stdout, expected, "{style}");
        assert_eq!(done.stderr, "7 records, 6 alerts\n");
    }
}

#[test]
fn what_could_not_be_read_is_told_as_by_run() {
    let scratch = scratch_with(RULES, &[]);
    scratch.write("e.jsonl", "{\"host\":\"a\",\"port\":23}\n{\"host\":\n{\"host\":\"b\"}\n");
    let done = alerts(&scratch, &[]).fails(1, "first rejected: e.jsonl:2");
    assert!(done.stdout.contains("Telnet"));
    scratch.run(&["alerts", "absent.jsonl"]).fails(2, "absent.jsonl");
    scratch.run(&["alerts", "--scored", "e.jsonl"]).fails(1, "leave out `--scored`");
    let output = scratch.run(&["run", "--rules", "r.stellar", "e.jsonl"]).stdout;
    scratch.pipe(&["alerts", "--scored"], output).fails(0, "rejected or failed on 1 record");
}

#[test]
fn an_odd_verdict_on_an_event_that_no_sensor_takes_stops_nothing() {
    let verdict =
        json!({"score": "high", "entity": 1, "time": [], "rules": [1, {"name": "Own", "tags": 2}]});
    let scratch =
        scratch_with(RULES, &[json!({"is_alert": "true", "threat": {"triage": verdict}})]);
    assert_eq!(rows(&scratch, &[]), ["null 1 null Own"]);
    let scratch = scratch_with(RULES, &[json!({"is_alert": "true", "threat.triage.score": "70"})]);
    assert_eq!(rows(&scratch, &["--scored"]), ["70.0 1 null is_alert"]);
}

#[test]
fn the_author_of_a_rule_is_in_every_form() {
    let rule = |name| json!({"name": name, "score": 40, "level": "medium", "author": format!("Team {name}")});
    let alert =
        json!({"is_alert": true, "threat.triage": {"score": 40, "rules": [rule("A"), rule("B")]}});
    let print = |options: &[&str]| {
        Scratch::new().pipe(&[&["alerts", "--scored"], options].concat(), alert.to_string())
    };
    assert_eq!(print(&["--json"]).events()[1]["author"], "Team B");
    assert!(print(&["--csv"]).stdout.contains(",medium,Team A,"));
    assert!(print(&["--csv", "--by", "entity"]).stdout.contains("\"Team A, Team B\""));
    assert!(print(&[]).stdout.contains("(rule by Team A)"));

    let scratch = Scratch::new();
    scratch.write(
        "long.jsonl",
        alert.to_string().replace("level", "reason").replace("medium", &"x".repeat(900)),
    );
    let narrow =
        scratch.command(&["alerts", "--scored", "long.jsonl"]).env("COLUMNS", "60").output();
    assert!(String::from_utf8(narrow.unwrap().stdout).unwrap().contains("x… (rule by Team A)\n"));
}

#[test]
fn text_from_events_stays_text() {
    for (text, cell) in [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2,\"x\"", "\"'-2,\"\"x\"\"\""),
        ("a;+1", "\"a;'+1\""),
        ("\t=1\n\u{1b}[2J\u{202e}", r"\t=1\n\u001b[2J\u202e"),
    ] {
        let scratch = scratch_with(RULES, &[json!({"host": text, "bytes": -5, "note": text})]);
        let csv = alerts(&scratch, &["--csv"]).succeeds().stdout;
        assert!(csv.contains(&format!("\n,-5,1,{cell},Upload,{cell},")), "{csv}");
        for form in [&[][..], &["--by", "rule"], &["--json"]] {
            let shown = alerts(&scratch, form).stdout;
            assert!(!shown.contains(['\t', '\u{1b}', '\u{202e}']), "{shown}");
        }
        assert_eq!(alerts(&scratch, &["--json"]).events()[0]["entity"], text);
    }
}

#[test]
fn the_table_fits_any_width() {
    let hosts = ["10.0.0.1", &"長い名前".repeat(20), &format!("arn:{}:user/kim", "1".repeat(90))];
    let notes = ["a few words ".repeat(40), "語".repeat(300), "e\u{301}\n".repeat(200)];
    let event = |(host, note)| json!({"ts": 1, "host": host, "bytes": 50, "note": note});
    let scratch = scratch_with(RULES, &Vec::from_iter(hosts.iter().zip(notes).map(event)));
    for width in [40, 41, 60, 80, 89, 90, 120, 141, 250] {
        for by in ["reason", "entity", "rule"] {
            let mut command =
                scratch.command(&["alerts", "--rules", "r.stellar", "e.jsonl", "--by", by]);
            let output = command.env("COLUMNS", width.to_string()).output().unwrap();
            let table = String::from_utf8(output.stdout).unwrap();
            assert!(output.status.success() && table.lines().count() > 1);
            assert!(table.lines().all(|line| measure_text_width(line) <= width), "{table}");
            assert!(by == "rule" || table.contains("kim"), "{table}");
        }
    }
    assert!(alerts(&scratch, &[]).stdout.contains(hosts[2]));
}

#[test]
fn a_terminal_gets_its_own_width_and_a_colour_for_each_score() {
    let event = |bytes: u32| json!({"host": bytes, "bytes": bytes, "note": "x".repeat(900)});
    let scratch = scratch_with(RULES, &[event(75), event(45)]);
    let command = scratch.command(&["alerts", "--rules", "r.stellar", "e.jsonl"]);
    let screen = Terminal::start(command, "xterm").wait_for("2 alerts");
    assert!(screen.contains("\x1b[31m   75") && screen.contains("\x1b[33m   45"), "{screen:?}");
    assert_eq!(screen.lines().map(|line| measure_text_width(line.trim_end())).max(), Some(200));
}
