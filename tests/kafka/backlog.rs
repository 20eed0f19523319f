//! Trackers on a backlog, whose partitions drift apart by hours.

use std::time::Duration;

use rdkafka::Message;
use serde_json::{Value, json};

use crate::client::Record;
use crate::rig::{Rig, json_of};

const START: i64 = 1_800_000_000;

const SCAN: &str = "
sensor test when true
track scan {
  per host
  window 5m
  targets := DISTINCT(target)
  emit when targets >= 25
  score 60
}";

/// So that the worker reads one partition for long before it turns to the next.
const LARGE_FETCHES: &str = "-X max.partition.fetch.bytes=8000000";

fn hosts(findings: &[Value]) -> Vec<u64> {
    let mut hosts: Vec<_> = findings.iter().map(|it| it["host"].as_u64().unwrap()).collect();
    hosts.sort_unstable();
    hosts
}

#[test]
fn six_hours_in_six_partitions_give_each_scan_once() {
    let rig = Rig::new(SCAN, 6);
    let events = (0..6 * 360).flat_map(|step: i64| {
        let timestamp = START + step * 10;
        // Each host talks all the time, and scans for five minutes.
        let talk = (0..10).map(
            move |n| json!({"timestamp": timestamp, "host": (step * 10 + n) % 50, "target": "a"}),
        );
        let scanner = (step % 43 < 30 && step < 50 * 43).then_some(step / 43);
        talk.chain(
            scanner.map(|host| json!({"timestamp": timestamp, "host": host, "target": step})),
        )
    });
    rig.send(6, events);
    let _worker = rig.start(LARGE_FETCHES);
    assert_eq!(hosts(&rig.all_findings(&["in"], "scan")), Vec::from_iter(0..50));
}

#[test]
fn a_busy_topic_and_a_quiet_one_add_up_for_each_host() {
    let risk = "sensor test when true
        track host_risk {\n per host\n window 1h\n risk := SUM(score)\n emit when risk >= 200\n}";
    let rig = Rig::new(risk, 1);
    rig.create("quiet", 1, &[]);
    let sender = rig.kafka.sender("none");
    for (topic, every) in [("in", 1), ("quiet", 10)] {
        for step in (0..20_000).step_by(every) {
            let (host, score) = if step % 200 == 0 { (step / 200, 100) } else { (step % 100, 0) };
            let event =
                json!({"timestamp": START + 30 * step as i64, "host": host, "score": score});
            sender.send(Record::to(&rig.topic(topic)).payload(event.to_string().as_bytes()));
        }
    }
    drop(sender);
    let _worker = rig.start(&format!("--from @in @quiet {LARGE_FETCHES}"));
    assert_eq!(hosts(&rig.all_findings(&["in", "quiet"], "host_risk")), Vec::from_iter(0..100));
}

#[test]
fn findings_reach_the_owner_of_another_key() {
    let chain = "track many {\n from scan\n when is_alert\n per 'all'\n window 1h
        hosts := DISTINCT(host)\n emit when hosts == 20\n}";
    let rig = Rig::new(&format!("{SCAN}\n{chain}"), 2);
    rig.send(2, (0..500).map(|n| json!({"timestamp": START, "host": n % 20, "target": n})));
    let _worker = rig.start("");
    let results = rig.reader("out").take(500 + 20 + 1);
    assert_eq!(results.iter().filter(|it| json_of(it)["source.type"] == "many").count(), 1);
}

#[test]
fn learning_and_a_keys_history_last_through_a_change_of_worker() {
    let rules =
        "sensor test when true\ntrack t {\n per host\n window 1d\n n := COUNT()\n age := AGE()
        days := HISTORY(n, 30d)\n emit when n >= 1\n learn 7d\n score 20\n}";
    let rig = Rig::new(rules, 1);
    let at = |day: i64, host: u64| json!({"timestamp": START + day * 86_400, "host": host});
    let worker = rig.start("");
    rig.send(1, [at(0, 0), at(3, 0)]);
    assert_eq!(rig.all_findings(&["in"], "t").len(), 2);
    worker.stop();

    // Most of these hosts belong to partitions that have had no event of the tracker.
    let _worker = rig.start("");
    rig.send(1, (0..40).map(|host| at(8, host)));
    let found = rig.all_findings(&["in"], "t");
    let count = |field: &str| found.iter().filter(|it| it[field] == true).count();
    assert_eq!([count("learning"), count("is_alert")], [2, 40]);
    let known = found.iter().rfind(|it| it["host"] == 0).unwrap();
    assert_eq!(json!([known["age"], known["days"]]), json!([8.0 * 86_400.0, [1.0, 1.0]]));
}

#[test]
fn scanners_that_sweep_a_network_write_less_state_than_five_times_their_input() {
    let rig = Rig::new(SCAN, 1);
    let worker = rig.start("");
    let mut input = 0;
    // First at full speed, until the slices are large, and then a few events for each transaction.
    let mut swept = 0;
    for count in [3000].into_iter().chain([3; 30]) {
        let probe = |n: u32| {
            let target = swept + n / 30;
            let target = format!("10.1.{}.{}", target >> 8, target & 255);
            json!({"timestamp": START, "host": n % 30, "target": target})
        };
        let events: Vec<_> = (0..count * 30).map(probe).collect();
        input += events.iter().map(|event| event.to_string().len()).sum::<usize>();
        swept += count;
        rig.send(1, events);
        std::thread::sleep(Duration::from_millis(150));
    }
    assert_eq!(rig.all_findings(&["in"], "scan").len(), 30);
    worker.stop();
    let mut written = 0;
    rig.reader("sidereal-state-16")
        .for_each(|it| written += it.key().unwrap().len() + it.payload().map_or(0, <[u8]>::len));
    assert!(written < 5 * input, "{written} bytes for {input}");
}
