//! What a key remembers beyond its slices.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{SLICES, Timeline, Window};
use crate::track::aggregate::{Kind, MAX_HISTORY};
use crate::track::{Plan, allocated};
use crate::value::{Arena, Result, Value};

/// How many of its findings a key remembers.
const MAX_FINDINGS: usize = 256;

/// The order of the fields is part of the stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Header {
    /// The time and score of its recent findings.
    pub(super) findings: Vec<(i64, f64)>,
    /// The time of its first event, for `AGE`.
    pub(super) first: Option<i64>,
    /// For each of the plan's aggregates that is a `HISTORY`, oldest first.
    history: Vec<VecDeque<Period>>,
    /// Whether the journal has yet to note a change.
    #[serde(skip)]
    pub is_changed: bool,
}

/// An aggregate's value for a whole window that is aligned to the epoch.
#[derive(Debug, Serialize, Deserialize)]
struct Period {
    number: i64,
    events: i64,
    value: f64,
}

pub(super) fn period_of(slice: i64) -> i64 {
    slice.div_euclid(SLICES - 1)
}

impl Header {
    pub(super) fn note_finding(&mut self, time: i64, score: f64) {
        self.findings.drain(..self.findings.len().saturating_sub(MAX_FINDINGS - 1));
        self.findings.push((time, score));
        self.is_changed = true;
    }

    pub(super) fn note_event(&mut self, time: i64) {
        if self.first.is_none_or(|first| time < first) {
            self.first = Some(time);
            self.is_changed = true;
        }
    }

    fn note_period(&mut self, column: usize, windows: i64, period: Period) {
        self.history.resize_with(self.history.len().max(column + 1), VecDeque::new);
        let periods = &mut self.history[column];
        match periods.binary_search_by_key(&period.number, |it| it.number) {
            // With fewer events than before, some of its slices have left.
            Ok(position) if period.events < periods[position].events => return,
            Ok(position) => periods[position] = period,
            Err(position) => periods.insert(position, period),
        }
        // The spare ones serve late events, and make up for any with a wild time.
        let wanted = (windows as usize).min(MAX_HISTORY);
        periods.drain(..periods.len().saturating_sub(wanted + wanted / 4 + 8));
        self.is_changed = true;
    }

    pub fn heap_bytes(&self) -> usize {
        let periods = self.history.iter().map(|it| allocated(it.capacity() * size_of::<Period>()));
        allocated(size_of::<Self>())
            + allocated(self.findings.capacity() * size_of::<(i64, f64)>())
            + allocated(self.history.capacity() * size_of::<VecDeque<Period>>())
            + periods.sum::<usize>()
    }
}

impl Timeline {
    /// Brings each `HISTORY` up to date with the slices of one period.
    pub(super) fn record_period(&mut self, plan: &Plan, number: i64) {
        let first = number * (SLICES - 1);
        let arena = Arena::default();
        for (position, kind) in plan.kinds.iter().enumerate() {
            let Kind::History { column, windows } = *kind else { continue };
            self.refresh(plan, first);
            let [start, end] = [first, first + SLICES - 1].map(|slice| self.row_from(slice));
            let window = Window { start, ..self.window(plan, end, 0) };
            let events = window.count();
            let value = column.map_or(Ok(events.into()), |column| window.aggregate(column, &arena));
            if let Some(value) = value.ok().and_then(Value::as_float) {
                let header = self.header.get_or_insert_default();
                header.note_period(position, windows, Period { number, events, value });
            }
        }
    }
}

impl<'a> Window<'a> {
    pub(super) fn age(&self) -> Value<'a> {
        let first = self.timeline.header.as_ref().and_then(|header| header.first);
        first.map(|first| self.time.saturating_sub(first) as f64 / 1e6).into()
    }

    pub(super) fn history(
        &self,
        column: usize,
        windows: i64,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let header = self.timeline.header.as_ref();
        let Some(periods) = header.and_then(|it| it.history.get(column)) else {
            return arena.list([]);
        };
        let now = period_of(self.plan.slice_of(self.time));
        let [start, end] =
            [now - windows, now].map(|it| periods.partition_point(|period| period.number < it));
        let newest = periods.range(start.clamp(end.saturating_sub(MAX_HISTORY), end)..end);
        arena.list(newest.map(|period| Value::Float(period.value)))
    }
}
