//! One event's pass through the engine: scan, route, evaluate, observe and write.

use std::sync::Arc;

use crate::compile::Compiled;
use crate::eval::{Frame, Layout, Trace};
use crate::event::{MAX_EVENT_BYTES, NotAnEvent, Rewriter, Scanner, Style, View};
use crate::resources::Reader;
use crate::runtime::{
    FindingFacts, Match, Outcome, PartId, Report, Route, raises_alert, tag_failures,
};
use crate::track::{Observations, TrackerCount};
use crate::value::{Arena, Error};

/// What a pass reads, which its result may borrow from.
#[derive(Clone, Copy)]
pub(super) struct Pass<'h> {
    pub compiled: &'h Compiled,
    pub resources: &'h Reader,
    pub arena: &'h Arena,
    pub trace: Option<&'h Trace>,
}

/// What a pass adds to.
pub(super) struct Outputs<'o> {
    pub json: &'o mut Vec<u8>,
    pub report: &'o mut Report,
    pub observations: &'o mut Observations,
    pub tracker_counts: &'o mut [TrackerCount],
}

#[derive(Clone, Copy)]
pub(super) struct Evaluated<'h> {
    pub sensor: Option<usize>,
    pub outcome: Outcome,
    pub matches: &'h [Match<'h>],
    pub frame: &'h Frame<'h>,
}

impl<'h> Pass<'h> {
    /// The line as text, with whatever is not UTF-8 replaced.
    #[inline]
    pub fn decode(self, line: &'h [u8], report: &mut Report) -> Result<&'h str, NotAnEvent> {
        match simdutf8::basic::from_utf8(line) {
            Ok(line) => Ok(line),
            Err(_) if line.len() > MAX_EVENT_BYTES => Err(NotAnEvent::TooLarge),
            Err(_) => {
                report.failures.push((PartId::EVENT, Error::new("invalid UTF-8 was replaced")));
                Ok(self.keep(String::from_utf8_lossy(line).into_owned()))
            }
        }
    }

    /// Runs the line that `scanner` has just scanned.
    #[inline]
    pub fn event(
        self,
        line: &'h str,
        route: Route,
        scanner: &'h mut Scanner,
        out: Outputs<'_>,
    ) -> Result<Evaluated<'h>, NotAnEvent> {
        let line = self.repair(line, scanner, out.report)?;
        let sensor = match route {
            Route::To(sensor) => Some(sensor),
            Route::Choose => self.choose(line, scanner, out.report),
        };
        let Some(position) = sensor else {
            return Ok(self.pass_through(scanner.view(line, &self.compiled.schema), out));
        };
        self.run_sensor(position, line, scanner, None, out, |frame, out| {
            let observers = &self.compiled.sensors[position].observers;
            observers.observe(frame, out.report, out.observations, out.tracker_counts);
        })
    }

    /// Runs a tracker's draft of a finding through the sensor at `position`.
    pub fn finding(
        self,
        draft: &'h str,
        position: usize,
        time: i64,
        facts: &FindingFacts<'h>,
        scanner: &'h mut Scanner,
        out: Outputs<'_>,
    ) -> Result<Evaluated<'h>, NotAnEvent> {
        scanner.scan(draft, &self.compiled.schema)?;
        let line = self.repair(draft, scanner, out.report)?;
        self.run_sensor(position, line, scanner, Some(facts), out, |frame, out| {
            let observers = &self.compiled.sensors[position].finding_observers;
            observers.observe(frame, time, out.report, out.observations, out.tracker_counts);
        })
    }

    #[inline]
    fn run_sensor(
        self,
        position: usize,
        mut line: &'h str,
        scanner: &'h mut Scanner,
        finding: Option<&FindingFacts<'h>>,
        mut out: Outputs<'_>,
        observe: impl FnOnce(&'h Frame<'h>, &mut Outputs<'_>),
    ) -> Result<Evaluated<'h>, NotAnEvent> {
        let Compiled { sensors, schema, parts, .. } = self.compiled;
        if scanner.view(line, schema).has_verdicts() {
            line = self.without_verdicts(line, scanner)?;
        }
        let program = &sensors[position].program;
        let frame = self.frame(&program.layout, scanner.view(line, schema));
        let verdict = program.evaluate(frame, finding, parts, out.report);
        observe(frame, &mut out);
        program.write(&verdict, frame, parts, out.report, out.json);
        Ok(Evaluated {
            sensor: Some(position),
            outcome: Outcome {
                is_alert: verdict.is_alert,
                score: verdict.score,
                is_unchecked: out.report.may_hide_detection(parts),
            },
            matches: verdict.matches.into_bump_slice(),
            frame,
        })
    }

    /// A frame that lasts as long as the arena's other values.
    #[inline]
    pub fn frame(self, layout: &'h Layout, event: View<'h>) -> &'h Frame<'h> {
        let bump = self.arena.bump();
        let frame = bump.alloc(Frame::new(layout, bump.alloc(event), self.resources, self.arena));
        frame.trace = self.trace;
        frame
    }

    /// Gives the scanned line, or scans a copy in which escapes that spell no character are replaced.
    #[inline]
    fn repair(
        self,
        line: &'h str,
        scanner: &mut Scanner,
        report: &mut Report,
    ) -> Result<&'h str, NotAnEvent> {
        let Some(repaired) = scanner.repaired(line) else { return Ok(line) };
        report.failures.push((PartId::EVENT, Error::new("a lone surrogate was replaced")));
        scanner.scan(&repaired, &self.compiled.schema)?;
        Ok(self.keep(repaired))
    }

    #[inline]
    fn choose(self, line: &str, scanner: &Scanner, report: &mut Report) -> Option<usize> {
        let event = scanner.view(line, &self.compiled.schema);
        self.compiled.router.choose(&event, self.resources, self.arena, self.trace, report)
    }

    /// Gives the line without the verdict that it came with, and scans that.
    #[cold]
    fn without_verdicts(self, line: &str, scanner: &mut Scanner) -> Result<&'h str, NotAnEvent> {
        let event = scanner.view(line, &self.compiled.schema);
        let mut out = Vec::with_capacity(line.len());
        let mut rewriter = Rewriter::new(&event, Style::Flat, self.arena, &mut out);
        rewriter.remove_verdicts();
        rewriter.finish();
        let cleaned = String::from_utf8(out).expect("only whole members were removed");
        scanner.scan(&cleaned, &self.compiled.schema)?;
        Ok(self.keep(cleaned))
    }

    fn pass_through(self, event: View<'h>, out: Outputs<'_>) -> Evaluated<'h> {
        let Compiled { router, parts, .. } = self.compiled;
        let frame = self.frame(&router.layout, event);
        let mut rewriter = Rewriter::new(frame.event, Style::FlatOverlapping, self.arena, out.json);
        tag_failures(&mut rewriter, out.report, parts);
        rewriter.finish();
        let flag = frame.event.get(router.is_alert, self.arena).unwrap_or_default();
        let outcome = Outcome {
            is_alert: raises_alert(flag, false),
            score: None,
            is_unchecked: out.report.may_hide_detection(parts),
        };
        Evaluated { sensor: None, outcome, matches: &[], frame }
    }

    /// Holds a changed copy of the line, which does not count against the event's memory.
    #[cold]
    fn keep(self, line: String) -> &'h str {
        self.arena.keep::<String>(Arc::new(line))
    }
}
