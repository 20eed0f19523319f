//! Logs, rule files and tables as users have them, through the real binary.

use serde_json::{Value, json};

use crate::common::{Scratch, gzip};

const RULES: &str = "
sensor conn when exists(orig_bytes)
enrich { sent_more := orig_bytes > resp_bytes }
alert \"Café upload\" {
  when id.resp_p == 443 and sent_more
  score 40
}
";

const JSON: &str = r#"{"_path":"conn","ts":1700000000.25,"id.resp_p":443,"orig_bytes":1000,"resp_bytes":9,"note":"café"}
{"_path":"conn","ts":1700000001.5,"id.resp_p":53,"orig_bytes":9,"resp_bytes":1000}
"#;

const ZEEK: &str = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-
#path\tconn
#fields\tts\tid.resp_p\torig_bytes\tresp_bytes\tnote
#types\ttime\tport\tcount\tcount\tstring
1700000000.250000\t443\t1000\t9\tcaf\\xc3\\xa9
1700000001.500000\t53\t9\t1000\t-
#close\t2023-11-14-22-13-22
";

const CSV: &str = "_path,ts,id.resp_p,orig_bytes,resp_bytes,note
conn,1700000000.25,443,1000,9,café
conn,1700000001.5,53,9,1000,
";

/// The same text, saved in each way that must change nothing.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    vec![
        text.trim_end().into(),
        text.replace('\n', "\n\n").into(),
        windows.clone().into(),
        utf16(u16::to_le_bytes),
        gzip(utf16(u16::to_be_bytes)),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
    ]
}

fn windows_1252(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into()
}

fn field(events: &[Value], name: &str) -> Value {
    events.iter().map(|event| event[name].clone()).collect()
}

#[test]
fn every_format_gives_the_same_alerts_however_it_is_saved() {
    let scratch = Scratch::new();
    scratch.write("conn.stellar", RULES);
    let run = |log: &[u8]| {
        let done = scratch.pipe(&["run", "--rules", "conn.stellar"], log).succeeds();
        assert!(!done.stdout.contains('\r'), "{:?}", done.stdout);
        done.events()
    };
    let expected = run(JSON.as_bytes());
    assert_eq!(field(&expected, "threat.triage.score"), json!([40.0, null]));

    let events: Value = JSON.lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let pretty = format!("{:#}\n{:#}\n", events[0], events[1]);
    let array = format!("{events:#}");
    let trail = json!({"Records": events}).to_string();
    let padded = ZEEK.replace("a9\n", "a9\t\n");
    for log in [JSON, ZEEK, &padded, CSV, &CSV.replace(',', ";"), &pretty, &array, &trail] {
        for saved in savings(log).into_iter().chain([log.replace('\n', "\r").into()]) {
            assert_eq!(run(&saved), expected, "{log}");
        }
    }
}

