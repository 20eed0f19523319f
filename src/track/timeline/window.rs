//! A view of the slices that one window holds.

use std::ops::Range;

use super::{SLICES, Summary, Timeline, slice};
use crate::track::aggregate::Kind;
use crate::track::{Plan, datum};
use crate::value::{Arena, Result, Value};

/// The events of one key that a tracker's condition is checked on.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub(super) plan: &'a Plan,
    pub(super) timeline: &'a Timeline,
    /// Its rows.
    pub(super) start: usize,
    pub(super) end: usize,
    /// In place of the last row.
    pub(super) prefix: Option<&'a Prefix>,
    /// The values of the event that is being added, unless this is the window without that.
    pub(super) this: Option<&'a [u8]>,
    /// The time at which the tracker has learnt enough.
    pub(super) learnt: i64,
    /// The time of a finding that comes of it, which lies in its newest slice.
    pub time: i64,
}

/// The events of a slice up to some time.
pub(super) struct Prefix {
    count: u64,
    summaries: Vec<Summary>,
}

impl Timeline {
    /// The first row of the window that ends at `time`, before the row `end`. A slice belongs to it
    /// if any of its events is within the window's length.
    #[inline]
    pub(super) fn window_start(&self, plan: &Plan, end: usize, time: i64) -> usize {
        let mut rows = end.saturating_sub(SLICES as usize)..end;
        rows.find(|row| self.slices[*row].last >= time - plan.window).unwrap_or(end)
    }

    #[inline]
    pub(super) fn window<'a>(&'a self, plan: &'a Plan, end: usize, time: i64) -> Window<'a> {
        let start = self.window_start(plan, end, time);
        Window {
            plan,
            timeline: self,
            start,
            end,
            prefix: None,
            this: None,
            learnt: i64::MIN,
            time,
        }
    }

    /// Replays the events of the slice at `row` up to `time`, if it still has its log.
    pub(super) fn prefix(&self, plan: &Plan, row: usize, time: i64) -> Option<Prefix> {
        let slice = Some(&self.slices[row]).filter(|slice| !slice.log.is_empty())?;
        let start = slice.number * plan.slice;
        let mut prefix = Prefix::new(plan);
        let is_early = |(offset, _): &(u64, &[u8])| *offset <= (time - start) as u64;
        for (offset, values) in slice::entries(&slice.log).filter(is_early) {
            prefix.add(self, plan, row, start + offset as i64, values);
        }
        Some(prefix)
    }
}

impl Prefix {
    pub fn new(plan: &Plan) -> Self {
        Self { count: 0, summaries: plan.kinds.iter().copied().map(Summary::new).collect() }
    }

    /// Adds an event of the slice at `row`.
    pub fn add(&mut self, timeline: &Timeline, plan: &Plan, row: usize, time: i64, values: &[u8]) {
        self.count += 1;
        for ((column, summary), datum) in
            self.summaries.iter_mut().enumerate().zip(datum::each(values))
        {
            if let Some(value) = summary.add(datum, time)
                && let Some(seen) = summary.as_distinct()
            {
                seen.count(timeline.distance_back(plan, row, column, value));
            }
        }
    }
}

impl<'a> Window<'a> {
    /// The times that its slices cover.
    pub fn span(&self) -> Range<i64> {
        let end = (self.plan.slice_of(self.time) + 1) * self.plan.slice;
        end - SLICES * self.plan.slice..end
    }

    pub fn is_learning(&self) -> bool {
        self.time < self.learnt
    }

    #[inline]
    pub fn count(&self) -> i64 {
        let whole = self.timeline.slices.range(self.start..self.whole_end());
        let partial = self.prefix.map_or(0, |prefix| prefix.count);
        whole.fold(partial, |sum, slice| sum.wrapping_add(slice.count)) as i64
    }

    /// The value of the plan's aggregate at `column`.
    #[inline]
    pub fn aggregate(&self, column: usize, arena: &'a Arena) -> Result<Value<'a>> {
        let Self { plan, timeline, start, end, prefix, .. } = *self;
        let whole_end = self.whole_end();
        let summaries = (start..end).map(|row| {
            let earlier_slices = timeline.slices[row].number - timeline.slices[start].number;
            let summary = match prefix {
                Some(prefix) if row == whole_end => &prefix.summaries[column],
                _ => timeline.summary(plan, row, column),
            };
            (earlier_slices as usize, summary)
        });
        let this = || Some((self.time, datum::each(self.this?).nth(column)?));
        match plan.kinds[column] {
            Kind::Age => Ok(self.age()),
            Kind::History { windows, .. } => self.history(column, windows, arena),
            kind => kind.combine(summaries, this, arena),
        }
    }

    #[inline]
    fn whole_end(&self) -> usize {
        self.end - usize::from(self.prefix.is_some())
    }
}
