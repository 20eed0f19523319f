//! Taking the records of one transaction.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::failure::{Failure, Result};
use super::log::Log;
use super::member::RebalanceListener;
use super::native::{self, LeaderEpoch, NO_EPOCH};

/// How long a transaction waits for more after its first record.
const LINGER: Duration = Duration::from_millis(100);

/// How long it goes on while records are waiting, since each commit is a pause.
const LONGEST: Duration = Duration::from_millis(500);

/// About what a record takes in memory, besides its key and value.
const RECORD_OVERHEAD: usize = 256;

/// How far each partition has been read.
pub(super) struct Progress {
    topics: Vec<String>,
    /// By the topic's position and the partition.
    positions: BTreeMap<(usize, i32), Position>,
    /// The committed offsets of the partitions that have yet to give a record.
    starts: BTreeMap<(usize, i32), i64>,
}

struct Position {
    /// All before this is committed.
    first: i64,
    next: i64,
    /// That of the record before `next`.
    epoch: LeaderEpoch,
}

impl Progress {
    pub fn new(topics: &[String]) -> Self {
        Self { topics: topics.to_vec(), positions: BTreeMap::new(), starts: BTreeMap::new() }
    }

    /// Notes where partitions that were gained start, and gives those that have a leader epoch.
    pub fn resume(&mut self, starts: &TopicPartitionList) -> TopicPartitionList {
        let mut resumed = TopicPartitionList::new();
        for (position, start) in starts.elements().iter().enumerate() {
            let key = (self.position_of(start.topic()), start.partition());
            self.starts.remove(&key);
            let Offset::Offset(offset) = start.offset() else { continue };
            self.starts.insert(key, offset);
            let epoch = native::leader_epoch_at(starts, position);
            if epoch != NO_EPOCH {
                native::push_offset(&mut resumed, (start.topic(), key.1), offset, epoch);
            }
        }
        resumed
    }

    #[inline]
    fn position_of(&self, topic: &str) -> usize {
        self.topics.iter().position(|it| it == topic).expect("it was subscribed to")
    }

    /// Where the partitions that the open transaction has read from go on.
    pub fn uncommitted(&self) -> TopicPartitionList {
        self.list(|it| (it.first < it.next).then_some((it.next, it.epoch)))
    }

    pub fn committed(&self) -> TopicPartitionList {
        self.list(|it| Some((it.first, NO_EPOCH)))
    }

    pub fn commit(&mut self) {
        self.positions.values_mut().for_each(|it| it.first = it.next);
    }

    /// Forgets the open transaction, and tells where it began.
    pub fn rewind(&mut self) -> TopicPartitionList {
        let beginning = self.list(|it| (it.first < it.next).then_some((it.first, NO_EPOCH)));
        self.positions.values_mut().for_each(|it| it.next = it.first);
        beginning
    }

    pub fn forget(&mut self, partitions: &TopicPartitionList) {
        self.positions.retain(|(topic, partition), _| {
            partitions.find_partition(&self.topics[*topic], *partition).is_none()
        });
    }

    #[inline]
    fn note(&mut self, record: &BorrowedMessage<'_>, log: &Log) -> Result<()> {
        let name = record.topic();
        let partition = record.partition();
        let offset = record.offset();
        let key = (self.position_of(name), partition);
        let position = self.positions.entry(key).or_insert_with(|| {
            if let Some(start) = self.starts.remove(&key).filter(|start| offset < *start) {
                log.warn(
                    &format!("{name}:{partition}"),
                    format_args!(
                        "{name}:{partition} was truncated after it had been read to offset \
                         {start}; going on at {offset}"
                    ),
                );
            }
            Position { first: offset, next: offset, epoch: NO_EPOCH }
        });
        // librdkafka repeats a record if it pauses for a rebalance just as that is handed over.
        if offset < position.next {
            return Err(Failure::Transient(format!(
                "{name}:{partition} went back to offset {offset}"
            )));
        }
        position.next = offset + 1;
        position.epoch = native::leader_epoch(record);
        Ok(())
    }

    fn list(&self, offset: impl Fn(&Position) -> Option<(i64, LeaderEpoch)>) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        for ((topic, partition), position) in &self.positions {
            if let Some((offset, epoch)) = offset(position) {
                native::push_offset(&mut list, (&self.topics[*topic], *partition), offset, epoch);
            }
        }
        list
    }
}

/// Hands out records until it is time to commit, or the group rebalances.
pub(super) struct BatchReader<'m> {
    consumer: &'m BaseConsumer<RebalanceListener>,
    progress: &'m mut Progress,
    began: Option<Instant>,
    is_over: bool,
}

impl<'m> BatchReader<'m> {
    pub fn new(consumer: &'m BaseConsumer<RebalanceListener>, progress: &'m mut Progress) -> Self {
        Self { consumer, progress, began: None, is_over: false }
    }

    /// Adds about `bytes` of records, or fewer if they are the transaction's last.
    pub fn fill(&mut self, records: &mut Vec<BorrowedMessage<'m>>, bytes: usize) -> Result<()> {
        self.is_over |= self.began.is_some_and(|began| began.elapsed() >= LONGEST);
        let mut taken = 0;
        let asked = Instant::now();
        let mut wait = Duration::ZERO;
        while taken < bytes && !self.is_over {
            match self.consumer.poll(wait) {
                Some(Ok(record)) => {
                    self.progress.note(&record, &self.consumer.context().log)?;
                    self.began.get_or_insert_with(Instant::now);
                    taken += record.key_len() + record.payload_len() + RECORD_OVERHEAD;
                    records.push(record);
                    wait = Duration::ZERO;
                }
                Some(Err(error)) => ignore_transient(error)?,
                None => {
                    wait = LINGER.saturating_sub(self.began.unwrap_or(asked).elapsed());
                    self.is_over = wait.is_zero() || self.consumer.context().has_change();
                }
            }
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn end(&mut self) {
        self.is_over = true;
    }
}

/// Passes over a consumer's error, which has been logged, if librdkafka recovers from it.
pub(super) fn ignore_transient(error: KafkaError) -> Result<()> {
    let is_fatal = matches!(error, KafkaError::MessageConsumptionFatal(_));
    match error.into() {
        Failure::Transient(_) if !is_fatal => Ok(()),
        failure => Err(failure),
    }
}
