//! JSON in its layouts, STIX and MISP.

use jiff::Timestamp;
use serde_json::{Value, json};
use sidereal::tables::Store;

use crate::{Scratch, assert_refused, keys, read, rows};

/// A document on one line and on many.
fn spellings(document: &Value) -> [String; 2] {
    [document.to_string(), format!("{document:#}")]
}

#[test]
fn every_layout_gives_the_same_rows() {
    let one = json!({"ip": "192.0.2.1", "n": 1.5, "tags": ["a"], "geo": {"ok": true}});
    let two = json!({"ip": "192.0.2.2", "n": 2});
    let wanted = json!({"192.0.2.1": one, "192.0.2.2": two});
    let wrapped = json!({"meta": {"count": 2}, "home": "https://a.example/", "data": [one, two]});
    let documents = [json!([one, two]), wanted.clone(), wrapped, json!({"7": [one], "8": [two]})];
    let lines = [
        format!("{one}\n{two}"),
        format!("# banner\n{one}\r\n\r\n{two}\n{{\"type\":\"metadata\"}}\n"),
        format!("{one:#}\n{two:#}"),
        format!("[{one},\n{two},\n]"),
    ];
    for feed in documents.iter().flat_map(spellings).chain(lines) {
        for key in [None, Some("ip")] {
            assert_eq!(rows(&feed, key), wanted, "{feed}");
        }
    }
    assert_eq!(rows(&one.to_string(), None), json!({"192.0.2.1": one}));
}

