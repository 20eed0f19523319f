//! One test's topics, rules and workers.

use std::any::Any;
use std::cell::Cell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{LazyLock, PoisonError, RwLock};

use rdkafka::Message;
use rdkafka::message::OwnedMessage;
use serde_json::Value;

use crate::client::{Kafka, Reader, Record, broker, signal, wait_until};
use crate::common::{Done, Scratch};

static ADDRESS: LazyLock<String> = LazyLock::new(|| broker("start"));

/// A test that stops the broker has it to itself.
static BROKER: RwLock<()> = RwLock::new(());

pub const SENSOR: &str = "
sensor test when true
enrich { double := id * 2 }
alert \"The \\\"seventh\\\"\" {
  when id % 10 == 7
  score 70
}
";

pub struct Rig {
    pub kafka: Kafka,
    pub scratch: Scratch,
    /// Also the start of each topic's name.
    pub group: String,
    started: Cell<usize>,
    _turn: Box<dyn Any>,
}

impl Rig {
    /// With the topics `in` and `out`.
    pub fn new(rules: &str, partitions: i32) -> Self {
        Self::with(
            rules,
            partitions,
            Box::new(BROKER.read().unwrap_or_else(PoisonError::into_inner)),
        )
    }

    pub fn alone(rules: &str, partitions: i32) -> Self {
        Self::with(
            rules,
            partitions,
            Box::new(BROKER.write().unwrap_or_else(PoisonError::into_inner)),
        )
    }

    fn with(rules: &str, partitions: i32, turn: Box<dyn Any>) -> Self {
        let kafka = Kafka { address: ADDRESS.clone() };
        let group = format!("g{:x}", fastrand::u32(..));
        let rig =
            Self { kafka, scratch: Scratch::new(), group, started: Cell::new(0), _turn: turn };
        rig.scratch.write("rules.stellar", rules);
        rig.create("in", partitions, &[]);
        rig.create("out", partitions, &[]);
        rig
    }

    pub fn topic(&self, name: &str) -> String {
        format!("{}.{name}", self.group)
    }

    pub fn create(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) {
        self.kafka.create(&self.topic(name), partitions, settings);
    }

    pub fn reader(&self, name: &str) -> Reader {
        self.kafka.reader(&self.topic(name))
    }

    /// Sends events to `in`, in turn to each of its first `partitions`.
    pub fn send(&self, partitions: i32, events: impl IntoIterator<Item = Value>) {
        let sender = self.kafka.sender("none");
        let topic = self.topic("in");
        for (event, partition) in events.into_iter().zip((0..partitions).cycle()) {
            sender.send(
                Record::to(&topic).partition(partition).payload(event.to_string().as_bytes()),
            );
        }
    }

    /// Waits until a worker has done all that there is to do, and gives a tracker's findings.
    pub fn all_findings(&self, inputs: &[&str], tracker: &str) -> Vec<Value> {
        inputs.iter().for_each(|input| self.kafka.wait_until_read(&self.group, &self.topic(input)));
        let observations = self.topic("sidereal-observations-16");
        self.kafka.wait_until_read(&self.topic("sidereal-trackers"), &observations);
        let results = self.reader("out").all();
        results.iter().map(json_of).filter(|it| it["source.type"] == tracker).collect()
    }

    /// Splits a command line. `@name` stands for this test's topic of that name.
    fn arguments(&self, line: &str) -> Vec<String> {
        let brokers = format!("--brokers {}", self.kafka.address);
        let brokers = if line.contains("--brokers") { "" } else { &brokers };
        let line = format!("{line} {brokers} --tables-topic @tables").replace('@', &self.topic(""));
        line.split_whitespace().map(str::to_owned).collect()
    }

    /// Runs a command with the brokers, to its end.
    pub fn run(&self, line: &str) -> Done {
        self.scratch.run(&self.arguments(line).iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn worker_line(&self, options: &str) -> String {
        let or = |flag: &str, default| if options.contains(flag) { "" } else { default };
        let from = or("--from", "--from @in");
        let to = or("--to", "--to @out");
        format!("worker --rules rules.stellar --group {} {from} {to} {options}", self.group)
    }

    /// Starts a worker with a store of its own, which the group misses soon after it dies.
    pub fn start(&self, options: &str) -> Worker {
        let number = self.started.replace(self.started.get() + 1);
        let line = self.worker_line(&format!(
            "--json --metrics 127.0.0.1:0 -X heartbeat.interval.ms=500 \
             -X session.timeout.ms=6000 -X transaction.timeout.ms=8000 {options}"
        ));
        let log = self.scratch.path(&format!("worker{number}.log"));
        let mut command = self.scratch.command(&[]);
        command.env("SIDEREAL_STORE", format!("store{number}"));
        command.args(self.arguments(&line)).stderr(File::create(&log).unwrap());
        Worker { process: command.spawn().unwrap(), log }
    }
}

/// Dropping it kills it.
pub struct Worker {
    pub process: Child,
    log: PathBuf,
}

impl Worker {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        wait_until(text, || self.log().contains(text));
    }

    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until("the worker's end", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }

    /// Asks it to stop, and gives its summary.
    #[track_caller]
    pub fn stop(mut self) -> Value {
        self.signal("TERM");
        assert_eq!(self.exit_code(), Some(0));
        serde_json::from_str(self.log().lines().last().unwrap()).unwrap()
    }

    /// The whole response, from its status line on.
    pub fn get(&self, path: &str) -> String {
        self.says("/metrics\n");
        let log = self.log();
        let address = log.split_once("http://").unwrap().1.split_once('/').unwrap().0;
        let mut stream = TcpStream::connect(address).unwrap();
        let mut response = String::new();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// The values of the samples whose names and labels start like this.
    pub fn samples(&self, start: &str) -> Vec<u64> {
        let page = self.get("/metrics");
        let lines = page.lines().filter(|line| line.starts_with(&format!("sidereal_{start}")));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap()).collect()
    }

    pub fn metric(&self, start: &str) -> u64 {
        self.samples(start).iter().sum()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
        eprintln!("--- {}\n{}", self.log.file_name().unwrap().display(), self.log());
    }
}

pub fn json_of(record: &OwnedMessage) -> Value {
    serde_json::from_slice(record.payload().unwrap()).unwrap()
}
