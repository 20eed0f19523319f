//! Adding observations to a state, and the findings that come of it.

use serde::Serialize;

use super::Outlet;
use super::check::Subject;
use crate::eval::Frame;
use crate::event::View;
use crate::sensor::program::Role;
use crate::sensor::report::PartId;
use crate::sensor::verdict::Match;
use crate::sensor::{Engine, Handle, Outcome};
use crate::track::{self, Added, FormatError, Observation, Observations, Plans, State, Window};
use crate::value::{Arena, Error, Result};

/// An event that a tracker has made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// The tracker's name.
    pub tracker: &'a str,
    /// The event, as one line of JSON with no line break.
    pub json: &'a str,
    /// Whether it is an alert, and its score.
    pub outcome: Outcome,
}

/// What one tracker has found, and what it could not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TrackerCount {
    /// The findings that it made.
    pub findings: u64,
    /// Events that were older than their key's window.
    pub late: u64,
    /// Events in which a part of the key was null.
    pub no_key: u64,
    /// Events with no readable time.
    pub no_time: u64,
    /// Keys that left because the memory was full.
    pub evicted: u64,
}

impl TrackerCount {
    pub(in crate::sensor) fn add(&mut self, other: Self) {
        self.findings += other.findings;
        self.late += other.late;
        self.no_key += other.no_key;
        self.no_time += other.no_time;
        self.evicted += other.evicted;
    }
}

/// The alert of a tracker that has a `score`. As for a rule, the match is lost if the score fails.
#[derive(Clone, Copy)]
pub(crate) struct TrackerAlert<'a> {
    pub part: PartId,
    pub matched: Option<Match<'a>>,
}

/// Holds a finding between its tracker and its sensor.
#[derive(Default)]
pub(crate) struct Desk {
    json: Vec<u8>,
    arena: Arena,
}

impl Engine {
    /// The name of the tracker that an [`Observation::key`] belongs to. There is none if the key
    /// comes from rules in which that tracker's key, window or aggregates are different.
    pub(crate) fn tracker_of(&self, key: &[u8]) -> Option<&str> {
        self.compiled.trackers.name_of(key)
    }

    /// Puts back what [`State::take_changes`] gave, and tells how many other keys had to leave. A
    /// key of no tracker of this engine is ignored.
    pub fn restore(
        &self,
        state: &mut State,
        key: &[u8],
        saved: Option<&[u8]>,
    ) -> Result<u64, FormatError> {
        state.restore(self.plans(), key, saved)
    }

    pub(crate) fn plans(&self) -> &Plans {
        &self.compiled.trackers.plans
    }
}

