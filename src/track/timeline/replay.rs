//! A late event for a condition on `THIS`, `PREVIOUS` or `NEW`.
//!
//! Such a condition is about one event. So the late one and those that follow it are checked one by
//! one, as they would have been in time order.

use super::check::{Arrival, Checker};
use super::window::Prefix;
use super::{Timeline, Window, slice};

/// How many of the events after a late one are checked again.
const MAX_RECHECKED: usize = 32;

/// An event whose window is to be checked.
struct Event<'a> {
    row: usize,
    time: i64,
    values: &'a [u8],
    is_new: bool,
}

impl<C: Checker> Arrival<'_, C> {
    #[inline(never)]
    pub(super) fn check_each(&mut self, timeline: &mut Timeline, own_row: usize) {
        let plan = self.plan;
        if timeline.slices[own_row].log.is_empty() {
            let event = Event { row: own_row, time: self.time, values: self.values, is_new: true };
            let held = self.held_before(timeline, &event, None);
            self.check_event(timeline, &event, None, held);
        }
        let mut budget = 1 + MAX_RECHECKED;
        for row in own_row..timeline.following(own_row).end {
            let log = timeline.slices[row].log.clone();
            let start = timeline.slices[row].number * plan.slice;
            let entries = slice::entries(&log).filter(|(offset, _)| *offset < plan.slice as u64);
            let mut events: Vec<_> =
                entries.map(|(offset, values)| (start + offset as i64, values)).collect();
            events.sort_by_key(|(time, _)| *time);
            // The new event is the last of its time.
            let own = events.partition_point(|(time, _)| *time <= self.time).checked_sub(1);
            let mut prefix = Prefix::new(plan);
            let mut holds = None;
            for (position, (time, values)) in events.into_iter().enumerate() {
                if Some(position) < own {
                    prefix.add(timeline, plan, row, time, values);
                    continue;
                }
                let Some(left) = budget.checked_sub(1) else { return };
                budget = left;
                let event = Event { row, time, values, is_new: Some(position) == own };
                let held = self.held_before(timeline, &event, Some(&prefix));
                prefix.add(timeline, plan, row, time, values);
                holds = Some(self.check_event(timeline, &event, Some(&prefix), held));
            }
            let slice = &mut timeline.slices[row];
            if holds.is_some_and(|holds| holds != slice.checks.holds) {
                slice.checks.holds ^= true;
                slice.is_rechecked = true;
            }
        }
    }

    fn held_before(
        &mut self,
        timeline: &Timeline,
        event: &Event<'_>,
        prefix: Option<&Prefix>,
    ) -> bool {
        let window =
            Window { prefix, this: None, ..self.window(timeline, event.row + 1, event.time) };
        self.plan.repeat.is_none() && window.count() > 0 && self.checker.would_hold(window)
    }

    /// Tells whether the condition holds.
    fn check_event(
        &mut self,
        timeline: &mut Timeline,
        event: &Event<'_>,
        prefix: Option<&Prefix>,
        held: bool,
    ) -> bool {
        let Event { row, time, values, is_new } = *event;
        let lend = |arrival: &mut Self,
                    timeline: &Timeline,
                    task: &mut dyn FnMut(&mut C, Window<'_>)| {
            let window =
                Window { prefix, this: Some(values), ..arrival.window(timeline, row + 1, time) };
            task(arrival.checker, window);
        };
        let mut holds = false;
        lend(self, timeline, &mut |checker, window| {
            // Any failure on an earlier event has been reported.
            holds = if is_new {
                checker.check(window) == Some(true)
            } else {
                checker.would_hold(window)
            };
        });
        let findings = timeline.header.as_ref().map_or(&[][..], |header| &header.findings);
        if holds && !held && (is_new || findings.iter().all(|(then, _)| *then != time)) {
            self.report(timeline, row, lend);
        }
        holds
    }
}
