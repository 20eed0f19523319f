//! One key's events, summarised in slices of time.
//!
//! A *row* is a position among the slices that a key has. Most slices have no event, and no row.

mod check;
mod header;
mod replay;
pub(super) mod slice;
mod window;

use std::collections::VecDeque;
use std::ops::Range;

pub(super) use check::Arrival;
pub(crate) use check::Checker;
pub(super) use header::Header;
pub(super) use slice::{MAX_HEADER_BYTES, Slice};
pub(crate) use window::Window;

use super::aggregate::Summary;
use super::{Plan, allocated, datum};

/// A window has parts of this many slices: that of its newest event, and the ten before it.
pub(super) const SLICES: i64 = 11;

#[derive(Debug, Default)]
pub(super) struct Timeline {
    /// Oldest first.
    pub slices: VecDeque<Slice>,
    /// For each slice in turn, one for each of the plan's aggregates.
    summaries: VecDeque<Summary>,
    /// Most trackers need none.
    pub header: Option<Box<Header>>,
    /// What the slices and the summaries own on the heap.
    owned_bytes: usize,
    may_be_stale: bool,
}

impl Timeline {
    /// The row of a slice, or else where it belongs.
    #[inline]
    pub fn find(&self, number: i64) -> Result<usize, usize> {
        match self.slices.back().map(|newest| newest.number) {
            Some(newest) if newest == number => Ok(self.slices.len() - 1),
            Some(newest) if newest > number => {
                self.slices.binary_search_by_key(&number, |it| it.number)
            }
            _ => Err(self.slices.len()),
        }
    }

    /// The first row with this number or a higher one.
    fn row_from(&self, number: i64) -> usize {
        self.find(number).unwrap_or_else(|row| row)
    }

    /// The rows after `row` that share a window with it.
    pub fn following(&self, row: usize) -> Range<usize> {
        let end = self.slices[row].number + SLICES;
        let near = self.slices.range(row + 1..).take_while(|slice| slice.number < end);
        row + 1..row + 1 + near.count()
    }

    pub fn summaries(&self, plan: &Plan, row: usize) -> impl Iterator<Item = &Summary> {
        self.summaries.range(cells(plan, row))
    }

    #[inline]
    fn summary(&self, plan: &Plan, row: usize, column: usize) -> &Summary {
        &self.summaries[row * plan.kinds.len() + column]
    }

    /// Counts an event in the slice at `row`.
    #[inline]
    pub fn add(&mut self, plan: &Plan, row: usize, time: i64, values: &[u8], keeps_log: bool) {
        let slice = &mut self.slices[row];
        let mut before = slice.heap_bytes();
        slice.add(time, (time - slice.number * plan.slice) as u64, values, keeps_log);
        self.owned_bytes += slice.heap_bytes();
        for (column, (cell, datum)) in cells(plan, row).zip(datum::each(values)).enumerate() {
            let summary = &mut self.summaries[cell];
            before += summary.heap_bytes();
            let new_value = summary.add(datum, time);
            self.owned_bytes += summary.heap_bytes();
            if let Some(value) = new_value {
                self.count_distinct(plan, row, column, value);
            }
        }
        self.owned_bytes -= before;
    }

    /// Tells the `DISTINCT`s at and after `row` of a value that is new at `row`.
    fn count_distinct(&mut self, plan: &Plan, row: usize, column: usize, value: u64) {
        let distance = self.distance_back(plan, row, column, value);
        let next =
            self.following(row).find(|it| self.summary(plan, *it, column).has_distinct(value));
        let cell = |row| cells(plan, row).start + column;
        if let Some(seen) = self.summaries[cell(row)].as_distinct() {
            seen.count(distance);
        }
        if let Some(next) = next
            && let Some(seen) = self.summaries[cell(next)].as_distinct()
        {
            let gap = (self.slices[next].number - self.slices[row].number) as usize;
            seen.move_closer((gap + distance).min(SLICES as usize), gap);
        }
    }

    /// How many slices before `row` a `DISTINCT` last had a value, up to [`SLICES`].
    #[inline]
    fn distance_back(&self, plan: &Plan, row: usize, column: usize, value: u64) -> usize {
        let number = self.slices[row].number;
        let earlier = (0..row).rev().map(|earlier| (earlier, number - self.slices[earlier].number));
        let found = (earlier.take_while(|(_, distance)| *distance < SLICES))
            .find(|(earlier, _)| self.summary(plan, *earlier, column).has_distinct(value));
        found.map_or(SLICES, |(_, distance)| distance) as usize
    }

    /// Counts again what is stale in the windows that hold the slice of this number.
    #[inline]
    fn refresh(&mut self, plan: &Plan, number: i64) {
        if self.may_be_stale {
            self.recount(plan, number);
        }
    }

