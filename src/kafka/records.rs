//! The records of the trackers' two topics. Every later release must read them.
//!
//! A record of observations has no key. Its value is the version, then each observation after its
//! length. A record of state has the version and then the key that [`State`](crate::track::State)
//! gives it, and no value once it has left.

use std::collections::HashMap;
use std::sync::Arc;

use siphasher::sip::SipHasher13;

use super::failure::Result;
use super::topics::TrackerTopics;
use super::writer::{Record, Writer};
use crate::track::{FormatError, Observation, Observations, Plan, TrackerId, VERSION, versioned};

/// Observations travel in records of about this size.
const PACKET_BYTES: usize = 32 << 10;

/// The partition, in both topics, of a tracker's key.
#[inline]
pub(super) fn partition_of(key: &[u8], partitions: usize) -> usize {
    (SipHasher13::new().hash(key) % partitions as u64) as usize
}

/// Sends observations to the owners of their keys.
pub(super) struct ObservationSender<'a> {
    writer: &'a Writer,
    topic: &'a str,
    /// For each partition, what has not been sent yet.
    packets: Vec<Vec<u8>>,
    /// For each tracker that learns, the earliest time that all partitions have been told of.
    starts: HashMap<TrackerId, i64>,
}

impl<'a> ObservationSender<'a> {
    pub fn new(writer: &'a Writer, topics: &'a TrackerTopics) -> Self {
        let packets = vec![Vec::new(); topics.partitions];
        Self { writer, topic: &topics.observations, packets, starts: HashMap::new() }
    }

    pub fn send(&mut self, observations: &Observations) -> Result<()> {
        self.announce_starts(observations)?;
        observations
            .iter()
            .try_for_each(|it| self.add(&it, partition_of(it.key, self.packets.len())))
    }

    /// A tracker's learning runs from its first event, whichever partition has that event's key.
    fn announce_starts(&mut self, observations: &Observations) -> Result<()> {
        let mut earlier = HashMap::new();
        for observation in observations.iter().filter(|it| it.learns) {
            let start = self.starts.entry(*observation.tracker()).or_insert(i64::MAX);
            if observation.time < *start {
                *start = observation.time;
                earlier.insert(observation.tracker(), observation.time);
            }
        }
        let mut starts = Observations::default();
        earlier.into_iter().for_each(|(tracker, time)| starts.push_start(tracker, time));
        for partition in 0..self.packets.len() {
            starts.iter().try_for_each(|start| self.add(&start, partition))?;
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, observation: &Observation<'_>, partition: usize) -> Result<()> {
        pack(observation, &mut self.packets[partition]);
        if self.packets[partition].len() >= PACKET_BYTES {
            self.send_packet(partition)
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        (0..self.packets.len()).try_for_each(|partition| self.send_packet(partition))
    }

    fn send_packet(&mut self, partition: usize) -> Result<()> {
        let packet = &mut self.packets[partition];
        if !packet.is_empty() {
            self.writer.send(Record::to(self.topic).partition(partition as i32).payload(packet))?;
            packet.clear();
        }
        Ok(())
    }
}

/// Adds an observation to a record's value, which starts empty.
#[inline]
fn pack(observation: &Observation<'_>, value: &mut Vec<u8>) {
    if value.is_empty() {
        value.push(VERSION);
    }
    value.extend_from_slice(&(observation.bytes.len() as u32).to_le_bytes());
    value.extend_from_slice(observation.bytes);
}

/// The observations of one record.
pub(super) struct Packet {
    pub observations: Observations,
    /// They were in format version 1, whose keys went to other partitions.
    pub is_migrated: bool,
    /// Some of those are for none of the trackers, and were left out.
    pub has_unknown: bool,
}

pub(super) fn unpack(value: Option<&[u8]>, plans: &[Arc<Plan>]) -> Result<Packet, FormatError> {
    let (version, mut rest) = versioned(value.unwrap_or_default())?;
    let mut packet = Packet {
        observations: Observations::default(),
        is_migrated: version == 1,
        has_unknown: false,
    };
    while !rest.is_empty() {
        let split = rest
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
        let bytes;
        (bytes, rest) = split.ok_or(FormatError::Damaged)?;
        if packet.is_migrated {
            packet.has_unknown |= !packet.observations.push_v1(bytes, plans)?;
        } else {
            packet.observations.push(Observation::parse(bytes)?);
        }
    }
    Ok(packet)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBSERVATION: &[u8] = b"\x02\x05\0\0\0\0\0\0\0\0\x0a\0\0\0\0\0\0\0tracker1\x01k\x04\x01k";

    #[test]
    fn the_second_version_keeps_its_bytes() {
        let observation = Observation::parse(OBSERVATION).unwrap();
        let mut value = Vec::new();
        pack(&observation, &mut value);
        pack(&observation, &mut value);
        assert_eq!(value, [b"\x02\x1f\0\0\0", OBSERVATION, b"\x1f\0\0\0", OBSERVATION].concat());
        assert_eq!(unpack(Some(&value), &[]).unwrap().observations.get(1).bytes, OBSERVATION);
        assert_eq!([16, 1000].map(|count| partition_of(observation.key, count)), [10, 434]);
    }

    #[test]
    fn a_newer_record_is_told_from_a_damaged_one() {
        assert_eq!(unpack(Some(b"\x03"), &[]).err(), Some(FormatError::Newer(3)));
        for value in [None, Some(&b""[..]), Some(b"\x02\x09"), Some(b"\x01\x09\0\0\0\x01")] {
            assert_eq!(unpack(value, &[]).err(), Some(FormatError::Damaged));
        }
    }
}
