//! Where a result goes: to the output and perhaps the alerts, or else to the rejects.

use std::fmt::Display;

use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Header, OwnedHeaders};

use super::failure::Result;
use super::native;
use super::shorten::shorten;
use super::topics::Output;
use super::writer::{Record, Writer};
use crate::pipeline::write_rejection;
use crate::runtime::Outcome;

/// How much of a rejected record is quoted.
const QUOTED_BYTES: usize = 64 << 10;

/// The most that a header's two lengths take.
const HEADER_FRAMING: usize = 10;

/// The topics for results.
#[derive(Clone, Debug)]
pub(super) struct ResultTopics {
    pub events: Output,
    pub alerts: Option<Output>,
    pub rejects: Output,
}

/// What a result keeps of the record that it came of.
pub(super) struct Envelope<'r, M> {
    record: &'r M,
    key: Option<&'r [u8]>,
    headers: Vec<native::Header<'r>>,
}

impl<'r, 'c> Envelope<'r, BorrowedMessage<'c>> {
    #[inline]
    pub fn of(record: &'r BorrowedMessage<'c>) -> Self {
        Self { record, key: record.key(), headers: native::headers(record) }
    }
}

impl<'r, M: Message> Envelope<'r, M> {
    /// With no key and no headers.
    pub fn bare(record: &'r M) -> Self {
        Self { record, key: None, headers: Vec::new() }
    }

    #[inline]
    fn bytes(&self) -> usize {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| name.len() + value.map_or(0, <[u8]>::len) + HEADER_FRAMING);
        self.key.map_or(0, <[u8]>::len) + headers.sum::<usize>()
    }

    /// All of a partition goes to one partition, which alone keeps its order.
    #[inline]
    fn send(&self, writer: &Writer, topic: &Output, value: &[u8]) -> Result<()> {
        let partition = self.record.partition() % topic.partitions;
        let mut record = Record::to(&topic.name).partition(partition).payload(value);
        record.key = self.key;
        record.headers = (!self.headers.is_empty()).then(|| {
            let empty = OwnedHeaders::new_with_capacity(self.headers.len());
            self.headers
                .iter()
                .fold(empty, |list, (key, value)| list.insert(Header { key, value: *value }))
        });
        writer.send(record)
    }

    fn send_to_fit(&self, writer: &Writer, topic: &Output, result: &[u8]) -> Result<()> {
        if self.bytes() + result.len() <= topic.room {
            return self.send(writer, topic, result);
        }
        let bare = Self::bare(self.record);
        let envelope = if self.bytes() > topic.room / 2 { &bare } else { self };
        let shortened = shorten(result, topic.room - envelope.bytes(), &origin(self.record));
        envelope.send(writer, topic, &shortened)
    }
}

impl ResultTopics {
    /// The least that any of the topics takes in a record.
    pub fn room(&self) -> usize {
        self.alerts
            .iter()
            .fold(self.events.room.min(self.rejects.room), |room, it| room.min(it.room))
    }

    /// Sends a result. One that is too large is shortened if someone must see it. Otherwise this
    /// sends a rejection that quotes `raw`, and gives false.
    #[inline]
    pub fn deliver(
        &self,
        writer: &Writer,
        envelope: Envelope<'_, impl Message>,
        (result, outcome): (&[u8], Outcome),
        raw: &[u8],
    ) -> Result<bool> {
        if outcome.needs_review() {
            let mut topics = [&self.events].into_iter().chain(&self.alerts);
            return topics
                .try_for_each(|it| envelope.send_to_fit(writer, it, result))
                .map(|()| true);
        }
        let Output { name, room, .. } = &self.events;
        let bytes = envelope.bytes() + result.len();
        if bytes > *room {
            let reason = format_args!("the result has {bytes} bytes, and `{name}` takes {room}");
            return self.reject(writer, envelope, reason, raw).map(|()| false);
        }
        envelope.send(writer, &self.events, result).map(|()| true)
    }

    /// Leaves out whatever keeps the rejection itself from fitting.
    #[cold]
    pub fn reject(
        &self,
        writer: &Writer,
        mut envelope: Envelope<'_, impl Message>,
        reason: impl Display,
        raw: &[u8],
    ) -> Result<()> {
        if envelope.bytes() > self.rejects.room / 2 {
            envelope = Envelope::bare(envelope.record);
        }
        let origin = origin(envelope.record);
        let mut quoted = raw.len().min(QUOTED_BYTES);
        loop {
            let mut rejection = Vec::new();
            write_rejection(&mut rejection, &reason, &origin, &raw[..quoted]);
            if quoted == 0 || envelope.bytes() + rejection.len() <= self.rejects.room {
                return envelope.send(writer, &self.rejects, rejection.trim_ascii_end());
            }
            quoted /= 2;
        }
    }
}

/// Where a record lies, as `topic:partition:offset`.
pub(super) fn origin(record: &impl Message) -> String {
    format!("{}:{}:{}", record.topic(), record.partition(), record.offset())
}