impl Handle {
    /// Feeds the last event to its trackers, whose windows `state` holds, and gives each finding.
    /// Ask for [`fired`](Self::fired) and the like first: afterwards they tell of the last finding.
    pub fn track(&mut self, state: &mut State, mut each: impl FnMut(Finding<'_>)) {
        let observations = std::mem::take(&mut self.observations);
        let mut out = std::mem::take(&mut self.buffer);
        for observation in observations.iter() {
            out.clear();
            if let Some(outcome) = self.observe(state, &observation, &mut out) {
                let json = str::from_utf8(&out).expect("only text was written");
                let tracker = self.compiled.trackers.name_of(observation.key()).unwrap_or_default();
                each(Finding { tracker, json, outcome });
            }
        }
        self.observations = observations;
        self.buffer = out;
        self.observations.clear();
    }

    /// What the last event has for the trackers. Where keys are spread over several states, take
    /// each to [`observe`](Self::observe) in place of calling [`track`](Self::track).
    #[inline]
    pub fn observations(&self) -> &Observations {
        &self.observations
    }

    /// Adds an observation to its key's window in `state`. If that makes a finding, appends it to
    /// `out`, with no line break. An observation for no tracker of this engine is ignored.
    pub fn observe(
        &mut self,
        state: &mut State,
        observation: &Observation<'_>,
        out: &mut Vec<u8>,
    ) -> Option<Outcome> {
        let tracker = track::position(&self.compiled.trackers.plans, observation.key())?;
        state.adopt(&self.compiled.trackers.plans);
        let mut outcome = None;
        let evicted = state.add(tracker, observation, |added, window| match added {
            Added::Late => self.tracker_counts[tracker].late += 1,
            Added::Counted => {
                let holds = self.check(tracker, window, observation);
                if holds.is_some_and(|holds| window.emits(holds)) {
                    outcome = self.emit(tracker, window, observation, out);
                }
            }
        });
        self.tracker_counts[tracker].evicted += evicted;
        outcome
    }

    /// A condition that fails is counted, and is as if it had not been checked.
    #[inline]
    fn check(
        &mut self,
        position: usize,
        window: &Window,
        observation: &Observation<'_>,
    ) -> Option<bool> {
        self.arena.reset();
        let trackers = &self.compiled.trackers;
        let event = View::empty();
        let tracker = &trackers.list[position];
        let plan = &trackers.plans[position];
        let frame = Frame::new(&tracker.check.layout, &event, &self.resources, &self.arena);
        let holds = tracker.check.holds(Subject { plan, window, observation }, &frame);
        holds.map_err(|error| self.counts[tracker.part.index()].fail(&error)).ok()
    }

    #[inline(never)]
    fn emit(
        &mut self,
        position: usize,
        window: &Window,
        observation: &Observation<'_>,
        out: &mut Vec<u8>,
    ) -> Option<Outcome> {
        let mut desk = self.desk.take().unwrap_or_default();
        desk.json.clear();
        desk.arena.reset();
        self.report.clear();

        let trackers = &self.compiled.trackers;
        let event = View::empty();
        let tracker = &trackers.list[position];
        let plan = &trackers.plans[position];
        let check = &tracker.check;
        let part = tracker.part;
        let frame = Frame::new(&check.layout, &event, &self.resources, &self.arena);
        let drafted = check.draft(Subject { plan, window, observation }, &frame, &mut desk.json);
        self.report.check(part, drafted);
        let tracker_alert = check.scoring.as_ref().map(|scoring| {
            let matched = scoring.evaluate(Some(&plan.name), part, &frame, &mut self.report);
            let copied = matched.map(|matched| copy(matched, &desk.arena)).transpose();
            TrackerAlert { part, matched: self.report.check(part, copied).flatten() }
        });
        if tracker_alert.is_none() {
            self.report.fired.push(part);
        }

        let outcome = self.run_finding(position, &desk.json, tracker_alert, out);
        let outcome = self.report.check(part, outcome);
        self.tracker_counts[position].findings += u64::from(outcome.is_some());
        self.count(outcome.unwrap_or_default());
        self.desk = Some(desk);
        outcome
    }

    fn run_finding(
        &mut self,
        tracker: usize,
        json: &[u8],
        tracker_alert: Option<TrackerAlert<'_>>,
        out: &mut Vec<u8>,
    ) -> Result<Outcome> {
        let json = str::from_utf8(json).expect("only text was written");
        let mut line = self.scan(json).map_err(Error::new)?;
        // A kept map may hold what looks like a verdict.
        if self.scanner.view(&line, &self.compiled.schema).has_verdicts() {
            line = self.without_verdicts(&line).map_err(Error::new)?.into();
        }
        let program;
        (self.sensor, program) = match &self.compiled.trackers.list[tracker].outlet {
            Outlet::Named(sensor) => (Some(*sensor), &self.compiled.programs[*sensor]),
            Outlet::Plain(program) => (None, &**program),
        };
        let event = self.scanner.view(&line, &self.compiled.schema);
        let frame = Frame::new(&program.layout, &event, &self.resources, &self.arena);
        Ok(program.run(
            &frame,
            &self.compiled.parts,
            &mut self.report,
            Role::Finding(tracker_alert),
            out,
        ))
    }
}

fn copy<'a>(matched: Match<'_>, arena: &'a Arena) -> Result<Match<'a>> {
    Ok(Match {
        name: matched.name.map(|name| arena.text(name)).transpose()?,
        score: matched.score,
        reason: matched.reason.map(|reason| reason.copy_into(arena)).transpose()?,
        comment: matched.comment.map(|comment| arena.text(comment)).transpose()?,
        tags: matched.tags.map(|tags| tags.copy_into(arena)).transpose()?,
    })
}
