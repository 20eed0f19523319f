//! One thread's way to run events.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::engine::Compiled;
use super::model::Format;
use super::program::{Role, tag_failures};
use super::report::{Count, Counters, Part, PartId, Report};
use super::rules::raises_alert;
use super::tracker::{Desk, TrackerCount};
use crate::eval::{Frame, Trace};
use crate::event::{MAX_EVENT_BYTES, NotAnEvent, Rewriter, Scanner, Style};
use crate::resources::Reader;
use crate::track::Observations;
use crate::value::{Arena, Error};

/// What became of an event.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it came out as an alert.
    pub is_alert: bool,
    /// Its triage score, if any rule matched.
    pub score: Option<f64>,
}

/// How an event finds its sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// By its `source.type`, else by the sensors' conditions.
    Choose,
    /// To the sensor at this position.
    To(usize),
}

/// Runs events through an [`Engine`](super::Engine), keeping its buffers between them. Make one
/// for each thread.
pub struct Handle {
    pub(super) compiled: Arc<Compiled>,
    pub(super) resources: Reader,
    pub(super) scanner: Scanner,
    pub(super) arena: Arena,
    /// Of the last event.
    pub(crate) report: Report,
    pub(super) sensor: Option<usize>,
    pub(super) observations: Observations,
    /// Filled only by sensors that were compiled with tracing.
    pub(crate) trace: Trace,
    counters: Counters,
    /// By part. They get their names only when they are taken.
    pub(crate) counts: Vec<Count>,
    pub(super) tracker_counts: Vec<TrackerCount>,
    /// Made for the first finding.
    pub(super) desk: Option<Box<Desk>>,
    /// For output that goes back into an [`Event`](crate::Event).
    pub(super) buffer: Vec<u8>,
}

impl Handle {
    pub(super) fn new(compiled: Arc<Compiled>, resources: Reader) -> Self {
        Self {
            counts: vec![Count::default(); compiled.parts.0.len()],
            tracker_counts: compiled.trackers.names().map(|_| TrackerCount::default()).collect(),
            desk: None,
            compiled,
            resources,
            scanner: Scanner::default(),
            arena: Arena::default(),
            report: Report::default(),
            sensor: None,
            observations: Observations::default(),
            trace: Trace::default(),
            counters: Counters::default(),
            buffer: Vec::new(),
        }
    }

    /// Enriches, marks and scores the JSON object in `line`, and appends the result to `out`, with
    /// no line break. A rule that fails is named in the result. If `line` is no event, nothing is
    /// appended.
    #[inline]
    pub fn process(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<Outcome, NotAnEvent> {
        self.process_by(self.route(), line, out)
    }

    pub(crate) fn process_by(
        &mut self,
        route: Route,
        line: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<Outcome, NotAnEvent> {
        match simdutf8::basic::from_utf8(line) {
            Ok(line) => self.process_text(route, line, out),
            Err(_) if line.len() > MAX_EVENT_BYTES => Err(NotAnEvent::TooLarge),
            Err(_) => {
                let repair = Error::new("invalid UTF-8 was replaced");
                self.run(route, &String::from_utf8_lossy(line), Some(repair), out)
            }
        }
    }

    #[inline]
    pub(crate) fn process_text(
        &mut self,
        route: Route,
        line: &str,
        out: &mut Vec<u8>,
    ) -> Result<Outcome, NotAnEvent> {
        self.run(route, line, None, out)
    }

    pub(crate) fn route(&self) -> Route {
        self.compiled.route
    }

    fn run(
        &mut self,
        route: Route,
        line: &str,
        repair: Option<Error>,
        out: &mut Vec<u8>,
    ) -> Result<Outcome, NotAnEvent> {
        self.report.clear();
        self.report.failures.extend(repair.map(|repair| (PartId::EVENT, repair)));
        self.observations.clear();
        self.arena.reset();
        self.resources.next_event();
        let mut line = self.scan(line)?;
        self.sensor = match route {
            Route::To(sensor) => Some(sensor),
            Route::Choose => self.choose(&line),
        };
        let outcome = match self.sensor {
            None => self.pass_through(&line, out),
            Some(sensor) => {
                if self.scanner.view(&line, &self.compiled.schema).has_verdicts() {
                    line = self.without_verdicts(&line)?.into();
                }
                let event = self.scanner.view(&line, &self.compiled.schema);
                let program = &self.compiled.programs[sensor];
                let mut frame = Frame::new(&program.layout, &event, &self.resources, &self.arena);
                frame.trace = Some(&self.trace);
                program.run(
                    &frame,
                    &self.compiled.parts,
                    &mut self.report,
                    Role::Input(&mut self.observations, &mut self.tracker_counts),
                    out,
                )
            }
        };
        self.counters.events += 1;
        self.counters.unmatched += u64::from(self.sensor.is_none());
        self.count(outcome);
        Ok(outcome)
    }

    /// Scans the line, or a copy in which escapes that spell no character have been replaced.
    #[inline]
    pub(super) fn scan<'l>(&mut self, line: &'l str) -> Result<Cow<'l, str>, NotAnEvent> {
        let mut text = Cow::Borrowed(line);
        self.scanner.scan(&text, &self.compiled.schema)?;
        if let Some(repaired) = self.scanner.repaired(&text) {
            self.report.failures.push((PartId::EVENT, Error::new("a lone surrogate was replaced")));
            text = repaired.into();
            self.scanner.scan(&text, &self.compiled.schema)?;
        }
        Ok(text)
    }

