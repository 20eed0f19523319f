use serde_json::{Value, json};

use super::*;
use crate::formats::json::salvage;

/// The events without their lines, and the rejections with theirs.
fn events(log: &str) -> Vec<String> {
    let found = read(log);
    assert_eq!(read_in_pieces(log, None, 3), found, "in pieces");
    let without_line =
        |found: String| found.find(" {").map_or(found.clone(), |at| found[at + 1..].into());
    found.into_iter().map(without_line).collect()
}

#[test]
fn an_export_gives_the_events_inside_it() {
    let inside = [json!({"a": 1, "result": {"b": "}"}}), json!({"a": [2]})];
    let each = |wrap: fn(&Value) -> Value| inside.iter().map(wrap).collect::<Vec<_>>();
    let hits = each(|it| json!({"_index": "i", "_score": null, "_source": it, "sort": [1]}));
    let items =
        each(|it| json!({"EventId": "1", "Resources": [], "CloudTrailEvent": format!("{it:#}")}));
    let raws = each(|it| json!({"_time": "1", "_raw": it.to_string()}));
    let exports = [
        vec![
            json!({"took": 1, "_shards": {"total": 1}, "hits": {"total": {"value": 2}, "hits": hits}, "aggregations": {"x": [{}]}}),
        ],
        hits.iter().map(|hit| json!({"hits": {"hits": [hit]}})).collect(),
        vec![json!(hits)],
        hits.clone(),
        vec![json!({"Events": items, "NextToken": "x"})],
        vec![json!({"@odata.context": "x", "value": inside, "@odata.nextLink": "y"})],
        vec![
            json!({"preview": false, "fields": [{"name": "a"}], "results": raws, "highlighted": {}}),
        ],
        each(|it| json!({"preview": false, "offset": 0, "result": it})),
        raws.iter().map(|raw| json!({"preview": false, "result": raw})).collect(),
    ];
    for export in exports {
        let lines: String = export.iter().map(|it| format!("{it}\n")).collect();
        let pretty: String = export.iter().map(|it| format!("{it:#}\n")).collect();
        for log in [lines, pretty] {
            assert_eq!(events(&log), inside.each_ref().map(Value::to_string), "{log}");
        }
    }
    assert_eq!(events(r#"{"took":1,"hits":{"hits":[]}}"#), [""; 0]);
}

#[test]
fn an_event_that_resembles_an_export_stays_whole() {
    for event in [
        r#"{"value":[{"a":1}],"host":"h"}"#,
        r#"{"Events":[{"a":1}]}"#,
        r#"{"took":5,"hits":7}"#,
        r#"{"user":"u","result":{"a":1}}"#,
        r#"{"user":"u","_source":{"a":1}}"#,
        r#"{"_raw":"{broken","host":"h"}"#,
    ] {
        assert_eq!(events(event), [event]);
    }
}

#[test]
fn cells_are_read_as_their_exporter_meant_them() {
    for (log, expected) in [
        (
            "@timestamp,a.port,a.ip,a.n,a.agent,message\n1,\"8,080\",\"::1, ::2\",-,\"a (b, c d)\",\"a, b\"\n",
            r#"{"@timestamp":1,"a.port":8080,"a.ip":["::1","::2"],"a.agent":"a (b, c d)","message":"a, b"}"#,
        ),
        (
            "id.orig_h\tanswers\tTTLs\tAA\thistory\tuids\tn\n::1\ta,b\t60.0\tF\tF\t(empty)\t-\n",
            r#"{"id.orig_h":"::1","answers":["a","b"],"TTLs":[60.0],"AA":false,"history":"F","uids":[]}"#,
        ),
        (
            "Bytes sent,ports\n\"2,000,000.5\",\"80,443\"\n",
            r#"{"Bytes sent":2000000.5,"ports":"80,443"}"#,
        ),
        (
            "ip;bytes;size\n10.100.100.100;2.000.000;25\u{a0}000\n",
            r#"{"ip":"10.100.100.100","bytes":2000000,"size":25000}"#,
        ),
        ("a;b\n0.125;1234.500\n", r#"{"a":0.125,"b":1234.500}"#),
    ] {
        assert_eq!(events(log), [expected]);
    }
    assert_eq!(
        events("Level,Event ID,Task Category\nError,1,None,\"a\n\nb\"\nError,2,None\n"),
        [
            r#"{"Level":"Error","Event ID":1,"Task Category":"None","Message":"a\n\nb"}"#,
            r#"{"Level":"Error","Event ID":2,"Task Category":"None"}"#,
        ]
    );
}

#[test]
fn a_point_beside_semicolons_is_not_guessed() {
    let found = read("a;bytes\nx;25.000\n");
    assert!(found[0].starts_with(r#"2! 25.000 in the column "bytes" is ambiguous"#), "{found:?}");
    check_as(Format::Csv, "a;b\nx;25.000\n", &[r#"2 {"a":"x","b":25.000}"#]);
    assert_eq!(read("a;b\nx;25.000\ny;0.5\n")[0], r#"2 {"a":"x","b":25.000}"#);
}

#[test]
fn nul_bytes_before_a_record_are_passed_over() {
    let hole = "\0".repeat(300_000);
    assert_eq!(read(format!("{hole}{{}}\n{hole}{{}}\n{hole}")), ["1 {}", "2 {}"]);
    assert_eq!(read(format!("{hole}a,b\n\0\x001,2\n")), [r#"2 {"a":1,"b":2}"#]);
}

#[test]
fn a_whole_event_is_salvaged_after_any_cut_that_leaves_no_doubt() {
    let cut = r#"{"a":"b c","n":12,"o":{"p":[{"q":1}]}}"#;
    let whole = r#"{"a":"z","o":{}}"#;
    for length in 1..cut.len() {
        let start = &cut[..length];
        let is_doubtful = start.ends_with([':', '[']);
        let line = format!("{start}{whole}");
        let expected = if is_doubtful { vec![] } else { vec![whole.as_bytes()] };
        assert_eq!(salvage::objects(line.as_bytes()), expected, "{line}");
        assert!(salvage::is_likely(line.as_bytes()));
        assert_eq!(salvage::objects(start.as_bytes()), [b""; 0], "{start}");
        assert_eq!(salvage::objects(format!("{start}\0\0{whole}").as_bytes()), [whole.as_bytes()]);
    }
}
