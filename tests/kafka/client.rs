//! Writing to the test broker, and reading from it as a consumer of the worker's output would.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use pollster::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

/// No test waits this long unless something is wrong.
pub const DEADLINE: Duration = Duration::from_secs(180);

pub type Record<'a> = BaseRecord<'a, [u8], [u8]>;

/// Runs the broker's script, and gives what it prints.
pub fn broker(command: &str) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kafka/broker");
    let output = Command::new(script).arg(command).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

pub struct Kafka {
    pub address: String,
}

impl Kafka {
    fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.address).set("reconnect.backoff.max.ms", "500");
        config
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config().create().unwrap()
    }

    pub fn create(&self, topic: &str, partitions: i32, settings: &[(&str, &str)]) {
        let mut new = NewTopic::new(topic, partitions, TopicReplication::Fixed(1));
        new.config = settings.to_vec();
        let admin = self.admin();
        block_on(admin.create_topics([&new], &AdminOptions::new())).unwrap().remove(0).unwrap();
        wait_until("the new topic", || admin.inner().fetch_watermarks(topic, 0, DEADLINE).is_ok());
    }

    /// Waits until a group has committed all of a topic, but for a last transaction's mark.
    pub fn wait_until_read(&self, group: &str, topic: &str) {
        let consumer: BaseConsumer = self.config().set("group.id", group).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(topic, 0, partition_count(&consumer, topic) - 1);
        wait_until("the group to read all", || {
            // A broker that has just started is not yet anyone's coordinator.
            let Ok(committed) = consumer.committed_offsets(partitions.clone(), DEADLINE) else {
                return false;
            };
            committed.elements().iter().all(|it| {
                let (_, end) = consumer.fetch_watermarks(topic, it.partition(), DEADLINE).unwrap();
                it.offset().to_raw().unwrap().max(0) + 1 >= end
            })
        });
    }

    /// A consumer that can join a group of workers.
    pub fn member(&self, group: &str) -> BaseConsumer {
        let mut config = self.config();
        config.set("group.id", group).set("partition.assignment.strategy", "cooperative-sticky");
        config.create().unwrap()
    }

    pub fn sender(&self, compression: &str) -> Sender {
        let mut config = self.config();
        config.set("enable.idempotence", "true").set("compression.type", compression);
        config.set("message.max.bytes", "20000000");
        Sender(config.create().unwrap())
    }

    pub fn reader(&self, topic: &str) -> Reader {
        self.reader_at(topic, "read_committed")
    }

    pub fn reader_at(&self, topic: &str, isolation: &str) -> Reader {
        let mut config = self.config();
        config.set("group.id", "tests").set("enable.auto.commit", "false");
        config.set("enable.partition.eof", "true").set("isolation.level", isolation);
        config.set("fetch.queue.backoff.ms", "10").set("fetch.wait.max.ms", "100");
        let consumer: BaseConsumer = config.create().unwrap();
        let partitions = partition_count(&consumer, topic);
        let starts = (0..partitions).map(|it| (topic.to_owned(), it, Offset::Beginning));
        consumer.assign(&starts.collect::<TopicPartitionList>()).unwrap();
        Reader { consumer, partitions }
    }
}

fn partition_count(consumer: &BaseConsumer, topic: &str) -> i32 {
    let metadata = consumer.fetch_metadata(Some(topic), DEADLINE).unwrap();
    let partitions = metadata.topics()[0].partitions().len() as i32;
    assert!(partitions > 0, "there is no topic {topic}");
    partitions
}

/// Dropping it waits for its records to arrive.
pub struct Sender(ThreadedProducer<DefaultProducerContext>);

impl Sender {
    pub fn send(&self, mut record: Record<'_>) {
        while let Err((error, again)) = self.0.send(record) {
            assert_eq!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::QueueFull));
            std::thread::sleep(Duration::from_millis(10));
            record = again;
        }
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.0.flush(DEADLINE).unwrap();
    }
}

pub struct Reader {
    consumer: BaseConsumer,
    partitions: i32,
}

impl Reader {
    /// The next record, as soon as there is one.
    #[track_caller]
    pub fn next(&self) -> OwnedMessage {
        let started = Instant::now();
        loop {
            assert!(started.elapsed() < DEADLINE, "waited in vain for a record");
            if let Some(Ok(record)) = self.consumer.poll(Duration::from_millis(100)) {
                return record.detach();
            }
        }
    }

    #[track_caller]
    pub fn take(&self, count: usize) -> Vec<OwnedMessage> {
        (0..count).map(|_| self.next()).collect()
    }

    /// Gives a new reader's records up to the end of each partition.
    pub fn for_each(self, mut each: impl FnMut(OwnedMessage)) {
        let mut unfinished: Vec<_> = (0..self.partitions).collect();
        while !unfinished.is_empty() {
            match self.consumer.poll(DEADLINE).expect("the end never came") {
                Ok(record) => each(record.detach()),
                Err(KafkaError::PartitionEOF(ended)) => unfinished.retain(|it| *it != ended),
                Err(error) => panic!("{error}"),
            }
        }
    }

    pub fn all(self) -> Vec<OwnedMessage> {
        let mut records = Vec::new();
        self.for_each(|record| records.push(record));
        records
    }
}
