//! Starting a worker, securing it and watching it.

use serde_json::json;

use crate::client::{broker, wait_until};
use crate::rig::{Rig, SENSOR, json_of};

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    let rig = Rig::new(SENSOR, 1);
    rig.create("compacted", 1, &[("cleanup.policy", "compact")]);
    rig.create("tiny", 1, &[("max.message.bytes", "4095")]);
    for (options, reason) in [
        ("--from @inn", "there is no topic"),
        ("--alerts-to @missing", "there is no topic"),
        ("--to @in", "both read and written"),
        ("--alerts-to @out", "each alert twice"),
        ("--to @compacted", "it is compacted"),
        ("--rejects-to @tiny", "4096 or more"),
        ("--metrics nowhere", "cannot serve metrics"),
        ("--kafka-config missing", "cannot read missing"),
        ("-X isolation.level=read_uncommitted", "sets itself"),
        ("-X transaction.timeout.ms=9000000", "the brokers refuse"),
        ("-X acks=1", "acks"),
    ] {
        rig.run(&rig.worker_line(options)).fails(2, reason);
    }
    rig.kafka.create(&rig.topic("other.sidereal-state-2"), 2, &[]);
    rig.run("worker --from @in --to @out --group @other").fails(2, "needs cleanup.policy=compact");
    rig.run("worker --from a --to b --group a/b").fails(2, "a group's name");
}

#[test]
fn tls_and_sasl_work_and_no_secret_is_logged() {
    let rig = Rig::new(SENSOR, 1);
    let secure = broker("secure");
    let out = rig.reader("out");
    let (address, certificate) = secure.split_once(' ').unwrap();
    let login = "security.protocol=SASL_SSL\nsasl.username=worker\nsasl.password=test-password\n";
    rig.scratch.write("kafka.properties", login);
    let untrusting = format!("--brokers {address} --kafka-config kafka.properties");
    let options = format!("{untrusting} -X ssl.ca.location={certificate}");
    for (id, mechanism) in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].into_iter().enumerate() {
        let options =
            format!("{options} -X sasl.mechanism={mechanism} -X debug=conf,security,broker");
        let worker = rig.start(&options);
        rig.send(1, [json!({"id": id})]);
        assert_eq!(json_of(&out.next())["id"], id);
        assert!(worker.log().contains(mechanism) && !worker.log().contains("test-password"));
        worker.signal("TERM");
        { worker }.exit_code();

        let wrong = rig.run(&rig.worker_line(&format!("{options} -X sasl.password=hunter2")));
        assert!(!wrong.fails(2, "cannot connect: ").stderr.contains("hunter2"));
    }
    let line = rig.worker_line(&format!("{untrusting} -X sasl.mechanism=PLAIN"));
    rig.run(&line).fails(2, "certificate verify failed");
}

#[test]
fn metrics_count_what_was_committed() {
    let rules = SENSOR.replace("id * 2", "id * 2\n  agent := USER_AGENT_PARSE(agent_text)");
    let rig = Rig::new(&rules, 2);
    let worker = rig.start("");
    rig.send(2, (0..100).map(|id| json!({"id": id, "agent_text": "curl/8.0"})));
    rig.send(1, [json!({"id": "text"}), json!([])]);
    wait_until("the events", || {
        worker.metric("events_total") + worker.metric("rejected_total") == 102
    });
    for (sample, value) in [
        ("alerts_total", 10),
        ("rejected_total", 1),
        (r#"rule_hits_total{sensor="test",rule="The \"seventh\""}"#, 10),
        (r#"rule_errors_total{sensor="test",rule="double"}"#, 1),
        (r#"cache_entries{cache="user_agent"}"#, 1),
    ] {
        assert_eq!(worker.samples(sample), [value], "{sample} in {}", worker.get("/metrics"));
    }
    assert_eq!(worker.metric("cache_hits") + worker.metric("cache_misses"), 100);
    let lag = format!("lag{{topic=\"{}\"", rig.topic("in"));
    wait_until("no lag", || worker.samples(&lag) == [0, 0]);
    wait_until("health", || worker.get("/health").contains(" 200 "));
    assert!(worker.get("/").contains(" 404 "));
}
