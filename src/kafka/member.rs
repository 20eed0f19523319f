//! One stay in a consumer group, from joining it until leaving or being put out.
//!
//! A partition has one result for each record because of three things. Offsets commit with the
//! results. The coordinator takes them only from a member of its current generation. And a new
//! owner starts only once no transaction holds offsets of the partition.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, Statistics, TopicPartitionList};

use super::connection::{Connection, TIMEOUT};
use super::failure::{Failure, Result};
use super::log::Log;
use super::metrics::Heartbeat;
use super::native;
use super::reader::{BatchReader, Progress};
use super::writer::Writer;

/// What a stage joins, and as whom.
pub(super) struct Membership<'a> {
    pub group: &'a str,
    pub topics: &'a [String],
    /// Tells this worker's transactions from the others'.
    pub worker: &'a str,
    /// The least that any topic it writes to takes in a record.
    pub room: usize,
    /// How long it may go without reading, in milliseconds, unless the user says otherwise.
    pub max_poll_interval: &'a str,
    pub heartbeat: Option<Arc<Heartbeat>>,
    /// While this is set it gives no heartbeat, so the worker is not healthy.
    pub lacks_input: Arc<AtomicBool>,
}

pub(super) struct Member {
    /// First, so that its transaction is aborted before others get the partitions.
    writer: Writer,
    consumer: BaseConsumer<RebalanceListener>,
    progress: Progress,
    group: String,
    /// What the coordinator called it when it was first given partitions.
    id: Option<CString>,
    owned: usize,
}

impl Member {
    pub fn join(connection: &Connection, membership: Membership<'_>) -> Result<Self> {
        let writer = Writer::new(
            connection,
            &format!("{}.{}", membership.group, membership.worker),
            membership.room,
        )?;
        let mut config = connection.consumer_config(membership.group);
        config.set("partition.assignment.strategy", "cooperative-sticky");
        if config.get("max.poll.interval.ms").is_none() {
            config.set("max.poll.interval.ms", membership.max_poll_interval);
        }
        config.set(
            "statistics.interval.ms",
            if membership.heartbeat.is_some() { "1000" } else { "0" },
        );
        let listener = RebalanceListener {
            log: connection.log.clone(),
            heartbeat: membership.heartbeat,
            lacks_input: membership.lacks_input,
            change: Mutex::default(),
            is_leaving: AtomicBool::new(false),
        };
        let consumer: BaseConsumer<_> = connection.client_with(&config, listener)?;
        consumer.subscribe(&membership.topics.iter().map(String::as_str).collect::<Vec<_>>())?;
        let progress = Progress::new(membership.topics);
        let group = membership.group.to_owned();
        Ok(Self { writer, consumer, progress, group, id: None, owned: 0 })
    }

    /// Where the records of the next transaction come from, and where its results go.
    pub fn open(&mut self) -> (BatchReader<'_>, &Writer) {
        (BatchReader::new(&self.consumer, &mut self.progress), &self.writer)
    }

