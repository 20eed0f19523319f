//! Looking at the cluster's topics, and creating our own.

use std::collections::BTreeMap;

use pollster::block_on;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::connection::{Connection, TIMEOUT};
use super::failure::{Failure, Result};
use super::log::Log;
use crate::diagnostic::Diagnostic;

const LIMIT: &str = "max.message.bytes";
const COMPRESSION: &str = "compression.type";

const DEFAULT_TRACKER_PARTITIONS: usize = 16;

/// What our own topics take in one record: Kafka's default, whatever the brokers' is.
pub(super) const INTERNAL_RECORD_BYTES: usize = 1_048_588;

/// A topic that takes less could not be sure to take a rejection.
const MIN_RECORD_BYTES: usize = 4096;

/// More than the framing of one record in a batch of its own.
const FRAMING: usize = 128;

/// A topic that results are written to.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub name: String,
    pub partitions: i32,
    /// The most that a record's key, headers and value may take.
    pub room: usize,
}

/// The topics that bring each key to one worker, and keep its state.
#[derive(Clone, Debug)]
pub(super) struct TrackerTopics {
    pub observations: String,
    pub state: String,
    pub partitions: usize,
}

/// The topics as they were a moment ago.
pub(super) struct TopicAdmin<'l> {
    connection: &'l Connection,
    admin: AdminClient<Log>,
    partitions: BTreeMap<String, usize>,
}

impl<'l> TopicAdmin<'l> {
    pub fn new(connection: &'l Connection) -> Result<Self> {
        let admin = connection.client(&connection.config())?;
        let mut admin = Self { connection, admin, partitions: BTreeMap::new() };
        admin.refresh()?;
        Ok(admin)
    }

    fn refresh(&mut self) -> Result<()> {
        let metadata = self.connection.metadata()?;
        let topics = metadata.topics().iter().filter(|topic| !topic.partitions().is_empty());
        self.partitions = topics.map(|it| (it.name().to_owned(), it.partitions().len())).collect();
        Ok(())
    }

    /// Refuses a topic that does not exist.
    pub fn partitions(&self, topic: &str) -> Result<usize, Diagnostic> {
        self.partitions.get(topic).copied().ok_or_else(|| {
            Diagnostic::error(format_args!("there is no topic `{topic}`"))
                .help("create it, or let this user describe it")
                .did_you_mean(topic, self.partitions.keys().map(String::as_str))
        })
    }

    pub fn output(&self, topic: &str) -> Result<Output> {
        let partitions = self.partitions(topic)? as i32;
        let (limit, settings) = self.describe(topic)?;
        let unfit = |reason| Diagnostic::error(format_args!("cannot write to `{topic}`: {reason}"));
        if setting(&settings, "cleanup.policy").is_some_and(|policy| policy.contains("compact")) {
            let problem = unfit("it is compacted, so it would keep only one event for each key");
            return Err(problem.help("set its cleanup.policy to delete").into());
        }
        if limit < MIN_RECORD_BYTES {
            let help = format_args!("set its {LIMIT} to {MIN_RECORD_BYTES} or more");
            return Err(unfit("its limit on records is too low").help(help).into());
        }
        let room = room(limit, setting(&settings, COMPRESSION).unwrap_or("producer"));
        Ok(Output { name: topic.to_owned(), partitions, room })
    }

    /// Creates them if need be. Their names end with the number of partitions that the keys were
    /// spread over, so that a change cannot go unnoticed.
    pub fn tracker_topics(&mut self, group: &str, wanted: Option<usize>) -> Result<TrackerTopics> {
        let prefix = format!("{group}.sidereal-state-");
        let counts = |admin: &Self| -> Vec<usize> {
            let names = admin.partitions.keys();
            names.filter_map(|name| name.strip_prefix(&prefix)?.parse().ok()).collect()
        };
        let partitions =
            wanted.or(counts(self).first().copied()).unwrap_or(DEFAULT_TRACKER_PARTITIONS);
        let refuse_others = |admin: &Self| match counts(admin).iter().find(|it| **it != partitions)
        {
            Some(other) => Err(repartitioned(&format!("{prefix}{other}"), *other, partitions)),
            None => Ok(()),
        };
        let state = format!("{prefix}{partitions}");
        let observations = format!("{group}.sidereal-observations-{partitions}");
        refuse_others(self)?;
        self.internal(&state, partitions, "compact")?;
        self.internal(&observations, partitions, "delete")?;
        // Another worker may have been doing the same, with another number.
        refuse_others(self)?;
        Ok(TrackerTopics { observations, state, partitions })
    }

