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
