//! Reading what a topic of our own holds now.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::connection::{Connection, TIMEOUT};
use super::failure::{Failure, Result};
use super::log::Log;
use super::reader::ignore_transient;
use super::results::origin;
use crate::diagnostic::Diagnostic;
use crate::track::FormatError;

/// How long a replay goes without progress before it starts again.
const STALLED: Duration = Duration::from_secs(120);

pub(super) struct Replay<'a> {
    connection: &'a Connection,
    /// librdkafka reads only in the name of a group, though it never joins.
    group: &'a str,
    topic: &'a str,
    /// Sees past open transactions.
    uncommitted_reader: BaseConsumer<Log>,
}

impl<'a> Replay<'a> {
    pub fn new(connection: &'a Connection, group: &'a str, topic: &'a str) -> Result<Self> {
        let uncommitted_reader =
            connection.client(connection.config().set("isolation.level", "read_uncommitted"))?;
        Ok(Self { connection, group, topic, uncommitted_reader })
    }

    /// All of a partition's offsets, committed or not. A transaction's marks reach its partitions
    /// one by one, so what is committed elsewhere may still look open here.
    pub fn extent(&self, partition: i32) -> Result<Range<i64>> {
        while self.uncommitted_reader.poll(Duration::ZERO).is_some() {}
        let (start, end) =
            self.uncommitted_reader.fetch_watermarks(self.topic, partition, TIMEOUT)?;
        Ok(start..end)
    }

    /// Gives the committed records in a range of each partition, and waits for those that are still
    /// open. It may give some that follow a range.
    pub fn read(
        &self,
        ranges: BTreeMap<i32, Range<i64>>,
        mut each: impl FnMut(&BorrowedMessage<'_>) -> Result<()>,
    ) -> Result<()> {
        self.read_while(ranges, |record| each(record).map(|()| true))
    }

    /// Like [`read`](Self::read), but a partition ends at the first record for which `each` is false.
    pub fn read_while(
        &self,
        mut ranges: BTreeMap<i32, Range<i64>>,
        mut each: impl FnMut(&BorrowedMessage<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut ended = HashSet::new();
        ranges.retain(|_, range| !range.is_empty());
        if ranges.is_empty() {
            return Ok(());
        }
        let consumer: BaseConsumer<Log> =
            self.connection.client(&self.connection.consumer_config(self.group))?;
        let starts = ranges.iter().map(|(partition, range)| {
            (self.topic.to_owned(), *partition, Offset::Offset(range.start))
        });
        consumer.assign(&starts.collect::<TopicPartitionList>())?;
        let mut progressed = Instant::now();
        while !ranges.is_empty() {
            self.connection.check_stop()?;
            for _ in 0..1000 {
                match consumer.poll(Duration::from_millis(10)) {
                    Some(Ok(record)) if ended.contains(&record.partition()) || each(&record)? => {}
                    Some(Ok(record)) => {
                        ended.insert(record.partition());
                        ranges.remove(&record.partition());
                        let mut partition = TopicPartitionList::new();
                        partition.add_partition(self.topic, record.partition());
                        consumer.pause(&partition)?;
                    }
                    Some(Err(error)) => ignore_transient(error)?,
                    None => break,
                }
            }
            // The position, unlike the records' offsets, also passes the transactions' marks.
            for position in consumer.position()?.elements() {
                if let Offset::Offset(next) = position.offset()
                    && let Some(range) = ranges.get_mut(&position.partition())
                    && next > range.start
                {
                    range.start = next;
                    progressed = Instant::now();
                }
            }
            ranges.retain(|_, range| !range.is_empty());
            if progressed.elapsed() > STALLED {
                return Err(Failure::Transient(format!("reading `{}` has stalled", self.topic)));
            }
        }
        Ok(())
    }
}

/// Refuses a record of a newer release, which the next worker may be able to read. One that is
/// damaged is left out with a warning, or it would hold up its partition for ever.
pub(super) fn readable<T>(
    parsed: Result<T, FormatError>,
    record: &impl Message,
    log: &Log,
) -> Result<Option<T>> {
    match parsed {
        Ok(value) => Ok(Some(value)),
        Err(cause @ FormatError::Newer(_)) => {
            Err(Diagnostic::error(format_args!("cannot read {}: {cause}", origin(record))).into())
        }
        Err(cause) => {
            log.warn(record.topic(), format_args!("left out {}: {cause}", origin(record)));
            Ok(None)
        }
    }
}