#[test]
fn keys_may_be_nested_numbers_or_lists() {
    assert_eq!(keys(r#"[{"host": {"ip": ["192.0.2.1", "::1"]}, "n": 1}]"#), ["192.0.2.1", "::1"]);
    assert_eq!(rows(r#"[{"port": 22.0, "name": "ssh"}]"#, Some("port"))["22"]["name"], "ssh");
    assert_eq!(keys(r#"{"kim": {"mail": "kim@a.example"}, "raj": {}}"#), ["kim", "raj"]);
    assert_eq!(rows(r#"{"192.0.2.1": "scanner"}"#, None)["192.0.2.1"], json!({"value": "scanner"}));
    assert_eq!(rows(r#"{"kim": 3}"#, Some("1"))["kim"], json!({"value": 3}));
    assert_refused(r#"[{"user": "kim", "role": "admin"}]"#, None, "its columns are: user, role");
}

#[test]
fn a_broken_line_is_skipped_but_a_broken_document_is_refused() {
    let feed = "{\"ip\": \"192.0\n{\"ip\": \"192.0.2.1\"}\n{\"x\": 1}\n{\"ip\": \"\"}\nnull\n{\"ip\": \"::1\"}";
    let (rows, warnings) = read(feed, None).unwrap();
    assert_eq!((rows.as_object().unwrap().len(), warnings.len()), (2, 4));
    assert_refused("[\n{\"ip\": \"::1\"},\n{\"ip\": oops}]", None, "line 3 is not valid JSON");
    assert_refused("[".repeat(100_000), None, "cut short");
}

#[test]
fn a_long_value_may_be_read_in_pieces_that_end_anywhere() {
    for padding in 0..4 {
        let numbers = format!("{}{}0", " ".repeat(padding), "1.5,".repeat(150_000));
        assert_eq!(keys(&format!(r#"{{"list": ["::1"], "other": [{numbers}]}}"#)), ["::1"]);
    }
}

#[test]
fn a_warning_list_gives_bare_entries() {
    let list = json!({"description": "x", "list": [".a.example", "192.0.2.0/24"], "matching_attributes": ["ip-src"]});
    for feed in spellings(&list) {
        assert_eq!(
            rows(&feed, None),
            json!({"a.example": {"feed": "f"}, "192.0.2.0/24": {"feed": "f"}})
        );
    }
}

#[test]
fn a_stix_bundle_gives_its_current_indicators() {
    let indicator = |id: u8, more: Value| {
        let mut object = json!({
            "type": "indicator", "id": format!("indicator--{id}"), "name": "n",
            "modified": "2020-01-01T00:00:00Z", "pattern": format!("[ipv4-addr:value = '192.0.2.{id}']"),
        });
        object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        object
    };
    let bundle = json!({"type": "bundle", "id": "bundle--1", "objects": [
        {"type": "malware", "id": "malware--1", "name": "a.example"},
        indicator(1, json!({"valid_until": "2999-01-01T00:00:00.000Z"})),
        indicator(2, json!({"valid_until": "2001-01-01T00:00:00Z"})),
        indicator(3, json!({"revoked": true})),
        indicator(4, json!({"pattern_type": "snort"})),
        indicator(5, json!({})),
        indicator(5, json!({"revoked": true, "modified": "2021-01-01T00:00:00Z"})),
        indicator(5, json!({})),
    ]});
    let row = json!({"name": "n", "valid_until": "2999-01-01T00:00:00.000Z", "id": "indicator--1"});
    for feed in spellings(&bundle) {
        assert_eq!(rows(&feed, None), json!({"192.0.2.1": row}));
    }
    assert_eq!(keys(&format!("{bundle}\n{bundle}\n")), ["192.0.2.1"]);
}

#[test]
fn a_stix_indicator_matches_only_while_it_is_valid() {
    let scratch = Scratch::new();
    let store = Store::new(scratch.path("store"));
    let mut load = store.begin("t", "f").unwrap();
    let (past, future) = ("2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z");
    for (key, name, time) in [
        ("current.example", "valid_until", future),
        ("lapsed.example", "valid_until", past),
        ("twice.example", "valid_from", past),
        ("twice.example", "valid_until", past),
    ] {
        load.push(key, &[("id", "indicator--1".into()), (name, time.into())]).unwrap();
    }
    assert_eq!(load.commit(Timestamp::now(), None).unwrap(), 3);
    let indicator = json!({
        "type": "indicator", "id": "indicator--2", "valid_from": future,
        "pattern": "[domain-name:value = 'early.example']",
    });
    scratch.load("g", json!({"objects": [indicator]}).to_string(), &[]).succeeds();
    let asked = ["current.example", "twice.example", "lapsed.example", "early.example"];
    assert_eq!(scratch.hits(&asked), [true, true, false, false]);
}

#[test]
fn networks_of_both_versions_load_under_their_two_names() {
    let feed = json!({
        "prefixes": [{"ip_prefix": "192.0.2.0/24", "region": "a"}],
        "ipv6_prefixes": [{"ipv6_prefix": "2001:db8::/32", "region": "a"}],
    });
    assert_eq!(keys(&feed.to_string()), ["192.0.2.0/24", "2001:db8::/32"]);
    let with_sensor = r#"[{"ioc": "192.0.2.1", "sensor": "10.0.0.1"}, {"sensor": "10.0.0.1"}]"#;
    assert!(read(with_sensor, None).unwrap().1[0].contains("it has no `ioc`"));
}

#[test]
fn a_row_with_many_keys_is_stored_once() {
    let scratch = Scratch::new();
    let hosts: Vec<_> = (0..30_000).map(|n| format!("host{n}.example")).collect();
    let feed = json!([{"name": "A campaign", "hosts": hosts}]).to_string();
    scratch.load("f", &feed, &[]).succeeds();
    for host in ["host0.example", "host299.example", "host29999.example"] {
        assert_eq!(scratch.eval(&format!("LOOKUP('t', '{host}')['name']")), "A campaign");
    }
    let files = std::fs::read_dir(scratch.path("store")).unwrap();
    let stored: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(stored < 6 * feed.len() as u64, "{stored}");
}

#[test]
fn a_misp_attribute_search_of_any_size_loads() {
    let attribute = |value: &str, to_ids: bool| {
        json!({
            "type": "domain", "value": value, "to_ids": to_ids,
            "Object": {"id": "7"}, "Event": {"info": "A campaign"},
        })
    };
    let attributes = [attribute("a.example", true), attribute("good.example", false)];
    let wanted = json!({"a.example": {"type": "domain", "event": "A campaign"}});
    for feed in spellings(&json!({"response": {"Attribute": attributes}})) {
        assert_eq!(rows(&feed, None), wanted);
    }
    let padded = format!(r#"{{"data": "{}"}},"#, "x".repeat(1 << 20))
        .replace('{', r#"{"type": "attachment", "value": "a", "to_ids": false, "#);
    let feed =
        format!(r#"{{"response": {{"Attribute": [{}{}]}}}}"#, padded.repeat(66), attributes[0]);
    assert_eq!(rows(&feed, None), wanted);
}

#[test]
fn a_misp_feed_loads_from_its_folder_or_its_files() {
    let scratch = Scratch::new();
    let uuid = "00000000-0000-4000-8000-000000000001";
    let files = [
        ("misp/1.json", json!({"Event": misp_event(true)}).to_string()),
        ("misp/2.json", json!({"Event": misp_event(false)}).to_string()),
        ("misp/3.json", json!({"Event": {"info": "Nothing yet", "uuid": uuid}}).to_string()),
        ("misp/manifest.json", json!({uuid: {"info": "A", "Orgc": {"name": "B"}}}).to_string()),
        ("misp/hashes.csv", format!("{},{uuid}\n", "0".repeat(32))),
    ];
    files.iter().for_each(|(name, contents)| drop(scratch.write(name, contents)));
    let names = files.map(|(name, _)| name);
    let load = |arguments: &[&str]| scratch.run(&[&["table", "load", "t"], arguments].concat());
    for arguments in [&["misp"][..], &[&names[..], &["--feed", "all"]].concat(), &names] {
        let summary = load(arguments).succeeds().stdout;
        assert!(
            summary.starts_with("t: loaded 5 rows") && summary.lines().count() == 1,
            "{summary}"
        );
    }

    scratch.write("misp/2.json", "<html>");
    load(&["misp"]).fails(1, "HTML");
    scratch.write("misp/1.json", json!({"Event": misp_event(false)}).to_string());
    scratch.write("other.txt", "a.example");
    load(&["misp/1.json", "other.txt"]).fails(1, "no usable row");
}

fn misp_event(to_ids: bool) -> Value {
    let attribute = |kind, value| json!({"type": kind, "value": value, "to_ids": to_ids});
    json!({
        "Attribute": [
            attribute("domain|ip", "a[.]example|192.0.2.1"),
            attribute("ip-dst|port", "2001:db8::1|443"),
            attribute("url", "http://a.example/a|b"),
            {"type": "domain", "value": "context.example", "to_ids": false},
            {"type": "domain", "value": "deleted.example", "to_ids": true, "deleted": true},
        ],
        "Object": [{"name": "file", "Attribute": [attribute("filename|md5", "cmd.exe|00ff")]}],
        "Tag": [{"name": "tlp:clear"}],
        "info": "A campaign",
    })
}

#[test]
fn a_misp_event_gives_the_parts_of_its_attributes() {
    let event = misp_event(true);
    let wrapped = json!({"Event": event});
    for document in [json!({"response": [wrapped]}), json!([wrapped]), wrapped, event] {
        for feed in spellings(&document) {
            let wanted =
                ["a.example", "192.0.2.1", "[2001:db8::1]:443", "http://a.example/a|b", "00ff"];
            assert_eq!(keys(&feed), wanted);
            let row = json!({"type": "filename|md5", "event": "A campaign", "tags": ["tlp:clear"]});
            assert_eq!(rows(&feed, None)["00ff"], row);
        }
    }
}

#[test]
fn misp_attributes_that_are_not_for_detection_need_asking_for() {
    let scratch = Scratch::new();
    let event = json!({"Event": misp_event(false)}).to_string();
    scratch.load("e.json", &event, &[]).fails(1, "`--all`");
    scratch.load("e.json", &event, &["--all"]).succeeds();
    assert_eq!(scratch.indicator("context.example"), "context.example");
    assert_eq!(scratch.indicator("deleted.example"), Value::Null);
}
