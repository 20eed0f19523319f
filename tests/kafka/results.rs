//! What comes out for each record.

use pollster::block_on;
use rdkafka::Message;
use rdkafka::admin::{AdminOptions, AlterConfig, ResourceSpecifier};
use rdkafka::message::{Header, Headers, OwnedHeaders};
use serde_json::json;

use crate::client::{Record, wait_until};
use crate::rig::{Rig, SENSOR, json_of};

fn header(key: &str, value: Option<&[u8]>) -> OwnedHeaders {
    OwnedHeaders::new().insert(Header { key, value })
}

#[test]
fn results_are_those_of_run_with_their_keys_headers_and_order() {
    const EACH: usize = 5000;
    let rig = Rig::new(SENSOR, 4);
    rig.create("alerts", 1, &[]);
    let events: Vec<_> = (0..4 * EACH).map(|id| json!({"id": id}).to_string()).collect();
    for (partition, codec) in ["gzip", "snappy", "lz4", "zstd"].into_iter().enumerate() {
        let sender = rig.kafka.sender(codec);
        let topic = rig.topic("in");
        for event in events[partition * EACH..][..EACH].iter().map(String::as_bytes) {
            let headers =
                header("copy", Some(event)).insert(Header::<&str> { key: "no", value: None });
            let record = Record::to(&topic).partition(partition as i32);
            sender.send(record.key(&event[6..]).headers(headers).payload(event));
        }
    }
    let worker = rig.start("--alerts-to @alerts --threads 4 -X compression.type=zstd -X queue.buffering.max.messages=999");
    rig.reader("out").take(events.len());
    let summary = worker.stop();
    assert_eq!((&summary["events"], &summary["alerts"]), (&json!(20_000), &json!(2000)));

    let expected =
        rig.scratch.pipe(&["run", "--rules", "rules.stellar"], events.join("\n")).succeeds();
    let mut records = rig.reader("out").all();
    records.sort_by_key(Message::partition);
    assert_eq!(records.len(), events.len());
    for ((record, line), event) in records.iter().zip(expected.stdout.lines()).zip(&events) {
        assert_eq!(record.payload_view(), Some(Ok(line)));
        assert_eq!(record.key_view(), Some(Ok(&event[6..])));
        let headers: Vec<_> =
            record.headers().unwrap().iter().map(|it| (it.key, it.value)).collect();
        assert_eq!(headers, [("copy", Some(event.as_bytes())), ("no", None)]);
    }
    let alerts = rig.reader("alerts").all();
    assert_eq!(alerts.len(), 2000);
    assert!(alerts.iter().all(|alert| json_of(alert)["is_alert"] == true));
}

