//! The topics as earlier releases wrote them. Never write a fixture again: every release must read
//! it as it is.

use std::fs;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use crate::client::{Reader, Record};
use crate::common::project;
use crate::rig::{Rig, json_of};

fn fixture(path: &str) -> String {
    fs::read_to_string(project("tests/fixtures").join(path)).unwrap()
}

/// Makes the trackers' topics, and sends them the records of a fixture.
fn replay(rig: &Rig, records: &str) {
    for (topic, policy) in
        [("sidereal-state-16", "compact"), ("sidereal-observations-16", "delete")]
    {
        rig.create(topic, 16, &[("cleanup.policy", policy), ("retention.ms", "-1")]);
    }
    let sender = rig.kafka.sender("none");
    for line in fixture(records).lines() {
        let record: Value = line.parse().unwrap();
        let [key, value] = ["key", "value"]
            .map(|name| Some(HEXLOWER.decode(record[name].as_str()?.as_bytes()).unwrap()));
        let topic = rig.topic(record["topic"].as_str().unwrap());
        let place = Record::to(&topic).partition(record["partition"].as_i64().unwrap() as i32);
        sender.send(Record { key: key.as_deref(), payload: value.as_deref(), ..place });
    }
}

fn probe(port: u32) -> impl Fn(u64) -> Value {
    move |host| json!({"timestamp": 1_800_000_100, "host": host, "port": port})
}

/// The tracker and the host of each finding among the next `count` results, sorted.
fn findings(out: &Reader, count: usize) -> Vec<(String, u64)> {
    let brief = |it: Value| Some((it["source.type"].as_str()?.to_owned(), it["host"].as_u64()?));
    let mut found: Vec<_> = out.take(count).iter().map(json_of).filter_map(brief).collect();
    found.sort();
    found
}

fn of(tracker: &str, host: u64) -> (String, u64) {
    (tracker.to_owned(), host)
}

#[test]
fn state_and_uncounted_observations_in_format_version_1_open_whole() {
    // As in the packaged `port_scan`, an aggregate has been appended since.
    let rules = fixture("kafka-v1/rules.stellar")
        .replace("emit when ports", "examples := VALUES(port)\n  emit when ports");
    let rig = Rig::new(&rules, 1);
    replay(&rig, "kafka-v1/records.jsonl");
    let out = rig.reader("out");

    // The state has ports 1 and 2 for the hosts below 40, and the observations have port 3.
    let worker = rig.start("");
    rig.send(1, (0..41).map(probe(4)));
    let expected: Vec<_> =
        [of("new_host", 40)].into_iter().chain((0..40).map(|host| of("scan", host))).collect();
    assert_eq!(findings(&out, 41 + 41), expected);
    worker.stop();

    // From now on a change of spelling, which version 1 took for another tracker, resets nothing.
    rig.scratch.write(
        "rules.stellar",
        rules.replace("per host", "per (host)").replace("(port)", "((port))"),
    );
    let worker = rig.start("");
    rig.send(1, (0..42).map(probe(5)));
    assert_eq!(findings(&out, 42 + 1), [of("new_host", 41)]);
    assert_eq!(rig.all_findings(&["in"], "scan").len(), 40);
    assert!(!worker.log().contains("left out"));
}

#[test]
fn state_and_uncounted_observations_in_format_version_2_open_whole() {
    let rig = Rig::new(&fixture("kafka-v2/rules.stellar"), 1);
    replay(&rig, "kafka-v2/records.jsonl");
    let worker = rig.start("");
    // The state has ports 1 to 301 for host 0, partly as deltas, and ports 1 and 2 for host 1. The
    // observations have port 400 for both.
    rig.send(1, (0..3).map(probe(500)));
    assert_eq!(
        findings(&rig.reader("out"), 3 + 3),
        [of("new_host", 2), of("scan", 0), of("scan", 1)]
    );
    let mut ports: Vec<_> =
        rig.all_findings(&["in"], "scan").iter().map(|it| it["ports"].as_u64()).collect();
    ports.sort();
    assert_eq!(ports, [Some(4), Some(303)]);
    assert!(!worker.log().contains("left out"));
}
