//! A producer that always has a transaction open. The brokers learn of it with its first record.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseRecord, Producer, ThreadedProducer};

use super::connection::{Connection, TIMEOUT};
use super::failure::{Failure, Result};
use super::log::Log;
use super::native;
use super::topics::{self, INTERNAL_RECORD_BYTES};

/// Longer than a transaction, so that a batch goes only when it is full or flushed. librdkafka spins
/// for as long as a batch is due while another of its partition is under way.
const LINGER_MS: &str = "600";

/// The longest pause between two flushes.
const MAX_PAUSE: Duration = Duration::from_millis(50);

/// How long a writer that is dropped tries to abort. The brokers do it later in any case.
const ABORT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) type Record<'a> = BaseRecord<'a, [u8], [u8]>;

pub(super) struct Writer(ThreadedProducer<Log>);

impl Writer {
    /// Fences any earlier writer with this `id`, and settles its last transaction. `room` is the
    /// least that any of the topics takes.
    pub fn new(connection: &Connection, id: &str, room: usize) -> Result<Self> {
        let mut config = connection.config();
        // librdkafka does not split a batch that turns out to be too large.
        let wanted = config.get("batch.size").and_then(|size| size.parse().ok());
        let internal_room = topics::room(INTERNAL_RECORD_BYTES, "snappy");
        let batch = wanted.unwrap_or(usize::MAX).min(room).min(internal_room);
        config.set("batch.size", batch.to_string()).set("message.max.bytes", "1000000000");
        if config.get("linger.ms").or(config.get("queue.buffering.max.ms")).is_none() {
            config.set("linger.ms", LINGER_MS);
        }
        config.set("transactional.id", id).set("delivery.report.only.error", "true");
        // Starting over from the bootstrap servers can leave librdkafka waiting for a broker that it
        // has dropped. A writer that fails is made anew, which starts from them too.
        config.set("metadata.recovery.strategy", "none");
        let producer: ThreadedProducer<Log> = connection.client(&config)?;
        producer.init_transactions(TIMEOUT)?;
        producer.begin_transaction()?;
        Ok(Self(producer))
    }

    /// Waits if the queue is full.
    #[inline]
    pub fn send(&self, record: Record<'_>) -> Result<()> {
        self.0.send(record).or_else(|(error, record)| self.send_again(&error, record))
    }

    #[cold]
    fn send_again(&self, error: &KafkaError, record: Record<'_>) -> Result<()> {
        self.drain();
        // The transaction has failed already, and only a commit tells why.
        if error.rdkafka_error_code() == Some(Code::State) {
            return Err(self.0.commit_transaction(TIMEOUT).err().unwrap_or(error.clone()).into());
        }
        self.0.send(record).map_err(|(error, _)| error.into())
    }

    /// Adds a consumer's offsets to the transaction. If its group has since moved on to another
    /// generation, aborts and gives false.
    pub fn add_offsets(
        &self,
        offsets: TopicPartitionList,
        group: ConsumerGroupMetadata,
    ) -> Result<bool> {
        // If an abort drops records that were under way, librdkafka fails the next transaction too.
        self.drain();
        // librdkafka ignores the time-out while it looks for the group's coordinator, and may never
        // find it. The call is then left behind, and the next writer fences its producer.
        let producer = self.0.clone();
        let (answer, answered) = mpsc::channel();
        let call =
            move || answer.send(producer.send_offsets_to_transaction(&offsets, &group, TIMEOUT));
        let answer = thread::Builder::new()
            .spawn(call)
            .ok()
            .and_then(|_| answered.recv_timeout(TIMEOUT).ok());
        match answer
            .ok_or_else(|| Failure::Transient("the group's coordinator does not answer".into()))?
        {
            Err(KafkaError::Transaction(error))
                if matches!(error.code(), Code::IllegalGeneration | Code::RebalanceInProgress) =>
            {
                self.0.abort_transaction(TIMEOUT)?;
                self.0.begin_transaction()?;
                Ok(false)
            }
            added => Ok(added.map(|()| true)?),
        }
    }

    pub fn commit(&self) -> Result<()> {
        self.drain();
        self.0.commit_transaction(TIMEOUT)?;
        Ok(self.0.begin_transaction()?)
    }

    /// Waits until all that was sent has arrived, or has timed out with its transaction.
    pub fn drain(&self) {
        let client = self.0.client();
        let started = Instant::now();
        while !native::flush_briefly(client) && client.fatal_error().is_none() {
            thread::sleep(MAX_PAUSE.min(started.elapsed() / 4));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.abort_transaction(ABORT_TIMEOUT);
    }
}
