//! A compiled sensor, and one event's way through it.

use super::handle::Outcome;
use super::report::{PartId, Parts, Report};
use super::rules::Triage;
use super::tracker::{Observers, TrackerAlert, TrackerCount};
use super::verdict::{self, Verdict};
use super::writes::{Write, is_plain};
use crate::eval::{Frame, Layout, SlotId, Term};
use crate::event::{Conclusion, Rewriter, Style, Target};
use crate::track::Observations;
use crate::value::{Arena, OwnedValue, Value};

pub(super) struct CompiledStatement {
    pub value: Term,
    pub slot: SlotId,
    /// Where a later stage reads the field that it writes. A plain value goes there at once.
    pub echo: Option<SlotId>,
    pub part: PartId,
}

/// What runs after triage, and so can read the verdict.
pub(super) struct Afterwards {
    pub is_alert: SlotId,
    pub score: SlotId,
    /// The rest of the verdict as a map, if anything reads it.
    pub conclusions: Option<SlotId>,
    pub observers: Observers,
    pub probes: Vec<Term>,
}

/// Where an event comes from, as far as trackers care.
pub(super) enum Role<'a, 'h> {
    /// From outside. It feeds the sensor's trackers.
    Input(&'h mut Observations, &'h mut [TrackerCount]),
    /// From a tracker, which may have raised the alert. It feeds none.
    Finding(Option<TrackerAlert<'a>>),
}

pub(crate) struct Program {
    pub name: String,
    pub(super) layout: Layout,
    pub(super) steps: Vec<CompiledStatement>,
    pub(super) triage: Triage,
    pub(super) afterwards: Afterwards,
    pub(super) writes: Vec<Write>,
    pub(super) is_alert: Target,
    pub(super) style: Style,
}

impl Program {
    /// Runs the sensor on the frame's event, and appends the result to `out`.
    #[inline]
    pub(super) fn run<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        parts: &'a Parts,
        report: &mut Report,
        role: Role<'a, '_>,
        out: &mut Vec<u8>,
    ) -> Outcome {
        for step in &self.steps {
            report.check(step.part, step.value.assign(step.slot, frame));
            if let Some(echo) = step.echo
                && let Some(value) = frame.assigned(step.slot).filter(|value| is_plain(*value))
            {
                frame.set(echo, value);
            }
        }
        let tracker_alert = match &role {
            Role::Input(..) => None,
            Role::Finding(tracker_alert) => tracker_alert.as_ref(),
        };
        let verdict = self.triage.triage(frame, tracker_alert, report);
        self.afterwards.run(&verdict, frame, parts, report, role);
        self.write(&verdict, frame, parts, report, out);
        Outcome { is_alert: verdict.is_alert, score: verdict.score }
    }

    #[inline]
    fn write<'a>(
        &'a self,
        verdict: &Verdict<'a>,
        frame: &'a Frame<'a>,
        parts: &Parts,
        report: &mut Report,
        out: &mut Vec<u8>,
    ) {
        let mut event = Rewriter::new(frame.event, self.style, frame.arena, out);
        for write in &self.writes {
            report.check(write.part, write.run(frame, &mut event));
        }
        // Or an event could be rid of a part of its verdict by using up its memory.
        frame.arena.lift_limit();
        for (write, value) in &verdict.marks {
            report.check(write.part, write.apply(*value, &mut event));
        }
        let flagged = if verdict.is_alert {
            event.set(&self.is_alert, Value::Bool(true))
        } else {
            event.remove(&self.is_alert)
        };
        let scored = verdict.emit(
            self.style == Style::Nested,
            frame.arena,
            #[inline(always)]
            |root, key, value| event.set_verdict(root, key, value),
        );
        report.check(PartId::EVENT, flagged.and(scored));
        tag_failures(&mut event, report, parts);
        event.finish();
    }
}

/// Writes `sidereal.errors` if anything failed.
#[inline]
pub(super) fn tag_failures(event: &mut Rewriter<'_, '_>, report: &Report, parts: &Parts) {
    if report.failures.is_empty() {
        return;
    }
    // The event's own arena may be what ran out.
    let arena = Arena::default();
    let errors = verdict::errors(report, parts, &arena).unwrap_or(Value::Text("too many to list"));
    event
        .set_verdict(Conclusion::Sidereal, Some("errors"), errors)
        .expect("text can always be written");
}

impl Afterwards {
    #[inline]
    fn run<'a>(
        &'a self,
        verdict: &Verdict<'a>,
        frame: &'a Frame<'a>,
        parts: &'a Parts,
        report: &mut Report,
        role: Role<'a, '_>,
    ) {
        frame.set(self.is_alert, verdict.is_alert.into());
        frame.set(self.score, verdict.score.into());
        if let Some(slot) = self.conclusions {
            let map = verdict::errors(report, parts, frame.arena)
                .and_then(|errors| verdict.to_map(errors, frame.arena));
            if let Some(map) = report.check(PartId::EVENT, map) {
                frame.set(slot, map);
            }
        }
        if let Role::Input(observations, counts) = role {
            self.observers.observe(frame, report, observations, counts);
        }
        report
            .probed
            .extend(self.probes.iter().map(|probe| probe.eval(frame).map(OwnedValue::new)));
    }
}
