//! What a worker costs, against the test broker, which it starts and stops.
//!
//! ```text
//! cargo bench --features kafka --bench kafka
//! cargo bench --features kafka --bench kafka -- EVENTS.jsonl --rules RULES [OTHER OPTIONS]
//! ```

#[path = "../tests/kafka/client.rs"]
mod client;
mod process;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use client::{Kafka, Record, broker};
use pollster::block_on;
use process::{Cost, Folder, SENSOR, requests};
use rdkafka::Message;
use rdkafka::admin::AdminOptions;

const EVENTS: usize = 400_000;
const PARTITIONS: i32 = 6;
const RUNS: usize = 3;

/// Every event feeds it.
const TRACKER: &str = "
track address_scan {
  per id.orig_h
  window 5m
  targets := DISTINCT(id.resp_h)
  emit when targets > 250
  score 60
}";

fn main() {
    let given: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let bench = Bench { kafka: Kafka { address: broker("start") }, folder: Folder::new() };
    if let [events, options @ ..] = &given[..] {
        let options: Vec<_> = options.iter().map(String::as_str).collect();
        return bench.throughput(events, &bench.fill(Path::new(events), "none"), &options);
    }
    let events = bench.folder.write_lines("events.jsonl", requests(EVENTS));
    let [plain, tracking] = [("plain", ""), ("tracking", TRACKER)].map(|(name, more)| {
        let rules = bench.folder.write(&format!("{name}.stellar"), [SENSOR, more].concat());
        format!("--rules={}", rules.display())
    });
    let input = bench.fill(&events, "none");
    bench.throughput("rules", &input, &[&plain]);
    bench.throughput("rules and a tracker", &input, &[&tracking]);
    for codec in ["lz4", "zstd"] {
        let input = bench.fill(&events, codec);
        let compression = format!("compression.type={codec}");
        bench.throughput(
            &format!("rules, {codec} in and out"),
            &input,
            &[&plain, "-X", &compression],
        );
    }
    bench.latency(&[&plain]);
}

struct Bench {
    kafka: Kafka,
    folder: Folder,
}

struct Input {
    topic: String,
    events: usize,
}

impl Bench {
    fn topic(&self) -> String {
        let topic = format!("t{:x}", fastrand::u32(..));
        self.kafka.create(&topic, PARTITIONS, &[]);
        topic
    }

    fn fill(&self, events: &Path, compression: &str) -> Input {
        let topic = self.topic();
        let sender = self.kafka.sender(compression);
        let lines = BufReader::new(File::open(events).unwrap()).lines();
        let sent = lines.zip((0..PARTITIONS).cycle()).map(|(line, partition)| {
            sender.send(Record::to(&topic).partition(partition).payload(line.unwrap().as_bytes()));
        });
        Input { events: sent.count(), topic }
    }

    /// Starts a worker in a new group, which is named like the new topic that it writes.
    fn start(&self, from: &str, options: &[&str]) -> (Child, String) {
        let to = self.topic();
        let mut command = Command::new(env!("CARGO_BIN_EXE_sidereal"));
        command.args(["worker", "--offline", "--brokers", &self.kafka.address, "--from", from]);
        command.args(["--to", &to, "--group", &to]).args(options).stderr(Stdio::null());
        (command.spawn().unwrap(), to)
    }

    /// The CPU time is the whole process's, from its start to its end.
    fn throughput(&self, name: &str, input: &Input, options: &[&str]) {
        let runs = (0..RUNS).map(|_| {
            let (worker, group) = self.start(&input.topic, options);
            let started = Instant::now();
            self.kafka.wait_until_read(&group, &input.topic);
            if options.iter().any(|option| option.ends_with("tracking.stellar")) {
                let observations = format!("{group}.sidereal-observations-16");
                self.kafka.wait_until_read(&format!("{group}.sidereal-trackers"), &observations);
            }
            let cost = stop(worker, started);
            // Or the outputs would fill the disk.
            block_on(self.kafka.admin().delete_topics(&[&group], &AdminOptions::new())).unwrap();
            cost
        });
        let best = runs.min_by_key(|cost| cost.cpu).unwrap();
        let rate = input.events as f64 / best.cpu.as_secs_f64();
        println!("{name}: {rate:.0} events per CPU second, {} MiB", best.peak_bytes >> 20);
    }

    fn latency(&self, options: &[&str]) {
        let from = self.topic();
        let (worker, to) = self.start(&from, options);
        let sender = self.kafka.sender("none");
        let reader = self.kafka.reader(&to);
        let delays = requests(51).map(|event| {
            let sent = Instant::now();
            sender.send(Record::to(&from).payload(event.to_string().as_bytes()));
            assert!(reader.next().payload().is_some());
            sent.elapsed()
        });
        let mut delays: Vec<Duration> = delays.skip(1).collect();
        delays.sort();
        println!("from sending an event to reading its result: median {:.0?}", delays[25]);
        stop(worker, Instant::now());
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        broker("stop");
    }
}

fn stop(worker: Child, started: Instant) -> Cost {
    client::signal(&worker, "TERM");
    Cost::wait(worker, started)
}
