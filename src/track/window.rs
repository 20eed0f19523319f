//! One key's sliding window.

use std::hint::black_box;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::aggregate::Aggregate;
use super::datum::Datum;
use super::slices::SLICES;
use super::{FormatError, Plan, VERSION, allocated, encode, unversioned};
use crate::value::{Arena, Result, Value};

/// This many late events in a row show that the key's clock is wrong, not they.
const LATE_TO_RESTART: u8 = 3;

/// Further from the epoch, in milliseconds, than any event time.
pub(super) const END_OF_TIME: u64 = 1 << 50;

/// The order of the fields is part of the stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Window {
    /// The key's clock: the slice of its newest event.
    newest: i64,
    late_in_a_row: u8,
    /// Whether the condition held at the last check, with no empty window since.
    held: bool,
    /// The events in each slice, newest first.
    counts: [u64; SLICES],
    aggregates: Box<[Aggregate]>,
}

/// What became of an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Added {
    Counted,
    /// It is older than the window, and was skipped.
    Late,
}

impl Window {
    /// An empty window that ends with the slice of `time`.
    pub(super) fn new(plan: &Plan, time: i64) -> Self {
        Self {
            newest: time.div_euclid(plan.slice),
            late_in_a_row: 0,
            held: false,
            counts: [0; SLICES],
            aggregates: plan.kinds.iter().copied().map(Aggregate::new).collect(),
        }
    }

    #[inline]
    pub(super) fn add<'a>(
        &mut self,
        plan: &Plan,
        time: i64,
        values: impl Iterator<Item = Datum<&'a str>>,
    ) -> Added {
        let slice = time.div_euclid(plan.slice);
        if slice < self.oldest() && self.late_in_a_row < LATE_TO_RESTART - 1 {
            self.late_in_a_row += 1;
            return Added::Late;
        }
        if slice.abs_diff(self.newest) >= SLICES as u64 {
            *self = Self::new(plan, time);
        } else if slice > self.newest {
            self.advance(plan, slice);
        }
        self.late_in_a_row = 0;
        let count = &mut self.counts[(self.newest - slice) as usize];
        *count = count.wrapping_add(1);
        for (aggregate, datum) in self.aggregates.iter_mut().zip(values) {
            aggregate.add(datum, time, slice);
        }
        Added::Counted
    }

    fn advance(&mut self, plan: &Plan, slice: i64) {
        let steps = (slice - self.newest) as usize;
        self.counts.rotate_right(steps);
        self.counts[..steps].fill(0);
        self.newest = slice;
        let oldest = self.oldest();
        for aggregate in &mut self.aggregates {
            aggregate.forget_before(oldest, oldest * plan.slice);
        }
    }

    fn oldest(&self) -> i64 {
        self.newest - (SLICES as i64 - 1)
    }

    /// Records a check of the tracker's condition, and tells whether it calls for a finding.
    #[inline]
    pub fn emits(&mut self, holds: bool) -> bool {
        !std::mem::replace(&mut self.held, holds) && holds
    }

    /// The times that it covers, in epoch milliseconds.
    pub fn span(&self, plan: &Plan) -> Range<i64> {
        self.oldest() * plan.slice..(self.newest + 1) * plan.slice
    }

    #[inline]
    pub fn count(&self) -> i64 {
        self.counts.iter().fold(0_u64, |sum, count| sum.wrapping_add(*count)) as i64
    }

    /// The value of the plan's aggregate at `position`.
    #[inline]
    pub fn aggregate<'a>(&'a self, position: usize, arena: &'a Arena) -> Result<Value<'a>> {
        self.aggregates[position].value(arena)
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        black_box((self.aggregates.len(), self.counts[SLICES / 2], self.newest));
    }

    #[inline]
    pub(super) fn prefetch_aggregates(&self) {
        for aggregate in &self.aggregates {
            black_box(std::mem::discriminant(aggregate));
        }
    }

    #[inline]
    pub(super) fn prefetch_values(&self) {
        self.aggregates.iter().for_each(Aggregate::prefetch);
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        let mut bytes = allocated(size_of_val(&*self.aggregates));
        for aggregate in &self.aggregates {
            bytes += aggregate.heap_bytes();
        }
        bytes
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.push(VERSION);
        encode(self, out);
    }

    pub(super) fn decode(bytes: &[u8], plan: &Plan) -> Result<Self, FormatError> {
        let window: Self = postcard::from_bytes(unversioned(bytes)?)?;
        let fits = window.newest.unsigned_abs() <= END_OF_TIME / plan.slice as u64 + 1
            && window.aggregates.len() == plan.kinds.len()
            && window.aggregates.iter().zip(&plan.kinds).all(|(found, kind)| found.is(*kind));
        if fits { Ok(window) } else { Err(FormatError::Damaged) }
    }
}
