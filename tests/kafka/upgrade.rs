//! The topics of format version 1, as release 0.1.0 wrote them.

use std::fs;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use crate::client::Record;
use crate::common::project;
use crate::rig::{Rig, json_of};

/// Never write this fixture again: every release must read it as it is.
#[test]
fn state_and_uncounted_observations_in_format_version_1_open_whole() {
    let fixture = project("tests/fixtures/kafka-v1");
    let rules = fs::read_to_string(fixture.join("rules.stellar")).unwrap();
    // As in the packaged `port_scan`, an aggregate has been appended since.
    let rules = rules.replace("emit when ports", "examples := VALUES(port)\n  emit when ports");
    let rig = Rig::new(&rules, 1);
    for (topic, policy) in
        [("sidereal-state-16", "compact"), ("sidereal-observations-16", "delete")]
    {
        rig.create(topic, 16, &[("cleanup.policy", policy), ("retention.ms", "-1")]);
    }
    let sender = rig.kafka.sender("none");
    for line in fs::read_to_string(fixture.join("records.jsonl")).unwrap().lines() {
        let record: Value = line.parse().unwrap();
        let [key, value] = ["key", "value"]
            .map(|name| Some(HEXLOWER.decode(record[name].as_str()?.as_bytes()).unwrap()));
        let topic = rig.topic(record["topic"].as_str().unwrap());
        let place = Record::to(&topic).partition(record["partition"].as_i64().unwrap() as i32);
        sender.send(Record { key: key.as_deref(), payload: value.as_deref(), ..place });
    }
    drop(sender);

    let probe = |port| move |host| json!({"timestamp": 1_800_000_100, "host": host, "port": port});
    let out = rig.reader("out");
    let findings = |events: usize, count: usize| {
        let results = out.take(events + count);
        let brief =
            |it: Value| Some((it["source.type"].as_str()?.to_owned(), it["host"].as_u64()?));
        let mut found: Vec<_> = results.iter().map(json_of).filter_map(brief).collect();
        found.sort();
        found
    };
    let of = |tracker: &str, host: u64| (tracker.to_owned(), host);

    // The state has ports 1 and 2 for the hosts below 40, and the observations have port 3.
    let worker = rig.start("");
    rig.send(1, (0..41).map(probe(4)));
    let expected: Vec<_> =
        [of("new_host", 40)].into_iter().chain((0..40).map(|host| of("scan", host))).collect();
    assert_eq!(findings(41, 41), expected);
    worker.stop();

    // From now on a change of spelling, which version 1 took for another tracker, resets nothing.
    rig.scratch.write(
        "rules.stellar",
        rules.replace("per host", "per (host)").replace("(port)", "((port))"),
    );
    let worker = rig.start("");
    rig.send(1, (0..42).map(probe(5)));
    assert_eq!(findings(42, 1), [of("new_host", 41)]);
    assert_eq!(rig.all_findings(&["in"], "scan").len(), 40);
    assert!(!worker.log().contains("left out"));
}
