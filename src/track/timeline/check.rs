//! Adding an event: which windows it changes, and whether one of them calls for a finding.

use super::header::period_of;
use super::slice::Checks;
use super::{SLICES, Slice, Summary, Timeline, Window};
use crate::track::Plan;
use crate::track::aggregate::Dependence;

/// With `repeat`, a score that is this much higher is reported at once.
const ESCALATION: f64 = 10.0;

/// Runs a tracker's expressions on windows.
pub(crate) trait Checker {
    /// Whether the condition holds. A failure is reported, and gives `None`.
    fn check(&mut self, window: Window<'_>) -> Option<bool>;

    /// Like [`check`](Self::check), for a window that never was. A failure is just false.
    fn would_hold(&mut self, window: Window<'_>) -> bool;

    /// What a finding would score.
    fn score(&mut self, window: Window<'_>) -> f64;

    fn emit(&mut self, window: Window<'_>);
}

/// One event on its way into a timeline.
pub(in crate::track) struct Arrival<'a, C> {
    pub plan: &'a Plan,
    pub time: i64,
    pub values: &'a [u8],
    /// The time at which the tracker has learnt enough.
    pub learnt: i64,
    /// The clock of the state.
    pub now: u64,
    /// Whether an older event may still follow.
    pub expects_disorder: bool,
    pub checker: &'a mut C,
}

/// A window that holds a late event: the row in which it ends, and the time up to which.
#[derive(Clone, Copy)]
struct End {
    row: usize,
    time: i64,
}

impl<'a, C: Checker> Arrival<'a, C> {
    #[inline]
    pub fn add_to(mut self, timeline: &mut Timeline) {
        let plan = self.plan;
        let number = plan.slice_of(self.time);
        let newest =
            timeline.slices.back().filter(|_| plan.has_history).map(|it| period_of(it.number));
        if let Some(ended) = newest.filter(|newest| *newest < period_of(number)) {
            timeline.record_period(plan, ended);
        }
        if plan.has_age {
            timeline.header.get_or_insert_default().note_event(self.time);
        }
        timeline.refresh(plan, number);
        let found = timeline.find(number);
        let next = found.map_or_else(|row| row, |row| row + 1);
        // Slices further ahead share no window with it, so one wild time changes nothing.
        let is_in_order = found.ok().is_none_or(|row| timeline.slices[row].last <= self.time)
            && timeline.slices.get(next).is_none_or(|slice| slice.number >= number + SLICES);
        let held = is_in_order && plan.repeat.is_none() && self.holds_without(timeline, next);

        let row = found.unwrap_or_else(|row| self.open_slice(timeline, row, number));
        timeline.add(plan, row, self.time, self.values, self.expects_disorder);
        timeline.slices[row].touched = self.now;
        if newest.is_some_and(|newest| period_of(number) < newest) {
            timeline.record_period(plan, period_of(number));
        }
        match (is_in_order, plan.dependence) {
            (true, _) => {}
            (false, Dependence::Event) => return self.check_each(timeline, row),
            (false, _) => return self.check_late(timeline, row),
        }
        let holds = self.checker.check(self.window(timeline, row + 1, self.time));
        let checks = &mut timeline.slices[row].checks;
        checks.holds = holds.unwrap_or(held);
        checks.has_held |= checks.holds;
        if holds == Some(true) && !held {
            self.report_at(timeline, row, End { row, time: self.time });
        }
    }

    #[inline]
    pub(super) fn window<'w>(&self, timeline: &'w Timeline, end: usize, time: i64) -> Window<'w>
    where
        'a: 'w,
    {
        Window {
            this: Some(self.values),
            learnt: self.learnt,
            ..timeline.window(self.plan, end, time)
        }
    }

    #[inline]
    fn open_slice(&self, timeline: &mut Timeline, mut row: usize, number: i64) -> usize {
        if !self.expects_disorder && row == timeline.slices.len() {
            timeline.forget_before(self.plan, number - (SLICES - 1));
            row = timeline.slices.len();
        }
        let summaries = self.plan.kinds.iter().copied().map(Summary::new);
        timeline.insert(self.plan, row, Slice::new(number, self.time), summaries);
        row
    }

    /// Whether the condition held at the last check, and still does without the new event. The rows
    /// before `end` precede it.
    #[inline]
    fn holds_without(&mut self, timeline: &Timeline, end: usize) -> bool {
        let previous = end.checked_sub(1).map(|row| &timeline.slices[row]);
        let Some(previous) = previous.filter(|slice| slice.checks.holds) else { return false };
        let window = Window { this: None, ..self.window(timeline, end, self.time) };
        let is_unchanged = self.plan.dependence == Dependence::None
            && window.start == timeline.window_start(self.plan, end, previous.last);
        is_unchanged || window.start < end && self.checker.would_hold(window)
    }

    /// Checks the windows that hold an event which was added at `row`, out of order.
    #[inline(never)]
    fn check_late(&mut self, timeline: &mut Timeline, row: usize) {
        let rows = row..timeline.following(row).end;
        // The first window that holds, and the row of the last.
        let mut run: Option<(End, usize)> = None;
        let mut is_known = false;
        for end_row in rows.clone() {
            let before = timeline.slices[end_row].checks;
            let mut checks = before;
            let newest = timeline.slices[end_row].last;
            // The last row's check is the one that the next event in order starts from.
            let is_settled = self.plan.repeat.is_none() && before.holds && end_row + 1 < rows.end;
            for end in self.ends(timeline, row, end_row).into_iter().flatten() {
                let holds = if is_settled { Some(true) } else { self.check_at(timeline, row, end) };
                if end.time == newest {
                    checks.holds = holds.unwrap_or(checks.holds);
                }
                if holds == Some(true) {
                    checks.has_held = true;
                    is_known |= before.has_held;
                    run.get_or_insert((end, end_row)).1 = end_row;
                    if self.plan.repeat.is_some() {
                        self.report_at(timeline, row, end);
                    }
                }
            }
            let slice = &mut timeline.slices[end_row];
            slice.checks = Checks { has_finding: slice.checks.has_finding, ..checks };
            slice.is_rechecked |= slice.checks != before;
            slice.touched = self.now;
        }
        if let Some((first, last_row)) = run
            && self.plan.repeat.is_none()
            && !is_known
            && !self.adjoins_a_finding(timeline, first, last_row)
        {
            self.report_at(timeline, row, first);
        }
    }

    /// The windows to check among those that end in `end_row` and hold the event at `row`. For a
    /// condition that only rises, no other can be true unless one of these is.
    fn ends(&self, timeline: &Timeline, row: usize, end_row: usize) -> [Option<End>; 3] {
        let Slice { first, last, .. } = timeline.slices[end_row];
        let earliest = if end_row == row { self.time } else { first };
        let own = (end_row == row && self.plan.dependence == Dependence::End).then_some(self.time);
        // The last moment at which the oldest slice is still in the window.
        let oldest = timeline.window_start(self.plan, end_row + 1, earliest);
        let widest = (oldest <= row).then(|| timeline.slices[oldest].last + self.plan.window);
        let whole = (timeline.slices[row].last >= last - self.plan.window).then_some(last);
        let within = |time: Option<i64>| time.filter(|time| *time < last);
        [within(own), within(widest), whole].map(|time| Some(End { row: end_row, time: time? }))
    }

    fn check_at(&mut self, timeline: &Timeline, row: usize, end: End) -> Option<bool> {
        // The whole slice is quicker to try than a part, and if that is too little, so is any part.
        if end.time < timeline.slices[end.row].last
            && self.plan.dependence == Dependence::None
            && !self.checker.would_hold(self.window(timeline, end.row + 1, end.time))
        {
            return Some(false);
        }
        self.with_window(timeline, row, end, C::check)
    }

    /// Lends the window up to `end`. A slice that has no log any more counts whole.
    fn with_window<T>(
        &mut self,
        timeline: &Timeline,
        row: usize,
        end: End,
        lend: impl FnOnce(&mut C, Window<'_>) -> T,
    ) -> T {
        let is_partial = end.time < timeline.slices[end.row].last;
        let prefix = is_partial.then(|| timeline.prefix(self.plan, end.row, end.time)).flatten();
        let window = self.window(timeline, end.row + 1, end.time);
        let time = if end.row == row { self.time } else { end.time };
        lend(self.checker, Window { prefix: prefix.as_ref(), time, ..window })
    }

    /// Whether the windows from `first` to `last_row` belong to a burst that has been reported:
    /// they continue windows that held, or overlap one that gave a finding.
    fn adjoins_a_finding(&self, timeline: &Timeline, first: End, last_row: usize) -> bool {
        let slices = &timeline.slices;
        let start = timeline.window_start(self.plan, first.row + 1, first.time);
        let reach = slices[last_row].last + self.plan.window;
        let mut later = slices.range(last_row + 1..).take_while(|slice| slice.first <= reach);
        (start < first.row && slices[first.row - 1].checks.holds)
            || later.clone().next().is_some_and(|slice| slice.checks.has_held)
            || slices.range(start..=last_row).any(|slice| slice.checks.has_finding)
            || later.any(|slice| slice.checks.has_finding)
    }

    fn report_at(&mut self, timeline: &mut Timeline, row: usize, end: End) {
        self.report(timeline, end.row, |arrival, timeline, task| {
            arrival.with_window(timeline, row, end, task)
        });
    }

    /// Emits a finding for a window that holds and ends in `row`, unless `repeat` says that it is too
    /// soon. `lend` gives that window to a task.
    pub(super) fn report(
        &mut self,
        timeline: &mut Timeline,
        row: usize,
        lend: impl Fn(&mut Self, &Timeline, &mut dyn FnMut(&mut C, Window<'_>)),
    ) {
        let repeat = self.plan.repeat;
        // A late event has those after it checked again, which must not repeat their findings.
        if repeat.is_some() || self.expects_disorder && self.plan.dependence == Dependence::Event {
            let (mut time, mut score) = Default::default();
            lend(self, timeline, &mut |checker, window| {
                (time, score) = (window.time, checker.score(window))
            });
            let header = timeline.header.get_or_insert_default();
            let is_near = |then: i64| then.abs_diff(time) < repeat.unwrap_or(0) as u64;
            if header
                .findings
                .iter()
                .rev()
                .any(|(then, was)| is_near(*then) && score < was + ESCALATION)
            {
                return;
            }
            header.findings.retain(|(then, _)| self.expects_disorder || is_near(*then));
            header.note_finding(time, score);
        }
        let slice = &mut timeline.slices[row];
        slice.is_rechecked |= !std::mem::replace(&mut slice.checks.has_finding, true);
        lend(self, timeline, &mut C::emit);
    }
}