    #[inline]
    fn choose(&mut self, line: &str) -> Option<usize> {
        let event = self.scanner.view(line, &self.compiled.schema);
        let router = &self.compiled.router;
        if let Some(sensor) = router.by_source_type(&event, &self.arena) {
            return Some(sensor);
        }
        let mut frame = Frame::new(&router.layout, &event, &self.resources, &self.arena);
        frame.trace = Some(&self.trace);
        router.by_condition(&frame, &mut self.report)
    }

    /// Gives the line without the conclusions that it came with, and scans that.
    #[cold]
    pub(super) fn without_verdicts(&mut self, line: &str) -> Result<String, NotAnEvent> {
        let event = self.scanner.view(line, &self.compiled.schema);
        let mut out = Vec::with_capacity(line.len());
        let mut rewriter = Rewriter::new(&event, Style::Flat, &self.arena, &mut out);
        rewriter.remove_verdicts();
        rewriter.finish();
        let cleaned = String::from_utf8(out).expect("only whole members were removed");
        self.scanner.scan(&cleaned, &self.compiled.schema)?;
        Ok(cleaned)
    }

    fn pass_through(&self, line: &str, out: &mut Vec<u8>) -> Outcome {
        let event = self.scanner.view(line, &self.compiled.schema);
        let mut rewriter = Rewriter::new(&event, Style::FlatOverlapping, &self.arena, out);
        tag_failures(&mut rewriter, &self.report, &self.compiled.parts);
        rewriter.finish();
        let flag = event.get(self.compiled.router.is_alert, &self.arena).unwrap_or_default();
        Outcome { is_alert: raises_alert(flag, Format::Stellar), score: None }
    }

    #[inline]
    pub(super) fn count(&mut self, outcome: Outcome) {
        self.counters.alerts += u64::from(outcome.is_alert);
        for part in &self.report.fired {
            self.counts[part.index()].hits += 1;
        }
        for (part, error) in &self.report.failures {
            self.counts[part.index()].fail(error);
        }
    }

    /// The name of the sensor that took the last event.
    pub fn sensor(&self) -> Option<&str> {
        self.sensor.map(|sensor| &*self.compiled.programs[sensor].name)
    }

    /// The marks and rules that matched the last event, and the suppressions that cancelled any.
    pub fn fired(&self) -> impl Iterator<Item = &Part> {
        self.report.fired.iter().map(|part| self.compiled.parts.get(*part))
    }

    /// What failed in the last event.
    pub fn failures(&self) -> impl Iterator<Item = (&Part, &Error)> {
        self.report.failures.iter().map(|(part, error)| (self.compiled.parts.get(*part), error))
    }

    /// Gives the counts since they were last taken. It takes time for each rule, so do not call it
    /// for each event.
    pub(crate) fn take_counters(&mut self) -> Counters {
        self.resources.release_caches();
        let mut counters = std::mem::take(&mut self.counters);
        for (part, count) in self.compiled.parts.0.iter().zip(&mut self.counts) {
            if count.hits + count.errors > 0 {
                let named = counters.parts.entry((part.sensor.clone(), part.name.clone()));
                named.or_default().add(std::mem::take(count));
            }
        }
        for (name, count) in self.compiled.trackers.names().zip(&mut self.tracker_counts) {
            if *count != TrackerCount::default() {
                counters.trackers.insert(name.to_owned(), std::mem::take(count));
            }
        }
        counters
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("counters", &self.counters).finish_non_exhaustive()
    }
}
