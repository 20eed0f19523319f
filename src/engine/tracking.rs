//! Adding observations to a state, and the findings that come of it.

use std::time::SystemTime;

use super::counters::Counts;
use super::evaluation::catch_panic;
use super::handle::Scratch;
use super::pass::{Outputs, Pass};
use super::{Evaluation, Handle, Rejected};
use crate::compile::Compiled;
use crate::eval::Frame;
use crate::event::View;
use crate::resources::Reader;
use crate::runtime::{FindingFacts, Identity, Outcome, Part, Report, TrackerAlert};
use crate::track::{
    Checker, CompiledTracker, Condition, Observation, Observations, Place, State, Subject, Window,
};
use crate::value::Error;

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

/// What came of an observation.
pub(crate) enum Tracked<'a, 'h> {
    Finding(&'a Evaluation<'h>),
    /// The `emit when` of the tracker at this position among the engine's parts has failed.
    Failed(usize, &'a Error),
    /// The tracker has met a bug, or has made a finding that is no event.
    Rejected(&'a Part, Rejected),
}

#[derive(Default)]
pub(super) struct FindingBuffers {
    /// A finding before its sensor has seen it, and after.
    draft: Vec<u8>,
    json: Vec<u8>,
    report: Report,
    observations: Observations,
    /// What the findings so far have for the trackers that take them.
    pub derived: Observations,
}

impl Handle {
    /// Feeds the last event to its trackers, whose windows `state` holds, and gives each finding.
    pub fn track(&mut self, state: &mut State, mut each: impl FnMut(Finding<'_>)) {
        let mut give = |tracked: Tracked<'_, '_>| {
            if let Tracked::Finding(finding) = tracked {
                let tracker = finding.tracker().unwrap_or_default();
                each(Finding { tracker, json: finding.json(), outcome: finding.outcome() });
            }
        };
        state.set_clock(SystemTime::now());
        self.findings.derived.extend(&self.last.observations);
        self.last.observations.clear();
        self.observe_derived(state, &mut give);
    }

    /// Adds the observations that findings have made, and any that those lead to.
    #[inline]
    pub(super) fn observe_derived(
        &mut self,
        state: &mut State,
        each: &mut dyn FnMut(Tracked<'_, '_>),
    ) {
        while !self.findings.derived.is_empty() {
            for observation in std::mem::take(&mut self.findings.derived).iter() {
                self.observe(state, &observation, state.place(&observation), each);
            }
        }
    }

    /// Adds an observation to `state`, and tells whether it is for a tracker of this engine.
    #[inline]
    pub(super) fn observe(
        &mut self,
        state: &mut State,
        observation: &Observation<'_>,
        place: Place,
        each: &mut dyn FnMut(Tracked<'_, '_>),
    ) -> bool {
        let Self { compiled, resources, scratch, counts, findings, .. } = self;
        let Some(position) = compiled.trackers.position(observation.tracker()) else {
            return false;
        };
        let tracker = &compiled.trackers.list[position];
        let mut checker = WindowChecker {
            compiled,
            resources,
            scratch,
            counts,
            findings,
            position,
            observation,
            each,
        };
        let added = catch_panic(|| {
            state.add(&tracker.plan, observation, place, &mut checker);
            Ok(())
        });
        if let Err(reason) = added {
            checker.scratch.is_poisoned = true;
            checker.reject(reason);
        }
        true
    }
}

/// Runs the expressions of one tracker, on the windows that one observation changes.
struct WindowChecker<'a> {
    compiled: &'a Compiled,
    resources: &'a mut Reader,
    scratch: &'a mut Scratch,
    counts: &'a mut Counts,
    findings: &'a mut FindingBuffers,
    position: usize,
    observation: &'a Observation<'a>,
    each: &'a mut dyn FnMut(Tracked<'_, '_>),
}

impl WindowChecker<'_> {
    /// Runs one of the tracker's expressions on a window.
    #[inline(never)]
    fn ask<T>(
        &mut self,
        window: Window<'_>,
        question: impl for<'f> FnOnce(&'f Condition, Subject<'f>, &'f Frame<'f>) -> T,
    ) -> T {
        self.scratch.reset();
        let CompiledTracker { plan, condition, .. } = &self.compiled.trackers.list[self.position];
        let subject = Subject { tracker: &plan.name, window, observation: self.observation };
        let event = View::empty();
        let frame = Frame::new(&condition.layout, &event, self.resources, &self.scratch.arena);
        question(condition, subject, &frame)
    }

    #[inline]
    fn holds(&mut self, window: Window<'_>) -> Result<bool, Error> {
        let condition = &self.compiled.trackers.list[self.position].condition;
        match condition.holds_plainly(window, &self.scratch.arena) {
            Some(holds) => Ok(holds),
            None => self.ask(window, Condition::holds),
        }
    }

    #[cold]
    fn reject(&mut self, reason: Rejected) {
        let part = self.compiled.trackers.list[self.position].part;
        self.counts.parts[part.index()].fail(&reason.clone().into());
        (self.each)(Tracked::Rejected(self.compiled.parts.get(part), reason));
    }
}

impl Checker for WindowChecker<'_> {
    #[inline]
    fn check(&mut self, window: Window<'_>) -> Option<bool> {
        let holds = self.holds(window);
        let report = |error| {
            let part = self.compiled.trackers.list[self.position].part.index();
            self.counts.parts[part].fail(&error);
            (self.each)(Tracked::Failed(part, &error));
        };
        holds.map_err(report).ok()
    }

    fn would_hold(&mut self, window: Window<'_>) -> bool {
        self.holds(window) == Ok(true)
    }

    fn score(&mut self, window: Window<'_>) -> f64 {
        self.ask(window, Condition::score)
    }

    #[inline(never)]
    fn emit(&mut self, window: Window<'_>) {
        self.scratch.reset();
        self.resources.next_event();
        let FindingBuffers { draft, json, report, observations, derived } = self.findings;
        draft.clear();
        json.clear();
        report.clear();
        observations.clear();
        let compiled = self.compiled;
        let Scratch { scanner, arena, .. } = self.scratch;
        let pass = Pass { compiled, resources: self.resources, arena, trace: None };
        let CompiledTracker { plan, title, part, condition, sensor } =
            &compiled.trackers.list[self.position];

        let subject = Subject { tracker: &plan.name, window, observation: self.observation };
        let frame = pass.frame(&condition.layout, View::empty());
        report.check(*part, condition.draft(subject, frame, draft));
        let alert = condition.scoring(window).map(|scoring| TrackerAlert {
            part: *part,
            matched: scoring.evaluate(Some(title), *part, frame, report),
        });
        report.fired.extend(alert.is_none().then_some(*part));

        let draft = str::from_utf8(draft).expect("only text was written");
        let entity = report.check(*part, condition.entity(frame)).flatten();
        let identity = Identity::of_finding(draft, entity, window.time, arena);
        let facts = FindingFacts { alert, identity };
        let outputs =
            Outputs { json, report, observations, tracker_counts: &mut self.counts.trackers };
        match pass.finding(draft, *sensor, window.time, &facts, scanner, outputs) {
            Ok(evaluated) => {
                self.counts.trackers[self.position].findings += 1;
                self.counts.add(evaluated.outcome, report);
                derived.extend(observations);
                let tracker = Some(&*plan.name);
                let finding =
                    Evaluation { compiled, evaluated, tracker, json, report, observations };
                (self.each)(Tracked::Finding(&finding));
            }
            Err(reason) => self.reject(reason.into()),
        }
    }
}