    #[cold]
    fn recount(&mut self, plan: &Plan, number: i64) {
        let rows = self.row_from(number - (SLICES - 1))..self.row_from(number + SLICES);
        self.may_be_stale = rows.len() < self.slices.len();
        for row in rows {
            if !std::mem::take(&mut self.slices[row].is_stale) {
                continue;
            }
            for (column, cell) in cells(plan, row).enumerate() {
                if let Summary::Distinct(seen) = &self.summaries[cell] {
                    let fresh =
                        seen.recounted(|value| self.distance_back(plan, row, column, value));
                    self.owned_bytes = self.owned_bytes + fresh.heap_bytes() - seen.heap_bytes();
                    self.summaries[cell] = Summary::Distinct(fresh);
                }
            }
        }
    }

    #[inline]
    fn insert(
        &mut self,
        plan: &Plan,
        row: usize,
        slice: Slice,
        summaries: impl Iterator<Item = Summary>,
    ) {
        if self.slices.len() == self.slices.capacity() {
            // Most keys are seen in one slice only, and doubling would waste much on the rest.
            let more = 1 + self.slices.len() / 2;
            self.slices.reserve_exact(more);
            self.summaries.reserve_exact(more * plan.kinds.len());
        }
        self.owned_bytes += slice.heap_bytes();
        self.slices.insert(row, slice);
        for (cell, summary) in cells(plan, row).zip(summaries) {
            self.owned_bytes += summary.heap_bytes();
            self.summaries.insert(cell, summary);
        }
    }

    /// Drops the slices before this number, when no event can come for them any more.
    #[inline]
    fn forget_before(&mut self, plan: &Plan, number: i64) {
        while self.slices.front().is_some_and(|oldest| oldest.number < number) {
            self.take(plan, 0);
        }
    }

    fn take(&mut self, plan: &Plan, row: usize) {
        self.owned_bytes -= self.owned_by(plan, row);
        self.slices.remove(row);
        self.summaries.drain(cells(plan, row));
    }

    /// Puts a stored slice in the place of any of its number, or with `None` removes that.
    pub fn replace(&mut self, plan: &Plan, number: i64, stored: Option<(Slice, Vec<Summary>)>) {
        let row = self.find(number).inspect(|row| self.take(plan, *row)).unwrap_or_else(|row| row);
        if let Some((slice, summaries)) = stored {
            self.insert(plan, row, slice, summaries.into_iter());
        }
        let near = self.slices.range_mut(row..).take_while(|it| it.number < number + SLICES);
        near.for_each(|slice| slice.is_stale = true);
        self.may_be_stale = true;
    }

    /// Removes each slice for whose row `leaves` holds.
    pub fn remove(&mut self, plan: &Plan, leaves: &[bool]) {
        let mut stale_before = i64::MIN;
        for (row, leaves) in leaves.iter().enumerate() {
            let slice = &mut self.slices[row];
            slice.is_stale |= slice.number < stale_before;
            if *leaves {
                stale_before = slice.number + SLICES;
                self.owned_bytes -= self.owned_by(plan, row);
            }
        }
        let mut rows = leaves.iter();
        self.slices.retain(|_| rows.next() == Some(&false));
        let mut cells = leaves.iter().flat_map(|row| std::iter::repeat_n(row, plan.kinds.len()));
        self.summaries.retain(|_| cells.next() == Some(&false));
        self.slices.shrink_to_fit();
        self.summaries.shrink_to_fit();
        self.may_be_stale = true;
    }

    /// For each row, when a window that holds it was last used.
    pub fn last_uses(&self) -> impl Iterator<Item = u64> {
        (0..self.slices.len()).map(|row| {
            let users = self.slices.range(row..self.following(row).end);
            users.map(|slice| slice.touched).max().unwrap_or_default()
        })
    }

    /// What removing a row frees.
    pub fn row_bytes(&self, plan: &Plan, row: usize) -> usize {
        size_of::<Slice>() + plan.kinds.len() * size_of::<Summary>() + self.owned_by(plan, row)
    }

    #[inline]
    fn owned_by(&self, plan: &Plan, row: usize) -> usize {
        self.slices[row].heap_bytes()
            + self.summaries(plan, row).map(Summary::heap_bytes).sum::<usize>()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocated(self.slices.capacity() * size_of::<Slice>())
            + allocated(self.summaries.capacity() * size_of::<Summary>())
            + self.header.as_ref().map_or(0, |header| header.heap_bytes())
            + self.owned_bytes
    }

    /// Reads what an event in order needs first, to bring it into the processor's cache.
    #[inline]
    pub fn prefetch(&self) {
        let ends = [self.slices.front(), self.slices.back()];
        std::hint::black_box(ends.map(|slice| slice.map(|slice| (slice.number, slice.checks))));
        std::hint::black_box(self.summaries.back().map(std::mem::discriminant));
    }
}

/// Where the summaries of a row lie.
#[inline]
fn cells(plan: &Plan, row: usize) -> Range<usize> {
    row * plan.kinds.len()..(row + 1) * plan.kinds.len()
}
