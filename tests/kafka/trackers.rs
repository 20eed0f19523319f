//! Trackers whose keys and events are spread over workers.

use std::collections::HashMap;
use std::ops::Range;

use pollster::block_on;
use rdkafka::Message;
use rdkafka::admin::{AdminOptions, NewPartitions, ResourceSpecifier};
use serde_json::{Value, json};

use crate::client::{Reader, Record, wait_until};
use crate::rig::{Rig, Worker, json_of};

const RULES: &str = "
sensor test when true
track new_host {
  per host
  window 30d
  seen := COUNT()
  emit when seen >= 1
}
track scan {
  per host
  window 5m
  ports := DISTINCT(port)
  emit when ports >= 6
  score 60
}
";

fn hosts(hosts: Range<u32>) -> impl Iterator<Item = Value> {
    hosts.map(|host| json!({"timestamp": 1_800_000_000, "host": host, "port": 0, "pad": "private"}))
}

/// The hosts of a tracker's next findings.
fn findings(out: &Reader, tracker: &str, count: usize) -> Vec<u32> {
    let found =
        std::iter::repeat_with(|| json_of(&out.next())).filter(|it| it["source.type"] == tracker);
    let mut hosts: Vec<_> =
        found.take(count).map(|it| it["host"].as_u64().unwrap() as u32).collect();
    hosts.sort_unstable();
    hosts
}

/// How many partitions of a topic a worker has.
fn owned(rig: &Rig, worker: &Worker, topic: &str) -> usize {
    worker.samples(&format!("lag{{topic=\"{}\"", rig.topic(topic))).len()
}

#[test]
fn a_known_host_is_reported_once_and_a_split_scan_is_caught() {
    let rig = Rig::new(RULES, 6);
    let first = rig.start("");
    let out = rig.reader("out");
    rig.send(6, hosts(0..200));
    assert_eq!(findings(&out, "new_host", 200), Vec::from_iter(0..200));
    wait_until("the state's size", || first.metric("state_keys") == 400);
    let observations = rig.reader("sidereal-observations-16").all();
    assert!(
        observations.iter().all(|it| !it
            .payload()
            .unwrap()
            .windows(7)
            .any(|text| text == b"private"))
    );

    let second = rig.start("");
    wait_until("the load to be shared", || {
        [&first, &second].iter().all(|worker| {
            (owned(&rig, worker, "in"), owned(&rig, worker, "sidereal-observations-16")) == (3, 8)
        })
    });
    rig.send(6, (0..6).map(|port| json!({"timestamp": 1_800_000_000, "host": 7, "port": port})));
    assert_eq!(findings(&out, "scan", 1), [7]);
    rig.send(6, hosts(0..300));
    assert_eq!(findings(&out, "new_host", 100), Vec::from_iter(200..300));
    // The partitions that stayed were not read again.
    assert!(second.log().contains("restored") && !first.log().contains("restored"));

    drop(first);
    rig.send(6, hosts(0..400));
    assert_eq!(findings(&out, "new_host", 100), Vec::from_iter(300..400));
    wait_until("all of the state", || second.metric("state_keys") == 800);
    second.stop();
    assert_eq!(rig.reader("out").all().len(), 906 + 400 + 1);
    assert_eq!(rig.reader("sidereal-observations-16").all().len(), 0, "they were counted");
}

