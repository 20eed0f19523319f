//! Whatever happens to the input topics, the worker says so.

use std::fs::File;
use std::path::Path;

use pollster::block_on;
use rdkafka::admin::AdminOptions;
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;

use crate::client::{broker, wait_until};
use crate::rig::{Rig, SENSOR, json_of};

fn send(rig: &Rig, ids: std::ops::Range<i32>) {
    rig.send(1, ids.map(|id| json!({"id": id})));
}

#[test]
fn a_topic_that_is_named_twice_is_read_once() {
    let rig = Rig::new(SENSOR, 1);
    send(&rig, 0..3);
    let worker = rig.start("--from @in @in");
    assert_eq!(json_of(&rig.reader("out").take(3)[2])["id"], 2);
    assert_eq!(worker.stop()["events"], 3);
}

#[test]
fn a_deleted_topic_is_unhealthy_until_it_is_back() {
    let rig = Rig::new(SENSOR, 1);
    let worker = rig.start("");
    let out = rig.reader("out");
    send(&rig, 0..1);
    out.next();
    wait_until("health", || worker.get("/health").contains(" 200 "));
    block_on(rig.kafka.admin().delete_topics(&[&rig.topic("in")], &AdminOptions::new())).unwrap();
    worker.says("is gone");
    wait_until("no health", || worker.get("/health").contains(" 503 "));
    rig.create("in", 1, &[]);
    send(&rig, 5..7);
    assert_eq!(json_of(&out.next())["id"], 5);
    wait_until("health", || worker.get("/health").contains(" 200 "));
}

#[test]
fn records_that_were_deleted_unread_are_reported() {
    let rig = Rig::new(SENSOR, 1);
    let out = rig.reader("out");
    send(&rig, 0..2);
    let worker = rig.start("");
    out.take(2);
    worker.stop();
    send(&rig, 2..10);
    let before = TopicPartitionList::from_iter([(rig.topic("in"), 0, Offset::Offset(8))]);
    block_on(rig.kafka.admin().delete_records(&before, &AdminOptions::new())).unwrap();
    let worker = rig.start("");
    assert_eq!(json_of(&out.next())["id"], 8);
    worker.says("records were deleted or truncated before they were read");
}

#[test]
fn a_log_that_lost_its_end_is_reported_and_no_new_record_is_skipped() {
    // If the new records stop short of the committed offset, the old ones may be read again.
    for (new, restart) in [(100..110, " 3"), (100..101, "")] {
        let rig = Rig::alone(SENSOR, 1);
        let home = std::env::var("KAFKA_TEST_HOME").unwrap();
        let segment = format!("data/{}-0/00000000000000000000.log", rig.topic("in"));
        let segment = File::options().write(true).open(Path::new(&home).join(segment)).unwrap();
        send(&rig, 0..3);
        let kept = segment.metadata().unwrap().len();
        send(&rig, 3..6);
        let worker = rig.start("");
        rig.reader("out").take(6);
        worker.stop();

        broker("crash");
        segment.set_len(kept).unwrap();
        broker("start");
        send(&rig, new);
        let worker = rig.start("");
        let out = rig.reader("out");
        while json_of(&out.next())["id"] != 100 {}
        worker.says(&format!("truncated after it had been read to offset 6; going on at{restart}"));
    }
}

#[test]
fn a_tables_topic_that_is_only_compacted_needs_no_retention_settings() {
    let rig = Rig::new(SENSOR, 1);
    rig.create("tables", 2, &[("cleanup.policy", "compact"), ("retention.ms", "1000")]);
    rig.scratch.write("feed.txt", "192.0.2.1\n");
    rig.run("table load threat feed.txt").succeeds();
    rig.run("table get threat 192.0.2.1").succeeds();
}
