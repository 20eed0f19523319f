//! What goes into a handle, and what comes out.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use super::pass::Evaluated;
use crate::compile::Compiled;
use crate::eval::TraceStep;
use crate::event::NotAnEvent;
use crate::formats::Record;
use crate::runtime::{Match, Outcome, Part, Report};
use crate::track::Observations;
use crate::value::{Error, Result, Value};

/// One record, which should hold a JSON object.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// Its text.
    Text(&'a str),
    /// Its bytes. Those that are not UTF-8 are replaced.
    Bytes(&'a [u8]),
    /// Why it could not be turned into JSON.
    Unreadable(&'a str),
}

impl<'a> From<&'a str> for Input<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Input<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl<'a> From<Record<'a>> for Input<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        match (record.text, record.event) {
            (Some(text), _) => Self::Text(text),
            (None, Ok(bytes)) => Self::Bytes(bytes),
            (None, Err(rejection)) => Self::Unreadable(rejection.message),
        }
    }
}

/// Why a record has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejected {
    /// It is no JSON object, or is beyond a limit.
    #[error(transparent)]
    NotAnEvent(#[from] NotAnEvent),
    /// It does not fit the format of its log.
    #[error("{0}")]
    Unreadable(String),
    /// It met a bug in Sidereal or in a host's function, which panicked with this message.
    #[error("internal error: {0}")]
    Panicked(String),
}

impl From<Rejected> for Error {
    fn from(reason: Rejected) -> Self {
        Self::new(reason)
    }
}

/// Runs `work`, and turns a panic into a rejection. The caller renews what `work` may have left
/// half changed.
#[inline]
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T, NotAnEvent>) -> Result<T, Rejected> {
    let result = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
        Rejected::Panicked(message.unwrap_or("a panic with no message").to_owned())
    });
    Ok(result??)
}

/// All that became of one event or finding. It borrows from its [`Handle`](super::Handle).
pub struct Evaluation<'h> {
    pub(super) compiled: &'h Compiled,
    pub(super) evaluated: Evaluated<'h>,
    pub(super) tracker: Option<&'h str>,
    pub(super) json: &'h [u8],
    pub(crate) report: &'h Report,
    pub(crate) observations: &'h Observations,
}

impl<'h> Evaluation<'h> {
    /// Whether it is an alert, and its score.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        self.evaluated.outcome
    }

    /// The event as it came out: one line of JSON, with no line break.
    pub fn json(&self) -> &'h str {
        simdutf8::basic::from_utf8(self.json).expect("the engine writes only text")
    }

    /// The name of the sensor that took it.
    pub fn sensor(&self) -> Option<&'h str> {
        self.compiled.sensor_name(self.evaluated.sensor?)
    }

    /// For a finding, the name of its tracker.
    pub fn tracker(&self) -> Option<&'h str> {
        self.tracker
    }

    /// The rules that its score is made of.
    pub fn matches(&self) -> &'h [Match<'h>] {
        self.evaluated.matches
    }

    /// The marks and rules that matched, and the suppressions that cancelled any.
    pub fn fired(&self) -> impl Iterator<Item = &'h Part> + use<'h> {
        let parts = &self.compiled.parts;
        self.report.fired.iter().map(|part| parts.get(*part))
    }

    /// The statements, rules and trackers that failed.
    pub fn failures(&self) -> impl Iterator<Item = (&'h Part, &'h Error)> + use<'h> {
        let parts = &self.compiled.parts;
        self.report.failures.iter().map(|(part, error)| (parts.get(*part), error))
    }

    /// The value of the probe at `position` in its sensor's model.
    pub(crate) fn probe(&self, position: usize) -> Result<Value<'h>> {
        let sensor = self.evaluated.sensor.expect("only a sensor has probes");
        self.compiled.sensors[sensor].probes[position].eval(self.evaluated.frame)
    }

    /// Takes the steps so far, which only sensors that were compiled with tracing record.
    pub(crate) fn take_trace(&self) -> Vec<TraceStep> {
        self.evaluated.frame.trace.map(|trace| trace.take()).unwrap_or_default()
    }
}

impl fmt::Debug for Evaluation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluation").field("json", &self.json()).finish_non_exhaustive()
    }
}
