//! A compiled sensor, and one event's way through it.

use super::identity::{CompiledIdentity, Identity};
use super::report::{PartId, Parts, Report};
use super::shapes::CompiledShape;
use super::triage::{TrackerAlert, Triage};
use super::verdict::{self, Verdict};
use super::writes::{Write, is_plain};
use crate::eval::{Frame, Layout, SlotId, Term};
use crate::event::{Conclusion, Rewriter, Style, Target};
use crate::value::{Arena, Value};

pub(crate) struct CompiledStatement {
    pub value: Term,
    pub slot: SlotId,
    /// Where a later stage reads the field that it writes. A plain value goes there at once.
    pub echo: Option<SlotId>,
    pub part: PartId,
}

/// Statements that run together or not at all.
pub(crate) struct Section {
    /// Holds whether they run.
    pub guard: Option<SlotId>,
    pub steps: Vec<CompiledStatement>,
}

impl Section {
    #[inline]
    fn run<'a>(&'a self, frame: &'a Frame<'a>, report: &mut Report) {
        if let Some(guard) = self.guard {
            // If the guard has failed, their slots stay empty, and their readers fail too.
            let Some(holds) = frame.assigned(guard) else { return };
            if !holds.is_true() {
                return self.steps.iter().for_each(|step| frame.set(step.slot, Value::Null));
            }
        }
        for step in &self.steps {
            report.check(step.part, step.value.assign(step.slot, frame));
            if let Some(echo) = step.echo
                && let Some(value) = frame.assigned(step.slot).filter(|value| is_plain(*value))
            {
                frame.set(echo, value);
            }
        }
    }
}

/// Where trackers and probes read the verdict.
pub(crate) struct VerdictSlots {
    pub is_alert: SlotId,
    pub score: SlotId,
    /// All the rest as a map, if anything reads it.
    pub rest: Option<SlotId>,
}

/// What a tracker hands to the sensor that its finding goes through.
pub(crate) struct FindingFacts<'a> {
    pub alert: Option<TrackerAlert<'a>>,
    pub identity: Identity<'a>,
}

pub(crate) struct Program {
    pub name: String,
    pub layout: Layout,
    pub shapes: Vec<CompiledShape>,
    pub sections: Vec<Section>,
    pub triage: Triage,
    /// If the sensor has an `entity` line.
    pub identity: Option<CompiledIdentity>,
    pub verdict_slots: VerdictSlots,
    pub writes: Vec<Write>,
    pub is_alert: Target,
    pub style: Style,
}

impl Program {
    /// Runs the statements and rules on the frame's event, and leaves the verdict in the frame too.
    #[inline]
    pub fn evaluate<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        finding: Option<&FindingFacts<'a>>,
        parts: &'a Parts,
        report: &mut Report,
    ) -> Verdict<'a> {
        CompiledShape::apply_first(&self.shapes, frame, report);
        self.sections.iter().for_each(|section| section.run(frame, report));
        let tracker_alert = finding.and_then(|finding| finding.alert.as_ref());
        let mut verdict = self.triage.run(frame, tracker_alert, report);
        frame.set(self.verdict_slots.is_alert, verdict.is_alert.into());
        frame.set(self.verdict_slots.score, verdict.score.into());
        if verdict.is_alert {
            let own = || Some(self.identity.as_ref()?.evaluate(frame, report));
            let identity = finding.map(|finding| finding.identity).or_else(own);
            verdict.identity = identity.map(|identity| &*frame.arena.bump().alloc(identity));
        }
        if let Some(slot) = self.verdict_slots.rest {
            // Most events have nothing to put in it.
            let map = if verdict.is_empty() && report.failures.is_empty() {
                Ok(Value::Null)
            } else {
                verdict::errors(report, parts, frame.arena)
                    .and_then(|errors| verdict.to_map(errors, frame.arena))
            };
            if let Some(map) = report.check(PartId::EVENT, map) {
                frame.set(slot, map);
            }
        }
        verdict
    }

    /// Appends the event to `out`, with what the statements assigned and with the verdict.
    #[inline]
    pub fn write<'a>(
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
        frame.arena.set_unlimited(true);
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
        frame.arena.set_unlimited(false);
    }
}

/// Writes `sidereal.errors` if anything failed.
#[inline]
pub(crate) fn tag_failures(event: &mut Rewriter<'_, '_>, report: &Report, parts: &Parts) {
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
