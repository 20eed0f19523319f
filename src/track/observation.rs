//! What one event tells one tracker, as bytes that can cross a thread or a network.
//!
//! In order: the format version, the time, whether its tracker learns, the lengths of the next two,
//! the key (the tracker's id and the identity of each part), the aggregates' values, and the key's
//! parts as the event had them, unless their identities spell them.

use super::datum::{self, Datum};
use super::{END_OF_TIME, FormatError, Plan, TrackerId, VERSION, encode, identity};
use crate::value::{Arena, Result, Value};

const HEADER_BYTES: usize = 18;

/// A key, a time and a few values for one tracker.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation<'a> {
    pub bytes: &'a [u8],
    /// Names the tracker and its key, the same on every machine. All observations with one key must
    /// reach the same [`State`](super::State).
    pub key: &'a [u8],
    /// In microseconds from the epoch.
    pub time: i64,
    /// Whether every owner of its tracker's keys needs to know of its [start](Observations::push_start).
    #[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "only a worker shares keys"))]
    pub learns: bool,
    pub(super) values: &'a [u8],
    key_parts: &'a [u8],
}

impl<'a> Observation<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let parse = || {
            let (time, rest) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
            let (learns, rest) = rest.split_first()?;
            let (key, rest) = rest.split_first_chunk()?;
            let (values, rest) = rest.split_first_chunk()?;
            let (key, rest) = rest.split_at_checked(u32::from_le_bytes(*key) as usize)?;
            let (values, key_parts) = rest.split_at_checked(u32::from_le_bytes(*values) as usize)?;
            let time = i64::from_le_bytes(*time);
            (key.len() >= size_of::<TrackerId>() && time.unsigned_abs() <= END_OF_TIME)
                .then_some(Self { bytes, key, time, learns: *learns == 1, values, key_parts })
        };
        parse().ok_or(FormatError::Damaged)
    }

    /// The time of an observation that is known to be whole.
    #[inline]
    pub(super) fn time_of(bytes: &[u8]) -> Option<i64> {
        Some(i64::from_le_bytes(*bytes.get(1..)?.first_chunk()?))
    }

    #[inline]
    pub fn tracker(&self) -> &'a TrackerId {
        self.key.first_chunk().expect("a key starts with an id")
    }

    /// The key without the tracker's id.
    #[inline]
    pub(super) fn identity(&self) -> &'a [u8] {
        &self.key[size_of::<TrackerId>()..]
    }

    /// The value of the tracker's `per` expression at `position`.
    pub(super) fn key_part(&self, position: usize, arena: &'a Arena) -> Result<Value<'a>> {
        if self.key_parts.is_empty() {
            return Ok(identity::texts(self.identity()).nth(position).into());
        }
        datum::each(self.key_parts).nth(position).unwrap_or_default().value(arena)
    }
}

/// Observations in the order in which they were made, in one buffer.
#[derive(Debug, Default)]
pub(crate) struct Observations {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Observations {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = Observation<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    #[inline]
    pub fn get(&self, position: usize) -> Observation<'_> {
        let bytes = &self.bytes[self.start(position)..self.ends[position]];
        Observation::parse(bytes).expect("only whole observations are added")
    }

    /// Adds a copy of each of `others`.
    #[inline]
    pub fn extend(&mut self, others: &Self) {
        let Some(&length) = others.ends.last() else { return };
        let start = self.begin();
        self.bytes.extend_from_slice(&others.bytes[..length]);
        self.ends.extend(others.ends.iter().map(|end| start + end));
    }

    #[inline]
    pub fn push(&mut self, observation: Observation<'_>) {
        self.begin();
        self.bytes.extend_from_slice(observation.bytes);
        self.ends.push(self.bytes.len());
    }

