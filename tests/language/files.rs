//! Rule files and folders as people save them.

use serde_json::{Value, json};

use crate::common::Scratch;

const STELLAR: &str = "// Café\nsensor web\n\nenrich {\n  note := 'café\nau lait' // two lines\n}";
const METRON: &str = r#"// Café
{"enrichment": {"fieldMap": {"stellar": {"config": [
  "note := 'café\\nau lait'"
]}}}}"#;
const FILES: [(&str, &str); 2] = [("web.stellar", STELLAR), ("web.json", METRON)];

/// What the rules make of an event of this `source.type`.
fn enriched(scratch: &Scratch, options: &[&str], sensor: &str) -> Value {
    let event = json!({"source.type": sensor}).to_string();
    scratch.pipe(&[&["run"], options].concat(), event).succeeds().events().remove(0)
}

#[test]
fn marks_encodings_and_line_ends_change_nothing() {
    for (name, text) in FILES {
        let marked = format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        let saved: [Vec<u8>; 5] = [
            text.into(),
            text.replace('\n', "\r").into(),
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for bytes in saved {
            let scratch = Scratch::new();
            scratch.write(name, &bytes);
            let event = enriched(&scratch, &["--rules", name], "web");
            assert_eq!(event["note"], "café\nau lait", "{name}: {bytes:?}");
        }
    }
}

#[test]
fn another_encoding_is_refused_until_it_is_named() {
    for (name, text) in FILES {
        let scratch = Scratch::new();
        scratch.write(name, text.chars().map(|c| u8::try_from(c).unwrap()).collect::<Vec<_>>());
        let message = format!("cannot read {name}: line 1 is not UTF-8");
        scratch.run(&["run", "--rules", name]).fails(2, &message).fails(2, "--encoding");
        let event = enriched(&scratch, &["--rules", name, "--encoding", "windows-1252"], "web");
        assert_eq!(event["note"], "café\nau lait");
    }
}

#[test]
fn errors_are_placed_alike_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let scratch = Scratch::new();
        scratch.write("web.stellar", ["sensor web", "enrich {", "  x := 1 2", "}"].join(end));
        scratch.run(&["run", "--rules", "web.stellar"]).fails(2, "web.stellar:3:10");
    }
}

#[test]
fn metrons_own_folder_loads_as_it_is() {
    let scratch = Scratch::new();
    scratch.write("zookeeper/global.json", r#"{"es.clustername": "metron"}"#);
    scratch.write("zookeeper/profiler.json", r#"{"profiles": []}"#);
    scratch.write("zookeeper/parsers/web.json", r#"{"sensorTopic": "web"}"#);
    scratch.write("zookeeper/indexing/web.json", r#"{"hdfs": {"index": "web"}}"#);
    scratch.write("zookeeper/enrichments/web.json", METRON);
    scratch.write("zookeeper/enrichments/._web.json", [0, 5, 22, 7]);
    scratch.write("zookeeper/enrichments/web.json.bak", "{");
    for folder in ["zookeeper", "zookeeper/enrichments"] {
        assert_eq!(enriched(&scratch, &["--rules", folder], "web")["note"], "café\nau lait");
    }
}

#[test]
fn imports_nest_and_are_read_once() {
    let scratch = Scratch::new();
    let sensor = "import 'lib/a.stellar'\nimport 'lib/b.stellar'\nsensor web\nenrich { n := A }";
    scratch.write("rules/web.stellar", sensor);
    scratch.write("rules/lib/a.stellar", "import 'b.stellar'\nconst A := B + 1");
    scratch.write("rules/lib/b.stellar", "import '../lib/a.stellar'\nconst B := 1");
    assert_eq!(enriched(&scratch, &["--rules", "rules"], "web")["n"], 2);
}

#[test]
fn a_json_table_beside_the_rules_is_no_sensor() {
    let scratch = Scratch::new();
    let sensor = "sensor web\ntable owners from 'a.json'\nenrich { x := LOOKUP('owners', 'db1') }";
    scratch.write("rules/web.stellar", sensor);
    scratch.write("rules/a.json", r#"{"db1": {"name": "kim"}}"#);
    assert_eq!(enriched(&scratch, &["--rules", "rules"], "web")["x.name"], "kim");
}

#[test]
fn a_repeated_key_keeps_its_first_position_and_last_value() {
    let scratch = Scratch::new();
    let statements = r#"{"a": "1", /* reads the last a */ "b": "a + 1", "a": "10"}"#;
    let config = r#"{"enrichment": {"fieldMap": {"stellar": {"config": _}}}}"#;
    scratch.write("web.json", config.replace('_', statements));
    assert_eq!(enriched(&scratch, &["--rules", "web.json"], "web")["b"], 11);
}

#[test]
fn a_def_takes_the_place_of_a_built_in() {
    let scratch = Scratch::new();
    scratch.write("s.stellar", "sensor s\ndef LENGTH(a, b) := a + b\nenrich { n := LENGTH(1, 2) }");
    assert_eq!(enriched(&scratch, &["--rules", "s.stellar"], "s")["n"], 3);
}
