//! Adding observations to a state, and the findings that come of it.

use super::evaluation::catch_panic;
use super::handle::Scratch;
use super::pass::{Outputs, Pass};
use super::{Engine, Evaluation, Handle, Rejected};
use crate::event::{NotAnEvent, View};
use crate::runtime::{Outcome, Part, Report, TrackerAlert};
use crate::track::{
    self, Added, FormatError, Observation, Observations, Plans, State, Subject, Window,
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
    /// The tracker has met a bug, so a finding may be lost.
    Rejected(&'a Part, Rejected),
}

#[derive(Default)]
pub(super) struct FindingBuffers {
    /// A finding before its sensor has seen it, and after.
    draft: Vec<u8>,
    json: Vec<u8>,
    report: Report,
    observations: Observations,
}

impl Engine {
    /// The name of the tracker that an [`Observation::key`] belongs to. There is none if the key
    /// comes from rules in which that tracker's key, window or aggregates are different.
    #[cfg(feature = "kafka")]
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
    pub fn track(&mut self, state: &mut State, mut each: impl FnMut(Finding<'_>)) {
        let mut observations = std::mem::take(&mut self.last.observations);
        for observation in observations.iter() {
            self.observe(state, &observation, &mut |tracked| {
                if let Tracked::Finding(finding) = tracked {
                    let tracker = finding.tracker().unwrap_or_default();
                    each(Finding { tracker, json: finding.json(), outcome: finding.outcome() });
                }
            });
        }
        observations.clear();
        self.last.observations = observations;
    }

    /// Adds an observation to its key's window in `state`, unless it is for no tracker of this
    /// engine.
    pub(crate) fn observe(
        &mut self,
        state: &mut State,
        observation: &Observation<'_>,
        each: &mut dyn FnMut(Tracked<'_, '_>),
    ) {
        let plans = &self.compiled.trackers.plans;
        let Some(tracker) = track::position(plans, observation.key()) else { return };
        state.adopt(plans);
        let evicted = state.add(tracker, observation, |added, window| {
            let checked = catch_panic(|| match added {
                Added::Late => Ok(self.counts.trackers[tracker].late += 1),
                Added::Counted => self.check(tracker, window, observation, each),
            });
            if let Err(reason) = checked {
                self.scratch.is_poisoned = true;
                let part = self.compiled.trackers.list[tracker].part;
                self.counts.parts[part.index()].fail(&reason.clone().into());
                each(Tracked::Rejected(self.compiled.parts.get(part), reason));
            }
        });
        self.counts.trackers[tracker].evicted += evicted;
    }

    /// A condition that fails is counted, and is as if it had not been checked.
    fn check(
        &mut self,
        position: usize,
        window: &mut Window,
        observation: &Observation<'_>,
        each: &mut dyn FnMut(Tracked<'_, '_>),
    ) -> Result<(), NotAnEvent> {
        self.scratch.reset();
        let Self { compiled, resources, scratch, counts, findings, .. } = self;
        let Scratch { scanner, arena, .. } = scratch;
        let pass = Pass { compiled, resources, arena, trace: None };
        let tracker = &compiled.trackers.list[position];
        let plan = &compiled.trackers.plans[position];
        let frame = pass.frame(&tracker.check.layout, View::empty());
        match tracker.check.holds(Subject { plan, window, observation }, frame) {
            Ok(holds) if window.emits(holds) => {}
            Ok(_) => return Ok(()),
            Err(error) => {
                counts.parts[tracker.part.index()].fail(&error);
                each(Tracked::Failed(tracker.part.index(), &error));
                return Ok(());
            }
        }

        let FindingBuffers { draft, json, report, observations } = findings;
        draft.clear();
        json.clear();
        report.clear();
        let part = tracker.part;
        let pass = Pass { compiled, resources, arena, trace: None };
        let frame = pass.frame(&tracker.check.layout, View::empty());
        report
            .check(part, tracker.check.draft(Subject { plan, window, observation }, frame, draft));
        let alert = tracker.check.scoring.as_ref().map(|scoring| TrackerAlert {
            part,
            matched: scoring.evaluate(Some(&plan.name), part, frame, report),
        });
        report.fired.extend(alert.is_none().then_some(part));
        let draft = str::from_utf8(draft).expect("only text was written");
        let outputs = Outputs { json, report, observations, tracker_counts: &mut counts.trackers };
        let evaluated = pass.finding(draft, tracker.sensor, alert.as_ref(), scanner, outputs)?;
        counts.trackers[position].findings += 1;
        counts.add(evaluated.outcome, report);
        let tracker = Some(&*plan.name);
        each(Tracked::Finding(&Evaluation {
            compiled,
            evaluated,
            tracker,
            json,
            report,
            observations,
        }));
        Ok(())
    }
}
