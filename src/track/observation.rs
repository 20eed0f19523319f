//! What one event tells one tracker, as bytes that can cross a thread or a network.
//!
//! In order: the format version, the time, the length of the key, the key (the tracker's id and
//! the identity of each part), the aggregates' values, and the key's parts as the event had them.

use super::datum::Datum;
use super::plan::TrackerId;
use super::window::END_OF_TIME;
use super::{FormatError, Plan, VERSION, encode, identity, unversioned};
use crate::value::{Arena, Result, Value};

/// A key, a time and a few values for one tracker.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    bytes: &'a [u8],
    key: &'a [u8],
    data: &'a [u8],
    time: i64,
}

impl<'a> Observation<'a> {
    /// Reads what [`bytes`](Self::bytes) gave.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let parse = |rest: &'a [u8]| {
            let (time, rest) = rest.split_first_chunk()?;
            let (length, rest) = rest.split_first_chunk()?;
            let (key, data) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            let time = i64::from_le_bytes(*time);
            (key.len() >= size_of::<TrackerId>() && time.unsigned_abs() <= END_OF_TIME)
                .then_some(Self { bytes, key, data, time })
        };
        parse(unversioned(bytes)?).ok_or(FormatError::Damaged)
    }

    /// The whole observation, in a versioned format.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Names the tracker and its key, the same on every machine and in every release. All
    /// observations with one key must reach the same [`State`](super::State).
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// The event's time, in epoch milliseconds.
    #[inline]
    pub fn time(&self) -> i64 {
        self.time
    }

    #[inline]
    pub(super) fn data(&self) -> impl Iterator<Item = Datum<&'a str>> + use<'a> {
        let mut rest = self.data;
        std::iter::from_fn(move || {
            let datum;
            (datum, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(datum)
        })
    }

    /// The value of the tracker's `per` expression at `position`.
    pub(crate) fn key_part(
        &self,
        plan: &Plan,
        position: usize,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        self.data().nth(plan.kinds.len() + position).unwrap_or_default().value(arena)
    }
}

/// Observations in the order in which they were made, in one buffer.
#[derive(Debug, Default)]
pub struct Observations {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Observations {
    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Tells whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Removes them all and keeps the buffer.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Each in turn.
    pub fn iter(&self) -> impl Iterator<Item = Observation<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    #[inline(always)]
    pub(crate) fn get(&self, position: usize) -> Observation<'_> {
        let bytes = &self.bytes[self.start(position)..self.ends[position]];
        Observation::parse(bytes).expect("only whole observations are added")
    }

    /// Adds a copy of each of `others`.
    #[inline]
    pub fn extend(&mut self, others: &Self) {
        let Some(&length) = others.ends.last() else { return };
        let start = self.start(self.len());
        self.bytes.truncate(start);
        self.bytes.extend_from_slice(&others.bytes[..length]);
        self.ends.extend(others.ends.iter().map(|end| start + end));
    }

    /// Adds a copy of one.
    #[inline]
    pub fn push(&mut self, observation: Observation<'_>) {
        self.bytes.truncate(self.start(self.len()));
        self.bytes.extend_from_slice(observation.bytes);
        self.ends.push(self.bytes.len());
    }

    /// Makes one. `values` are the parts of the key, and then what each aggregate takes.
    #[inline]
    pub(crate) fn observe<'a>(
        &mut self,
        plan: &Plan,
        time: i64,
        values: &[Value<'a>],
        arena: &'a Arena,
    ) -> Result<()> {
        let start = self.start(self.len());
        let out = &mut self.bytes;
        // This drops what a failed call left.
        out.truncate(start);
        out.push(VERSION);
        out.extend_from_slice(&time.to_le_bytes());
        out.extend_from_slice(&[0; 4]);

        let key_start = out.len();
        let (parts, arguments) = values.split_at(plan.key_parts);
        out.extend_from_slice(&plan.id);
        for part in parts {
            identity::write(*part, arena, out)?;
        }
        let length = (out.len() - key_start) as u32;
        out[key_start - 4..key_start].copy_from_slice(&length.to_le_bytes());

        for (kind, argument) in plan.kinds.iter().zip(arguments) {
            encode(&kind.reduce(*argument, arena, out)?, out);
        }
        for part in parts {
            encode(&Datum::of(*part, arena)?, out);
        }
        self.ends.push(out.len());
        Ok(())
    }

    #[inline]
    fn start(&self, position: usize) -> usize {
        position.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}