    /// Makes one. `values` are the parts of the key, and then what each aggregate takes.
    #[inline]
    pub(super) fn observe<'a>(
        &mut self,
        plan: &Plan,
        time: i64,
        values: &[Value<'a>],
        arena: &'a Arena,
    ) -> Result<()> {
        let (parts, arguments) = values.split_at(plan.key_parts);
        self.write(&plan.id, plan.learn.is_some(), time, |out| {
            parts.iter().try_for_each(|part| identity::write(*part, arena, out))?;
            let key_end = out.len();
            for (kind, argument) in plan.kinds.iter().zip(arguments) {
                encode(&kind.reduce(*argument, arena, out)?, out);
            }
            let values_end = out.len();
            if !parts.iter().copied().all(identity::is_verbatim) {
                for part in parts {
                    encode(&Datum::of(*part, arena)?, out);
                }
            }
            Ok([key_end, values_end])
        })
    }

    /// Adds one with no key, which only tells that a tracker has had an event at `time`.
    #[cfg(feature = "kafka")]
    pub fn push_start(&mut self, tracker: &TrackerId, time: i64) {
        let Ok(()) = self
            .write(tracker, false, time, |out| Ok::<_, std::convert::Infallible>([out.len(); 2]));
    }

    /// Adds an observation of format version 1, and tells whether it is for one of `plans`.
    #[cfg(feature = "kafka")]
    pub fn push_v1(
        &mut self,
        bytes: &[u8],
        plans: &[std::sync::Arc<Plan>],
    ) -> Result<bool, FormatError> {
        let parse = || {
            let (millis, rest) = bytes.strip_prefix(&[1])?.split_first_chunk()?;
            let (length, rest) = rest.split_first_chunk()?;
            let (key, data) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            let (id, identity) = key.split_first_chunk().filter(|(_, rest)| !rest.is_empty())?;
            let time = i64::from_le_bytes(*millis).checked_mul(1000)?;
            (time.unsigned_abs() <= END_OF_TIME).then_some((time, id, identity, data))
        };
        let (time, id, identity, data) = parse().ok_or(FormatError::Damaged)?;
        let Some((plan, kinds)) = plans.iter().find_map(|it| Some((it, it.v1_kinds(id)?))) else {
            return Ok(false);
        };
        let skip_value = |rest, _| postcard::take_from_bytes::<Datum<&str>>(rest).map(|it| it.1);
        let key_parts = (0..kinds).try_fold(data, skip_value)?;
        let values = &data[..data.len() - key_parts.len()];
        self.write(&plan.id, plan.learn.is_some(), time, |out| {
            out.extend_from_slice(identity);
            let key_end = out.len();
            out.extend_from_slice(values);
            (kinds..plan.kinds.len()).for_each(|_| encode(&Datum::<&str>::Null, out));
            let values_end = out.len();
            out.extend_from_slice(key_parts);
            Ok([key_end, values_end])
        })
        .map(|()| true)
    }

    /// `body` appends all that follows the id, and tells where the key and the values end.
    #[inline]
    fn write<E>(
        &mut self,
        tracker: &TrackerId,
        learns: bool,
        time: i64,
        body: impl FnOnce(&mut Vec<u8>) -> Result<[usize; 2], E>,
    ) -> Result<(), E> {
        let key_start = self.begin() + HEADER_BYTES;
        let out = &mut self.bytes;
        let mut head = [0; HEADER_BYTES + size_of::<TrackerId>()];
        head[0] = VERSION;
        head[1..9].copy_from_slice(&time.to_le_bytes());
        head[9] = learns.into();
        head[HEADER_BYTES..].copy_from_slice(tracker);
        out.extend_from_slice(&head);
        let [key_end, values_end] = body(out)?;
        let lengths =
            [key_end - key_start, values_end - key_end].map(|it| (it as u32).to_le_bytes());
        out[key_start - 8..key_start].copy_from_slice(lengths.as_flattened());
        self.ends.push(out.len());
        Ok(())
    }

    /// Drops what a failed call has left, and tells where the next observation starts.
    #[inline]
    fn begin(&mut self) -> usize {
        self.bytes.truncate(self.start(self.len()));
        self.bytes.len()
    }

    #[inline]
    fn start(&self, position: usize) -> usize {
        position.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}
