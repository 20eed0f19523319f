//! What someone must see reaches the alerts, however the event is padded.

use serde_json::json;

use crate::client::Record;
use crate::rig::{Rig, SENSOR, json_of};

#[test]
fn an_event_on_which_a_rule_failed_goes_to_the_alerts_and_is_reported_at_once() {
    let rig = Rig::new(SENSOR, 1);
    rig.create("alerts", 1, &[]);
    let worker = rig.start("--alerts-to @alerts");
    rig.send(1, [json!({"id": 1}), json!({"id": "text"}), json!({"id": 7})]);
    let alerts = rig.reader("alerts").take(2);
    assert_eq!(json_of(&alerts[0])["sidereal.errors"][0]["at"], "double");
    assert_eq!(json_of(&alerts[1])["id"], 7);
    worker.says("started to fail");
}

#[test]
fn an_alert_that_is_too_large_is_shortened_and_keeps_its_verdict() {
    let rig =
        Rig::new("sensor s when true\nalert \"Long\" {\n when uri\n score 80\n reason uri\n}", 1);
    rig.create("alerts", 1, &[("max.message.bytes", "4096")]);
    let uri = "x".repeat(600_000);
    rig.send(1, [json!({"id": 1, "uri": uri})]);
    let worker = rig.start("--alerts-to @alerts");
    let [result, alert] = ["out", "alerts"].map(|topic| json_of(&rig.reader(topic).next()));
    assert_eq!(result["uri"], uri);
    assert_eq!(alert["uri"], "x".repeat(1024) + "...");
    for shortened in [result, alert] {
        assert_eq!(shortened["id"], 1);
        assert_eq!(shortened["threat.triage.score"], 80.0);
        assert_eq!(shortened["threat.triage.rules.0.name"], "Long");
        assert_eq!(shortened["sidereal.shortened_from"], format!("{}:0:0", rig.topic("in")));
    }
    assert_eq!(worker.stop()["rejected"], 0);
}

#[test]
fn a_result_that_grows_when_the_broker_compresses_it_blocks_nothing() {
    for codec in ["snappy", "lz4", "gzip", "zstd"] {
        let rig = Rig::new(SENSOR, 1);
        rig.create("packed", 1, &[("compression.type", codec), ("max.message.bytes", "500000")]);
        let mut random = fastrand::Rng::with_seed(1);
        let key = Vec::from_iter((0..500_000).map(|_| random.u8(..)));
        let sender = rig.kafka.sender("none");
        let topic = rig.topic("in");
        for length in [499_850, 499_700, 495_800, 428_000, 0] {
            sender.send(Record::to(&topic).key(&key[..length]).payload(br#"{"id":1}"#));
        }
        let worker = rig.start("--to @packed");
        let results = rig.reader("packed").take(5);
        assert_eq!(json_of(&results[3])["double"], 2, "{codec}");
        assert_eq!(worker.metric("restarts"), 0, "{codec}");
    }
}