#[test]
fn keys_that_leave_and_trackers_that_are_long_gone_are_deleted_from_the_topic() {
    let rig = Rig::new(RULES, 1);
    rig.create("sidereal-state-1", 1, &[("cleanup.policy", "compact"), ("retention.ms", "-1")]);
    let sender = rig.kafka.sender("none");
    let topic = rig.topic("sidereal-state-1");
    let orphans: [&[u8]; 3] = [b"\x02long ago:old", b"\x02just now:old", b"\x02just now:new"];
    for (key, time) in orphans.into_iter().zip([Some(1), Some(1), None]) {
        sender
            .send(Record { timestamp: time, ..Record::to(&topic).key(key).payload(&b"\x01"[..]) });
    }
    drop(sender);

    let worker = rig.start("--state-memory 64KiB");
    rig.send(1, hosts(0..1000));
    findings(&rig.reader("out"), "new_host", 1000);
    let held = || worker.metric("state_keys") + worker.metric("tracker_evictions");
    wait_until("the metrics", || held() == 2000);
    let mut saved = HashMap::new();
    rig.reader("sidereal-state-1").for_each(|record| {
        saved.insert(record.key().unwrap().to_vec(), record.payload().is_some());
    });
    assert_eq!(orphans.map(|key| saved[key]), [false, true, true]);
    // Each key has one slice, and each of the two trackers a marker.
    let kept = saved.values().filter(|is_kept| **is_kept).count() as u64;
    assert_eq!(kept, worker.metric("state_keys") + 2 + 2);
    worker.says("the memory for trackers is full");
    assert!((1..=64 << 10).contains(&worker.metric("state_bytes")));
}

#[test]
fn a_tracker_that_comes_with_a_reload_finds_its_state() {
    let rig = Rig::new(RULES, 1);
    let first = rig.start("");
    let out = rig.reader("out");
    rig.send(1, hosts(0..50));
    findings(&out, "new_host", 50);
    first.stop();

    rig.scratch.write("rules.stellar", RULES.replace("new_host", "other"));
    let second = rig.start("");
    rig.send(1, hosts(0..50));
    findings(&out, "other", 50);
    rig.scratch.write("rules.stellar", RULES);
    second.says("reloaded");
    // A transaction that was waiting for its first record has ended by the time of the next.
    rig.send(1, [json!({"timestamp": 1_800_000_000})]);
    out.next();
    rig.send(1, hosts(0..60));
    assert_eq!(findings(&out, "new_host", 10), Vec::from_iter(50..60));
}

#[test]
fn internal_topics_never_expire_and_cannot_be_repartitioned() {
    let rig = Rig::new(RULES, 1);
    let worker = rig.start("--tracker-partitions 3");
    worker.says("sidereal-trackers: this worker has 3 ");
    worker.stop();
    let admin = rig.kafka.admin();
    let options = AdminOptions::new();
    let topics = [
        ("sidereal-state-3", "compact"),
        ("sidereal-observations-3", "delete"),
        ("tables", "compact"),
    ];
    for (topic, policy) in topics.map(|(name, policy)| (rig.topic(name), policy)) {
        let described =
            block_on(admin.describe_configs([&ResourceSpecifier::Topic(&topic)], &options));
        let settings = described.unwrap().remove(0).unwrap();
        let values =
            ["cleanup.policy", "retention.ms"].map(|it| settings.get(it).unwrap().value.clone());
        assert_eq!(values, [Some(policy.into()), Some("-1".into())]);
    }

    let reason = "made with 3 partitions and cannot change to 5, because keys would move";
    rig.run(&rig.worker_line("--tracker-partitions 5")).fails(2, reason);
    let [state, observations, _] = topics.map(|(name, _)| rig.topic(name));
    let more = [NewPartitions::new(&state, 5), NewPartitions::new(&observations, 5)];
    block_on(admin.create_partitions(&more, &options)).unwrap();
    rig.run(&rig.worker_line("")).fails(2, reason);
}

#[test]
fn a_damaged_observation_is_left_out_and_a_newer_one_is_refused() {
    let rig = Rig::new(RULES, 1);
    let mut worker = rig.start("--tracker-partitions 1");
    worker.says("sidereal-trackers: this worker has");
    let topic = rig.topic("sidereal-observations-1");
    rig.kafka.sender("none").send(Record::to(&topic).payload(b"\x01\x09"));
    worker.says("sidereal-observations-1:0:0: it is damaged");
    rig.send(1, hosts(0..1));
    assert_eq!(findings(&rig.reader("out"), "new_host", 1), [0]);
    rig.kafka.sender("none").send(Record::to(&topic).payload(b"\x03"));
    assert_eq!(worker.exit_code(), Some(2));
    worker.says("only a newer release");
}