#[test]
fn rule_files_and_tables_may_be_saved_in_any_way() {
    let scratch = Scratch::new();
    let rules = "sensor s when true\ntable t from \"t.csv\" key ip\nenrich {\n x := [LOOKUP('t', ip)['city'], 'é']\n}\n";
    let table = "ip,city\n10.0.0.1,Zürich\n";
    let run = |options: &[&str]| {
        let arguments = [&["run", "--rules", "s.stellar"], options].concat();
        scratch.pipe(&arguments, r#"{"ip":"10.0.0.1"}"#)
    };
    for (rules, table) in savings(rules).into_iter().zip(savings(table)) {
        scratch.write("s.stellar", rules);
        scratch.write("t.csv", table);
        assert_eq!(run(&[]).succeeds().events()[0]["x"], json!(["Zürich", "é"]));
    }

    scratch.write("t.csv", windows_1252(table));
    run(&[]).fails(2, "line 2 is not UTF-8").fails(2, "t.csv");
    scratch.write("s.stellar", windows_1252(rules));
    run(&[]).fails(2, "line 4 is not UTF-8").fails(2, "--encoding windows-1252");
    let events = run(&["--encoding", "windows-1252"]).succeeds().events();
    assert_eq!(events[0]["x"], json!(["Zürich", "é"]));
}

#[test]
fn a_folder_is_read_in_name_order_without_hidden_files() {
    let scratch = Scratch::new();
    scratch.write("logs/c.json", r#"[{"n":3}]"#);
    scratch.write("logs/b/deep.csv.gz", gzip("n,m\n2,x\n"));
    scratch.write("logs/a.log", "#fields\tn\n1\n");
    scratch.write("logs/empty", "");
    scratch.write("logs/.hidden/d.json", r#"{"n":0}"#);
    std::os::unix::fs::symlink("..", scratch.path("logs/b/loop")).unwrap();
    let events = scratch.pipe(&["run", "logs", "-"], r#"{"n":4}"#).succeeds().events();
    assert_eq!(field(&events, "n"), json!([1, 2, 3, 4]));
}

#[test]
fn a_missing_input_stops_the_start() {
    let scratch = Scratch::new();
    scratch.write("good.json", "{}");
    assert_eq!(scratch.run(&["run", "good.json", "gone.json"]).fails(2, "gone.json").stdout, "");
}

#[test]
fn a_broken_record_is_rejected_in_its_place() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "n,m\n1,x\n2,\"y\n3,z\n");
    let events = scratch.run(&["run", "a.csv"]).fails(1, "1 rejected").events();
    let rejection = json!({
        "source.type": "error",
        "message": "the quote in column 2 is never closed",
        "origin": "a.csv:3",
        "raw_message": "2,\"y",
    });
    assert_eq!(events, [json!({"n": 1, "m": "x"}), rejection, json!({"n": 3, "m": "z"})]);
}

#[test]
fn an_input_that_fails_is_named_and_the_next_is_read() {
    let scratch = Scratch::new();
    let archive = gzip("{\"n\":1}\n{\"n\":2}\n");
    scratch.write("logs/a.gz", &archive[..archive.len() - 4]);
    scratch.write("logs/b.txt", "Nothing to see here.\n".repeat(50));
    scratch.write("logs/c.json", r#"{"n":3}"#);
    let done = scratch.run(&["run", "logs"]).fails(1, "a.gz: the gzip archive is truncated");
    assert_eq!(done.stderr.matches("b.txt: this is not a log").count(), 1);
    assert_eq!(field(&done.events(), "n"), json!([1, 2, 3]));
}

#[test]
fn the_format_settles_an_ambiguous_input() {
    let scratch = Scratch::new();
    let log = "ip\n10.0.0.1\n";
    scratch.pipe(&["run"], log).fails(1, "--format");
    let events = scratch.pipe(&["run", "--format", "csv"], log).succeeds().events();
    assert_eq!(events, [json!({"ip": "10.0.0.1"})]);
}

#[test]
fn a_text_log_gives_the_same_events_however_it_is_saved() {
    let scratch = Scratch::new();
    for (format, log) in [
        ("syslog", "Mar  1 2024 10:00:00 h a[1]: café\n<38>1 - h a - - - b\n"),
        ("cef", "CEF:0|a|b|1|2|café|3|spt=1\nCEF:0|a|b|1|2|c|3|\n"),
        ("leef", "LEEF:1.0|a|b|1|2|u=café\tv=1\nLEEF:1.0|a|b|1|2|u=1\n"),
        ("kv", "a=café b=\"c d\"\na=1 b=2\n"),
        ("access", &"::1 - - [01/Mar/2024:10:00:00 +0000] \"GET /café\" 200 1\n".repeat(2)),
        ("w3c", "#Version: 1.0\n#Fields: a b\ncafé 1\n2 3\n"),
    ] {
        let expected = scratch.pipe(&["run", "--format", format], log).succeeds().events();
        assert!(expected.len() == 2 && expected[0].to_string().contains("café"), "{expected:?}");
        for saved in savings(log).into_iter().chain([log.replace('\n', "\r").into()]) {
            scratch.write("log", saved);
            assert_eq!(scratch.run(&["run", "log"]).succeeds().events(), expected, "{log}");
        }
    }
}

#[test]
fn a_time_takes_its_year_from_the_file_and_its_zone_from_the_option() {
    let scratch = Scratch::new();
    let log = scratch.write("log", "Dec 31 23:00:00 h a: old\nJan  1 01:00:00 h a: new\n");
    let noon_on_1_january_2020 = std::time::Duration::from_secs(1_577_880_000);
    std::fs::File::open(log)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + noon_on_1_january_2020)
        .unwrap();
    for zone in ["America/New_York", "-05:00"] {
        let events = scratch.run(&["run", "log", "--timezone", zone]).succeeds().events();
        let expected = json!(["2020-01-01T04:00:00Z", "2020-01-01T06:00:00Z"]);
        assert_eq!(field(&events, "timestamp"), expected);
    }
    scratch.run(&["run", "log", "--timezone", "Mars"]).fails(2, "not a known zone");
}

#[test]
fn every_command_that_reads_events_takes_the_format() {
    let scratch = Scratch::new();
    scratch.write("s.stellar", "sensor s when true\nalert \"Seen\" { when message == 'b' }");
    scratch.write("log", "b\nc\n");
    for command in ["run", "backtest", "explain", "check --events", "repl --events"] {
        let line = format!("{command} log --rules s.stellar --format lines");
        let done = scratch.run(&line.split(' ').collect::<Vec<_>>()).succeeds();
        let said = done.stdout + &done.stderr;
        assert!(said.contains("Seen") || said.contains("2 events"), "{said}");
    }
}

#[test]
fn an_event_that_follows_a_cut_off_one_on_its_line_is_run() {
    let scratch = Scratch::new();
    scratch.write("log", "{\"n\":\"a{\"n\":1}\n{\"n\":2}\n{\"n\":\0\0{\"n\":3}\n{\"n\":4}\n");
    let events = scratch.run(&["run", "log"]).fails(1, "4 events").events();
    assert_eq!(field(&events, "n"), json!([null, 1, 2, null, 3, 4]));
    assert_eq!(events[3]["origin"], "log:3");
    assert!(scratch.run(&["backtest", "log"]).stdout.contains("4 events"));
}

#[test]
fn zeeks_summaries_of_connections_get_one_line() {
    let scratch = Scratch::new();
    let report = ">== Total === 2024-03-01-10-00-00 - 2024-03-01-11-00-00\n  Ports | Sources |\n  80 | a |\n";
    scratch.write("logs/conn-summary.1.log.gz", gzip(report));
    scratch.write("logs/conn-summary.2.log", format!("\n{report}"));
    scratch.write("logs/conn.log", ZEEK.replace("\\x09", "\\t"));
    let done = scratch.run(&["run", "logs"]).fails(0, "skipped 2 conn-summary files");
    assert_eq!(done.events().len(), 2);
}