    /// Makes sure of a topic of our own, whose records never expire. Someone else may have made it.
    pub fn internal(&mut self, topic: &str, partitions: usize, policy: &str) -> Result<()> {
        let needed =
            [("cleanup.policy", policy), ("retention.ms", "-1"), ("retention.bytes", "-1")];
        if !self.partitions.contains_key(topic) {
            self.create(topic, partitions, &needed)?;
        }
        // Retention does not apply to a topic that is only compacted.
        let needed = if policy == "compact" { &needed[..1] } else { &needed };
        if self.partitions[topic] != partitions {
            return Err(repartitioned(topic, partitions, self.partitions[topic]).into());
        }
        let (limit, settings) = self.describe(topic)?;
        let wrong = needed.iter().find(|(name, value)| setting(&settings, name) != Some(value));
        let fix = match wrong {
            Some((name, value)) => format!("{name}={value}"),
            None if limit < INTERNAL_RECORD_BYTES => format!("{LIMIT}={INTERNAL_RECORD_BYTES}"),
            None => return Ok(()),
        };
        Err(Diagnostic::error(format_args!("the topic `{topic}` needs {fix} to lose nothing"))
            .into())
    }

    fn create(&mut self, topic: &str, partitions: usize, settings: &[(&str, &str)]) -> Result<()> {
        const BROKERS_DEFAULT: TopicReplication = TopicReplication::Fixed(-1);
        let limit = INTERNAL_RECORD_BYTES.to_string();
        let mut new = NewTopic::new(topic, partitions as i32, BROKERS_DEFAULT);
        // The newest segment is neither compacted nor deleted, so it had better be small.
        new.config = [settings, &[(LIMIT, &limit), ("segment.bytes", "52428800")]].concat();
        match block_on(self.admin.create_topics([&new], &options()))?.remove(0) {
            Ok(_) | Err((_, Code::TopicAlreadyExists)) => {}
            Err((_, code @ (Code::RequestTimedOut | Code::NotController))) => {
                return Err(KafkaError::AdminOp(code).into());
            }
            Err((_, code)) => {
                let problem = format_args!("cannot create the topic `{topic}`: {code}");
                return Err(Diagnostic::error(problem).into());
            }
        }
        // The brokers hear of it a little after the controller has answered.
        for _ in 0..100 {
            self.refresh()?;
            if self.partitions.contains_key(topic) {
                return Ok(());
            }
            self.connection.pause(1);
        }
        Err(Failure::Transient(format!("the new topic `{topic}` has not appeared")))
    }

    /// A topic's limit on a batch of records, and all of its settings.
    fn describe(&self, topic: &str) -> Result<(usize, ConfigResource)> {
        let resource = ResourceSpecifier::Topic(topic);
        let options = options();
        // rdkafka gives no settings, and no error, if they are denied. But neither does a broker
        // that has yet to hear of a new topic.
        for _ in 0..20 {
            let request = self.admin.describe_configs([&resource], &options);
            let settings = block_on(request)?.remove(0).map_err(KafkaError::AdminOp)?;
            if let Some(limit) = setting(&settings, LIMIT).and_then(|limit| limit.parse().ok()) {
                return Ok((limit, settings));
            }
            self.connection.pause(1);
        }
        let problem = format_args!("cannot read the settings of the topic `{topic}`");
        Err(Diagnostic::error(problem).help("allow this user DescribeConfigs on it").into())
    }
}

/// The most bytes that are sure to fit a topic's `limit`. The brokers check that again after they
/// have compressed a batch with the topic's `codec`, which makes random data larger.
pub(super) fn room(limit: usize, codec: &str) -> usize {
    let room = limit - FRAMING;
    match codec {
        "producer" | "uncompressed" => room,
        // Snappy's bound is a sixth more, and those of gzip, lz4 and zstd are below a 128th.
        "snappy" => (room - FRAMING) / 7 * 6,
        _ => (room - FRAMING) / 129 * 128,
    }
}

fn setting<'s>(settings: &'s ConfigResource, name: &str) -> Option<&'s str> {
    settings.get(name)?.value.as_deref()
}

pub(super) fn repartitioned(topic: &str, made_with: usize, now: usize) -> Diagnostic {
    Diagnostic::error(format_args!(
        "the topic `{topic}` was made with {made_with} partitions and cannot change to {now}, \
         because keys would move away from their state"
    ))
    .help("keep the number, or stop all workers and delete sidereal's topics to start empty")
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(TIMEOUT)).operation_timeout(Some(TIMEOUT))
}