    /// Claims the records that were taken: after this, no other member can commit them first. Gives
    /// false if there were none, or if they have to be taken again and nothing was written.
    pub fn claim(&mut self) -> Result<bool> {
        let offsets = self.progress.uncommitted();
        if offsets.count() == 0 {
            return Ok(false);
        }
        let generation = self.consumer.group_metadata().expect("the consumer has a group");
        self.check_membership()?;
        let is_claimed = self.writer.add_offsets(offsets, generation)?;
        if !is_claimed {
            let message =
                format_args!("{}: a rebalance undid a transaction; repeating it", self.group);
            self.consumer.context().log.info(message);
            check_each(&self.consumer.seek_partitions(self.progress.rewind(), TIMEOUT)?)?;
        }
        Ok(is_claimed)
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    pub fn commit(&mut self) -> Result<()> {
        self.writer.commit()?;
        self.progress.commit();
        Ok(())
    }

    /// The offsets before which all is done.
    pub fn committed(&self) -> TopicPartitionList {
        self.progress.committed()
    }

    /// Takes or gives up partitions, if the group has asked for it, and tells which it gave up.
    /// Call it between transactions.
    pub fn rebalance(&mut self) -> Result<Vec<i32>> {
        let listener = Arc::clone(self.consumer.context());
        let mut pending = listener.change.lock().unwrap();
        let Some(change) = &mut *pending else { return Ok(Vec::new()) };
        self.id = self.id.take().or_else(|| native::member_id(self.consumer.client()));
        self.check_membership()?;
        let before = self.owned;
        let mut lost = Vec::new();
        let mut resumed = TopicPartitionList::new();
        match change {
            Change::Gain(partitions) => {
                *partitions = self.starts(partitions)?;
                self.owned += partitions.count();
                resumed = self.progress.resume(partitions);
            }
            Change::Loss(partitions) => {
                self.progress.forget(partitions);
                self.owned -= partitions.count();
                lost.extend(partitions.elements().iter().map(|it| it.partition()));
            }
        }
        pending.take().map_or(Ok(()), |change| change.apply(&self.consumer))?;
        // Only a seek has librdkafka ask whether the log was truncated since the commit. Without
        // it, the records that have taken the offsets of the lost ones would be skipped.
        if resumed.count() > 0 {
            check_each(&self.consumer.seek_partitions(resumed, TIMEOUT)?)?;
        }
        if self.owned != before {
            let group = &self.group;
            let owned = self.owned;
            listener.log.info(format_args!("{group}: this worker has {owned} of the partitions"));
        }
        Ok(lost)
    }

    /// Waits for the transactions of the partitions' last owners. librdkafka would too, but if the
    /// assignment changed meanwhile, it would start them at their earliest record.
    fn starts(&self, partitions: &TopicPartitionList) -> Result<TopicPartitionList> {
        if partitions.count() == 0 {
            return Ok(partitions.clone());
        }
        let starts = self.consumer.committed_offsets(partitions.clone(), TIMEOUT)?;
        check_each(&starts)?;
        for mut start in starts.elements().into_iter().filter(|it| it.offset() == Offset::Invalid) {
            start.set_offset(Offset::Beginning)?;
        }
        Ok(starts)
    }

    /// A consumer that was put out may come back under a new id with its old positions, and the
    /// coordinator takes offsets that bear no id from anyone.
    fn check_membership(&self) -> Result<()> {
        let id = native::member_id(self.consumer.client());
        if id.is_none() || id != self.id || self.consumer.assignment_lost() {
            return Err(Failure::Transient(
                "this worker has lost its place in the group".to_owned(),
            ));
        }
        Ok(())
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // The consumer cannot leave while it owes an answer.
        let listener = self.consumer.context();
        listener.is_leaving.store(true, Ordering::Relaxed);
        if let Some(change) = listener.change.lock().unwrap().take() {
            let _ = change.apply(&self.consumer);
        }
    }
}

pub(super) fn check_each(partitions: &TopicPartitionList) -> KafkaResult<()> {
    partitions.elements().iter().try_for_each(|partition| partition.error())
}

enum Change {
    Gain(TopicPartitionList),
    Loss(TopicPartitionList),
}

impl Change {
    fn apply(self, consumer: &BaseConsumer<RebalanceListener>) -> KafkaResult<()> {
        match self {
            Self::Gain(partitions) => consumer.incremental_assign(&partitions),
            Self::Loss(partitions) => consumer.incremental_unassign(&partitions),
        }
    }
}

/// Puts off a rebalance until the open transaction has ended. librdkafka waits for the answer.
pub(super) struct RebalanceListener {
    pub log: Log,
    heartbeat: Option<Arc<Heartbeat>>,
    lacks_input: Arc<AtomicBool>,
    change: Mutex<Option<Change>>,
    is_leaving: AtomicBool,
}

impl RebalanceListener {
    pub fn has_change(&self) -> bool {
        self.change.lock().unwrap().is_some()
    }
}

impl ConsumerContext for RebalanceListener {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        partitions: &mut TopicPartitionList,
    ) {
        let change = match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => {
                Change::Gain(partitions.clone())
            }
            _ => Change::Loss(partitions.clone()),
        };
        if self.is_leaving.load(Ordering::Relaxed) {
            let _ = change.apply(consumer);
        } else {
            *self.change.lock().unwrap() = Some(change);
        }
    }
}

impl ClientContext for RebalanceListener {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.log.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.log.error(error, reason);
    }

    fn stats(&self, statistics: Statistics) {
        if !self.lacks_input.load(Ordering::Relaxed) {
            self.heartbeat.iter().for_each(|heartbeat| heartbeat.report(&statistics));
        }
    }
}
