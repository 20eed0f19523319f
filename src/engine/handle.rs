//! One thread's way to run events.

use std::fmt;
use std::sync::Arc;

use super::counters::{Counters, Counts};
use super::evaluation::{Evaluation, Input, Rejected, catch_panic};
use super::pass::{Outputs, Pass};
use super::tracking::FindingBuffers;
use crate::compile::Compiled;
use crate::eval::Trace;
use crate::event::{Scan, Scanner};
use crate::resources::Reader;
use crate::runtime::{Outcome, Part, Report, Route};
use crate::track::Observations;
use crate::value::{Arena, Error};

/// Runs events through an [`Engine`](super::Engine), keeping its buffers between them. Make one
/// for each thread.
pub struct Handle {
    pub(super) compiled: Arc<Compiled>,
    pub(super) resources: Reader,
    pub(crate) route: Route,
    pub(super) scratch: Scratch,
    pub(super) last: LastEvent,
    pub(super) counts: Counts,
    pub(super) findings: FindingBuffers,
    /// For output that goes back into an [`Event`](crate::Event).
    pub(super) buffer: Vec<u8>,
}

/// The memory that one event is worked on in.
#[derive(Default)]
pub(super) struct Scratch {
    pub scanner: Scanner,
    pub arena: Arena,
    pub trace: Trace,
    /// A panic may have left the rest half changed.
    pub is_poisoned: bool,
}

impl Scratch {
    #[inline]
    pub fn reset(&mut self) {
        if self.is_poisoned {
            *self = Self::default();
        }
        self.arena.reset();
        self.trace.clear();
    }
}

/// Empty if the last record was rejected.
#[derive(Default)]
pub(super) struct LastEvent {
    sensor: Option<usize>,
    report: Report,
    pub observations: Observations,
}

impl LastEvent {
    #[inline]
    fn clear(&mut self) {
        self.sensor = None;
        self.report.clear();
        self.observations.clear();
    }
}

impl Handle {
    pub(super) fn new(compiled: Arc<Compiled>, resources: Reader) -> Self {
        Self {
            route: compiled.route,
            counts: Counts::new(&compiled),
            compiled,
            resources,
            scratch: Scratch::default(),
            last: LastEvent::default(),
            findings: FindingBuffers::default(),
            buffer: Vec::new(),
        }
    }

    /// Enriches, marks and scores one event, and appends the result to `out`, with no line break.
    /// A rule that fails is named in the result. If the record is rejected, nothing is appended.
    pub fn run<'h>(
        &'h mut self,
        input: Input<'h>,
        out: &'h mut Vec<u8>,
    ) -> Result<Evaluation<'h>, Rejected> {
        self.run_scanned(input, None, out)
    }

    /// Like [`run`](Self::run). A `scan` is that of the input, and is used up.
    #[inline]
    pub(super) fn run_scanned<'h>(
        &'h mut self,
        input: Input<'h>,
        scan: Option<&mut Scan>,
        out: &'h mut Vec<u8>,
    ) -> Result<Evaluation<'h>, Rejected> {
        self.scratch.reset();
        self.last.clear();
        self.resources.next_event();
        let Self { compiled, resources, route, scratch, last, counts, .. } = self;
        let Scratch { scanner, arena, trace, is_poisoned } = scratch;
        let pass = Pass { compiled, resources, arena, trace: Some(trace) };
        let start = out.len();
        let outputs = Outputs {
            json: out,
            report: &mut last.report,
            observations: &mut last.observations,
            tracker_counts: &mut counts.trackers,
        };
        let line = match input {
            Input::Text(text) => Ok(text),
            Input::Bytes(bytes) => pass.decode(bytes, outputs.report),
            Input::Unreadable(reason) => return Err(Rejected::Unreadable(reason.to_owned())),
        };
        let evaluated = catch_panic(|| {
            let line = line?;
            match scan {
                Some(scan) => scanner.swap(scan),
                None => scanner.scan(line, &compiled.schema)?,
            }
            pass.event(line, *route, scanner, outputs)
        });
        let evaluated = match evaluated {
            Ok(evaluated) => evaluated,
            Err(reason) => {
                *is_poisoned = matches!(reason, Rejected::Panicked(_));
                out.truncate(start);
                last.clear();
                return Err(reason);
            }
        };
        last.sensor = evaluated.sensor;
        counts.totals.events += 1;
        counts.totals.unmatched += u64::from(evaluated.sensor.is_none());
        counts.add(evaluated.outcome, &last.report);
        Ok(Evaluation {
            compiled,
            evaluated,
            tracker: None,
            json: &out[start..],
            report: &last.report,
            observations: &last.observations,
        })
    }

    /// Like [`run`](Self::run), with a result that borrows nothing.
    #[inline]
    pub fn process(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<Outcome, Rejected> {
        self.run(line.into(), out).map(|evaluation| evaluation.outcome())
    }

    /// The name of the sensor that took the last event.
    pub fn sensor(&self) -> Option<&str> {
        self.compiled.sensor_name(self.last.sensor?)
    }

    /// What failed in the last event.
    pub fn failures(&self) -> impl Iterator<Item = (&Part, &Error)> {
        let failures = self.last.report.failures.iter();
        failures.map(|(part, error)| (self.compiled.parts.get(*part), error))
    }

    /// Gives the counts since they were last taken. It takes time for each rule, so do not call it
    /// for each event.
    pub(crate) fn take_counters(&mut self) -> Counters {
        self.resources.release_caches();
        self.counts.take(&self.compiled)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("counters", &self.counts.totals).finish_non_exhaustive()
    }
}
