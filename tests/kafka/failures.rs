//! One result for each input, whatever fails.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::thread;
use std::time::Duration;

use rdkafka::Message;
use rdkafka::consumer::Consumer;
use serde_json::{Value, json};

use crate::client::{Kafka, Record, Sender, broker, wait_until};
use crate::rig::{Rig, SENSOR, Worker, json_of};

const PARTITIONS: usize = 6;

/// Each host has this many events, spread over the whole input and over all partitions.
const EVENTS_OF_A_HOST: usize = 20;

/// `all_counted` misses a host if an observation is lost, `too_many` reports it if one is repeated,
/// and `new_host` reports it twice if its state is lost.
const TRACKERS: &str = "
track new_host {
  per host
  window 30d
  seen := COUNT()
  emit when seen >= 1
}
track all_counted {
  per host
  window 1h
  seen := COUNT()
  emit when seen >= 20
}
track too_many {
  per host
  window 1h
  seen := COUNT()
  emit when seen > 20
}
track scan {
  per host
  window 1h
  ports := DISTINCT(port)
  emit when ports > 15
  score 60
}
";

#[derive(Clone, Copy)]
struct Traffic {
    events: usize,
}

impl Traffic {
    fn event(self, id: usize) -> String {
        let round = id / (self.events / EVENTS_OF_A_HOST);
        let host = id % (self.events / EVENTS_OF_A_HOST);
        let time = 1_800_000_000 + id % 600;
        let port = round % (10 + host % 10);
        format!(r#"{{"id":{id},"timestamp":{time},"host":{host},"port":{port}}}"#)
    }

    fn partition(id: usize) -> usize {
        fastrand::Rng::with_seed(id as u64).usize(..PARTITIONS)
    }

    fn send(self, sender: &Sender, topic: &str, id: usize) {
        let record = Record::to(topic).partition(Self::partition(id) as i32);
        sender.send(record.payload(self.event(id).as_bytes()));
    }

    /// Sends over a few seconds, so that transactions are open when something fails.
    fn trickle(self, kafka: &Kafka, topic: &str, ids: Range<usize>) {
        let sender = kafka.sender("lz4");
        let burst = ids.len().div_ceil(200);
        for id in ids {
            self.send(&sender, topic, id);
            if id % burst == 0 {
                thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

/// A finding's tracker and key.
fn finding(event: &Value) -> Option<(String, u64)> {
    Some((event["source.type"].as_str()?.to_owned(), event["host"].as_u64()?))
}

fn findings_of_run(rig: &Rig, traffic: Traffic) -> Vec<(String, u64)> {
    let mut file = BufWriter::new(File::create(rig.scratch.path("events.jsonl")).unwrap());
    (0..traffic.events).for_each(|id| writeln!(file, "{}", traffic.event(id)).unwrap());
    file.flush().unwrap();
    let done = rig.scratch.run(&["run", "--rules", "rules.stellar", "events.jsonl"]).succeeds();
    let lines = done.stdout.lines().filter(|line| line.contains("source.type"));
    let mut findings: Vec<_> =
        lines.filter_map(|it| finding(&serde_json::from_str(it).unwrap())).collect();
    findings.sort_unstable();
    findings
}

/// Waits for all results and stops the workers, so that nothing more can come.
fn check_output(rig: &Rig, traffic: Traffic, expected: &[(String, u64)], workers: Vec<Worker>) {
    let out = rig.reader("out");
    (0..traffic.events + expected.len()).for_each(|_| drop(out.next()));
    workers.into_iter().for_each(|worker| drop(worker.stop()));

    let mut ids = vec![Vec::new(); PARTITIONS];
    let mut findings = Vec::new();
    rig.reader("out").for_each(|record| match json_of(&record) {
        event if event["id"].is_null() => findings.push(finding(&event).unwrap()),
        event => ids[record.partition() as usize].push(event["id"].as_u64().unwrap() as usize),
    });
    for (partition, ids) in ids.into_iter().enumerate() {
        let sent = (0..traffic.events).filter(|id| Traffic::partition(*id) == partition);
        assert!(ids.into_iter().eq(sent), "partition {partition} is not each event once, in order");
    }
    findings.sort_unstable();
    assert!(
        findings == expected,
        "{} findings for the {} of a run",
        findings.len(),
        expected.len()
    );
}

type Fault<'a> = &'a dyn Fn(&mut Vec<Worker>);

fn has_partitions(worker: &Worker) -> bool {
    worker.get("/health").contains(" 200 ") && !worker.samples("lag{").is_empty()
}

#[test]
fn workers_die_pause_and_join_and_the_broker_restarts() {
    let events = std::env::var("KAFKA_TEST_EVENTS").map_or(100_000, |text| text.parse().unwrap());
    let traffic = Traffic { events: usize::next_multiple_of(events, EVENTS_OF_A_HOST) };
    let rig = Rig::alone(&format!("{SENSOR}{TRACKERS}"), PARTITIONS as i32);
    let expected = findings_of_run(&rig, traffic);
    assert!(expected.len() > 2 * traffic.events / EVENTS_OF_A_HOST);

    // The broker compacts this one within seconds.
    let eager = [("segment.ms", "5000"), ("min.cleanable.dirty.ratio", "0.01")];
    let needed = [("cleanup.policy", "compact"), ("retention.ms", "-1")];
    rig.create("sidereal-state-16", 16, &[eager, needed].concat());

    let start = || rig.start("--threads 2");
    let mut workers = vec![start(), start(), start()];
    let faults: [Fault; 6] = [
        &|workers| workers[0] = start(),
        &|workers| {
            // It wakes in its old transaction, after the others have taken over.
            workers[1].signal("STOP");
            wait_until("the others to take over", || {
                workers[0].samples("lag{").len() + workers[2].samples("lag{").len()
                    == PARTITIONS + 16
            });
            workers[1].signal("CONT");
            workers[1].says("interrupted");
        },
        &|workers| workers.push(start()),
        &|_| drop(broker("restart")),
        &|workers| drop(workers.remove(2).stop()),
        &|workers| (workers[0], workers[2]) = (start(), start()),
    ];
    for (step, fault) in faults.iter().enumerate() {
        wait_until("all workers to have work", || workers.iter().all(has_partitions));
        let [from, to] = [step, step + 1].map(|step| traffic.events * step / faults.len());
        let kafka = &rig.kafka;
        let topic = rig.topic("in");
        thread::scope(|scope| {
            scope.spawn(|| traffic.trickle(kafka, &topic, from..to));
            thread::sleep(Duration::from_millis(fastrand::u64(700..1500)));
            fault(&mut workers);
        });
    }
    check_output(&rig, traffic, &expected, workers);

    let mut written = 0;
    rig.kafka.reader_at(&rig.topic("out"), "read_uncommitted").for_each(|_| written += 1);
    let aborted = written - traffic.events - expected.len();
    println!("{} events, {} findings, {aborted} aborted records", traffic.events, expected.len());
    assert!(aborted > 0, "no failure met an open transaction");
}

#[test]
fn a_transaction_that_a_rebalance_undoes_is_repeated_with_the_state_at_hand() {
    let rig = Rig::new(&format!("{SENSOR}{TRACKERS}"), PARTITIONS as i32);
    let traffic = Traffic { events: 40_000 };
    let worker = rig.start("-X heartbeat.interval.ms=20");
    let groups = [rig.group.clone(), rig.topic("sidereal-trackers")];
    groups.iter().for_each(|group| worker.says(&format!("{group}: this worker has")));
    rig.create("idle", 1, &[]);

    let sender = rig.kafka.sender("none");
    let topic = rig.topic("in");
    let idle = rig.topic("idle");
    let mut unsent = 0..traffic.events;
    for group in &groups {
        // Each time that a stranger comes or goes, the group gets a new generation.
        let stranger = rig.kafka.member(group);
        let mut is_in = false;
        wait_until("a rebalance to meet a commit", || {
            unsent.by_ref().take(8).for_each(|id| traffic.send(&sender, &topic, id));
            if stranger.assignment().unwrap().count() == usize::from(is_in) {
                is_in = !is_in;
                if is_in { stranger.subscribe(&[&idle]).unwrap() } else { stranger.unsubscribe() }
            }
            stranger.poll(Duration::from_millis(5));
            worker.log().contains(&format!("{group}: a rebalance undid"))
        });
    }
    unsent.for_each(|id| traffic.send(&sender, &topic, id));
    assert_eq!(worker.metric("restarts"), 0);
    check_output(&rig, traffic, &findings_of_run(&rig, traffic), vec![worker]);
}

#[test]
fn workers_wait_for_a_broker_that_is_down_and_can_be_stopped_meanwhile() {
    let rig = Rig::alone(SENSOR, 1);
    let early = rig.start("");
    rig.send(1, [json!({"id": 1})]);
    rig.reader("out").next();
    wait_until("health", || early.get("/health").contains(" 200 "));

    broker("crash");
    let late = rig.start("");
    wait_until("the health check to fail", || early.get("/health").contains(" 503 "));
    late.says("Connection refused");
    assert_eq!(early.stop()["events"], 1);

    broker("start");
    rig.send(1, [json!({"id": 2})]);
    let ids: Vec<_> =
        rig.reader("out").take(2).iter().map(|it| json_of(it)["id"].clone()).collect();
    assert_eq!(ids, [1, 2]);
}