#[test]
fn a_worker_that_is_stopped_leaves_the_group_and_the_next_goes_on() {
    let rig = Rig::new(SENSOR, 1);
    rig.create("more", 2, &[]);
    // A worker that did not leave would keep the next waiting past the deadline.
    let options = "--from @in @more -X session.timeout.ms=290000";
    let first = rig.start(options);
    let out = rig.reader("out");
    rig.send(1, [json!({"id": 1})]);
    assert_eq!(json_of(&out.next())["double"], 2);
    assert_eq!(first.stop()["events"], 1);

    let more = rig.topic("more");
    rig.kafka.sender("none").send(Record::to(&more).partition(1).payload(br#"{"id":2}"#));
    let second = rig.start(options);
    assert_eq!(json_of(&out.next())["double"], 4);
    assert_eq!(second.stop()["events"], 1);
}

#[test]
fn bad_records_are_rejected_in_their_place() {
    let rig = Rig::new(SENSOR, 1);
    let sender = rig.kafka.sender("none");
    let topic = rig.topic("in");
    sender.send(Record::to(&topic).key(b"key").payload(&[b'x'; 100_000]));
    sender.send(Record::to(&topic).key(b"no value"));
    sender.send(Record::to(&topic).payload(b"{\"id\":\xff"));
    sender.send(Record::to(&topic).payload(b"{\n  \"id\": 1\n}\n").headers(not_unicode()));
    let _worker = rig.start("");
    let records = rig.reader("out").take(4);
    let expected = json!({
        "source.type": "error", "message": "not a JSON object",
        "origin": format!("{topic}:0:0"), "raw_message": "x".repeat(65_536),
    });
    assert_eq!((json_of(&records[0]), records[0].key()), (expected, Some(&b"key"[..])));
    assert_eq!(json_of(&records[1])["origin"], format!("{topic}:0:1"));
    assert_eq!(json_of(&records[2])["raw_message"], "{\"id\":\u{fffd}");
    assert_eq!(json_of(&records[3])["double"], 2);
    assert_eq!(records[3].headers().unwrap().get(1).key, "\u{fffd}");
}

#[expect(unsafe_code, reason = "rdkafka makes only headers whose names are UTF-8")]
fn not_unicode() -> OwnedHeaders {
    let headers = header("first", None);
    let list = std::ptr::from_ref(headers.as_borrowed()).cast_mut().cast();
    // SAFETY: the borrowed headers are the native list, which copies the name.
    unsafe {
        rdkafka::bindings::rd_kafka_header_add(list, c"\xff".as_ptr(), 1, std::ptr::null(), 0)
    };
    headers
}

#[test]
fn whatever_is_too_large_for_its_topic_is_rejected_and_blocks_nothing() {
    let rig = Rig::new(SENSOR, 1);
    rig.create("small", 1, &[("max.message.bytes", "8000")]);
    rig.create("rejects", 1, &[("max.message.bytes", "4096")]);
    let sender = rig.kafka.sender("none");
    let topic = rig.topic("in");
    let padded = |length| json!({"id": 1, "pad": "\"".repeat(length)}).to_string();
    // These lie on both sides of the limit.
    for length in 3800..4050 {
        sender.send(Record::to(&topic).payload(padded(length).as_bytes()));
    }
    sender.send(Record::to(&topic).key(&[0; 9000]).payload(b"{}"));
    sender.send(Record::to(&topic).headers(header("h", Some(&[0; 9000]))).payload(b"{}"));
    // Each of these fits, but not all in one batch.
    (0..1000).for_each(|_| sender.send(Record::to(&topic).payload(padded(100).as_bytes())));
    sender.send(Record::to(&topic).payload(br#"{"id":21}"#));

    let worker = rig.start("--to @small --rejects-to @rejects");
    let out = rig.reader("small");
    while json_of(&out.next())["double"] != 42 {}
    assert_eq!(worker.metric("restarts"), 0);
    let results = rig.reader("small").all();
    let rejects = rig.reader("rejects").all();
    assert_eq!(
        (results.len() + rejects.len(), &worker.stop()["rejected"]),
        (1253, &json!(rejects.len()))
    );
    assert!(results.iter().any(|result| result.payload().unwrap().len() > 7800));
    let first = json_of(&rejects[0]);
    assert!(first["message"].as_str().unwrap().ends_with("small` takes 7872"), "{first}");
    assert!(first["raw_message"].as_str().unwrap().starts_with(r#"{"id":1,"pad":"\"\""#));
}

#[test]
fn a_limit_that_is_lowered_meanwhile_blocks_nothing() {
    let rig = Rig::new(SENSOR, 1);
    let (_worker, out, topic) = (rig.start(""), rig.reader("out"), rig.topic("out"));
    let large = || json!({"id": 1, "pad": "x".repeat(20_000)});
    rig.send(1, [large()]);
    assert_eq!(json_of(&out.next())["double"], 2);
    let change =
        AlterConfig::new(ResourceSpecifier::Topic(&topic)).set("max.message.bytes", "10000");
    block_on(rig.kafka.admin().alter_configs([&change], &AdminOptions::new())).unwrap();
    wait_until("the new limit", || {
        rig.send(1, [large()]);
        json_of(&out.next())["source.type"] == "error"
    });
}
