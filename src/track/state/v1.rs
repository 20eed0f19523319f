//! Reading a key's state in format version 1, which held its newest window and times in
//! milliseconds. The order of every field and variant here is that of the stored format.

use std::sync::Arc;

use serde::Deserialize;

use super::State;
use crate::track::aggregate::{Summary, Total};
use crate::track::datum::{Datum, Kept};
use crate::track::timeline::slice::Checks;
use crate::track::timeline::{SLICES, Slice};
use crate::track::{END_OF_TIME, FormatError, Plan};

/// How many low bits of a `DISTINCT` entry are those of the newest slice that had it.
const SLICE_BITS: u32 = 5;

#[derive(Deserialize)]
struct Window {
    newest: i64,
    _late_in_a_row: u8,
    held: bool,
    /// Newest first.
    counts: [u64; SLICES as usize],
    aggregates: Vec<Aggregate>,
}

/// Each value comes after the number of its slice, or for `Last` after its time.
#[derive(Deserialize)]
enum Aggregate {
    Distinct { entries: Vec<u64>, _floor: i64 },
    Sum(Vec<(i64, Total)>),
    Min(Vec<(i64, Kept)>),
    Max(Vec<(i64, Kept)>),
    Mean(Vec<(i64, Total)>),
    Last(i64, Kept),
    Values(Vec<(i64, Kept)>),
}

impl Aggregate {
    /// Adds what it holds of one slice to an empty summary.
    fn fill(&self, summary: &mut Summary, plan: &Plan, number: i64) {
        let mut add = |datum: Datum<&str>, time| _ = summary.add(datum, time);
        match self {
            Self::Distinct { entries, .. } => {
                let is_its =
                    |entry: &&u64| (**entry ^ number as u64).trailing_zeros() >= SLICE_BITS;
                entries.iter().filter(is_its).for_each(|entry| add(Datum::Int(*entry as i64), 0));
            }
            Self::Min(values) | Self::Max(values) | Self::Values(values) => {
                values.iter().filter(|it| it.0 == number).for_each(|(_, kept)| add(kept.get(), 0));
            }
            Self::Last(millis, kept) => {
                let time = millis.saturating_mul(1000);
                if plan.slice_of(time) == number {
                    add(kept.get(), time);
                }
            }
            Self::Sum(totals) | Self::Mean(totals) => {
                if let Summary::Total(total) = summary
                    && let Some((_, stored)) = totals.iter().find(|it| it.0 == number)
                {
                    *total = *stored;
                }
            }
        }
    }
}

impl State {
    /// Puts back a key's state of format version 1, but for the slices that are here already.
    /// Aggregates that were appended since start empty.
    pub(crate) fn restore_v1(
        &mut self,
        plan: &Arc<Plan>,
        key: &[u8],
        value: &[u8],
    ) -> Result<(), FormatError> {
        let window: Window =
            postcard::from_bytes(value.strip_prefix(&[1]).ok_or(FormatError::Damaged)?)?;
        if window.newest.unsigned_abs() + SLICES as u64 > END_OF_TIME / plan.slice as u64
            || window.aggregates.len() > plan.kinds.len()
        {
            return Err(FormatError::Damaged);
        }
        // Version 1 gives its keys in the order of their use.
        self.clock += 1;
        let touched = self.clock;
        self.restore_with(plan, key, |timeline| {
            for (age, count) in (0..).zip(window.counts).filter(|(_, count)| *count > 0) {
                let number = window.newest - age;
                if timeline.find(number).is_ok() {
                    continue;
                }
                let mut summaries: Vec<_> = plan.kinds.iter().copied().map(Summary::new).collect();
                for (aggregate, summary) in window.aggregates.iter().zip(&mut summaries) {
                    aggregate.fill(summary, plan, number);
                }
                let holds = window.held && age == 0;
                // The events may have been anywhere in the slice, and none may leave too soon.
                let slice = Slice {
                    last: (number + 1) * plan.slice - 1,
                    count,
                    touched,
                    checks: Checks { holds, has_held: holds, has_finding: false },
                    ..Slice::new(number, number * plan.slice)
                };
                timeline.replace(plan, number, Some((slice, summaries)));
            }
            Ok(Some((window.newest * plan.slice, touched)))
        })
    }
}
