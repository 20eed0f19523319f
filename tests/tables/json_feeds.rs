//! JSON in its layouts, STIX and MISP.

use serde_json::{Value, json};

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
