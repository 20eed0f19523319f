//! Records that cost the worker nothing but themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use sidereal::MAX_EVENT_BYTES;
use sidereal::kafka::{Cluster, Worker};

use crate::client::Record;
use crate::common::{FRAGILE_RULES, fragile};
use crate::rig::{Rig, json_of};

#[test]
fn a_record_that_panics_is_rejected_and_the_worker_goes_on() {
    let rig = Rig::new(FRAGILE_RULES, 1);
    let mut config = rig.scratch.config();
    config.rules = Some(rig.scratch.path("rules.stellar"));
    config.functions.push(fragile());
    let mut cluster = Cluster::new(&rig.kafka.address);
    cluster.tables_topic = rig.topic("tables");
    let worker = Worker::new(&rig.group, vec![rig.topic("in")], rig.topic("out"));
    let events = [("a", "fine"), ("b", "boom"), ("boom", "fine"), ("c", "fine")];
    rig.send(1, events.map(|(k, x)| json!({"timestamp": 1_800_000_000, "k": k, "x": x})));

    let is_done = Arc::new(AtomicBool::new(false));
    let should_stop = Arc::clone(&is_done);
    let running = std::thread::spawn(move || {
        worker.run(&cluster, &config, move || should_stop.load(Ordering::Relaxed), |_| ())
    });
    let results: Vec<_> = rig.reader("out").take(7).iter().map(json_of).collect();
    is_done.store(true, Ordering::Relaxed);
    let summary = running.join().unwrap().unwrap();

    let of_type =
        |kind: &str| Vec::from_iter(results.iter().filter(|it| it["source.type"] == kind));
    assert_eq!((summary.counters.events, summary.rejected, of_type("seen").len()), (3, 2, 2));
    for rejection in of_type("error") {
        assert!(rejection["message"].as_str().unwrap().ends_with("internal error: it went boom"));
    }
}

#[test]
fn an_oversized_record_that_is_not_utf8_repeats_no_observation() {
    let rules = "sensor s when true
        track t {\n per k\n window 1m\n n := COUNT()\n last := LAST(last)\n emit when last\n}";
    let rig = Rig::new(rules, 1);
    rig.create("big", 1, &[("max.message.bytes", "20000000")]);
    let event = |last| json!({"timestamp": 1_800_000_000, "k": 1, "last": last}).to_string();
    let sender = rig.kafka.sender("zstd");
    for payload in [event(false).into_bytes(), vec![0xff; MAX_EVENT_BYTES + 1], event(true).into()]
    {
        sender.send(Record::to(&rig.topic("big")).payload(&payload));
    }
    drop(sender);
    let _worker = rig.start("--from @big");
    let results = rig.reader("out").take(4);
    assert_eq!(json_of(&results[1])["source.type"], "error");
    assert_eq!(json_of(&results[3])["n"], 2);
}
