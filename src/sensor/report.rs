//! What fired and what failed, in one event and over many.

use std::collections::BTreeMap;

use super::tracker::TrackerCount;
use crate::diagnostic::Span;
use crate::value::{Error, OwnedValue, Result};

/// A piece of a sensor that can fire or fail on its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The sensor's name.
    pub sensor: String,
    /// What `sidereal.errors` calls it: the name of the field, the rule or the tracker.
    pub name: String,
    /// What it is.
    pub kind: PartKind,
    /// Where it is written.
    pub span: Option<Span>,
}

/// What a [`Part`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartKind {
    /// The event's own text, which may need repair.
    Event,
    /// A sensor's `when`.
    Choice,
    /// An assignment.
    Statement,
    /// A threat mark.
    Mark,
    /// An `alert` rule.
    Alert,
    /// A `triage` rule.
    Triage,
    /// A `suppress` block.
    Suppression,
    /// A `track` block.
    Tracker,
}

/// A position in an engine's [`Parts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PartId(u32);

impl PartId {
    pub const EVENT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The parts of all of an engine's sensors.
#[derive(Debug)]
pub(crate) struct Parts(pub Vec<Part>);

impl Default for Parts {
    fn default() -> Self {
        Self(vec![Part {
            sensor: String::new(),
            name: "event".into(),
            kind: PartKind::Event,
            span: None,
        }])
    }
}

impl Parts {
    pub fn add(&mut self, sensor: &str, name: &str, kind: PartKind, span: &Span) -> PartId {
        self.0.push(Part {
            sensor: sensor.into(),
            name: name.into(),
            kind,
            span: Some(span.clone()),
        });
        PartId(self.0.len() as u32 - 1)
    }

    pub fn get(&self, id: PartId) -> &Part {
        &self.0[id.index()]
    }
}

/// What happened in one event.
#[derive(Debug, Default)]
pub(crate) struct Report {
    /// The marks and rules that matched, and the suppressions that cancelled one.
    pub fired: Vec<PartId>,
    pub failures: Vec<(PartId, Error)>,
    /// The values of the sensor's probes.
    pub probed: Vec<Result<OwnedValue>>,
}

impl Report {
    #[inline]
    pub fn clear(&mut self) {
        self.fired.clear();
        self.failures.clear();
        self.probed.clear();
    }

    /// Gives the value of `result`, or records that `part` failed.
    #[inline(always)]
    pub fn check<T>(&mut self, part: PartId, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fail(part, error)).ok()
    }

    #[cold]
    fn fail(&mut self, part: PartId, error: Error) {
        self.failures.push((part, error));
    }
}

/// How often one [`Part`] fired and failed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// The events in which it matched.
    pub hits: u64,
    /// The times that it failed.
    pub errors: u64,
    /// The message of its first failure.
    pub first_error: Option<String>,
}

/// What a [`Handle`](super::Handle) has seen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Events, not counting findings, or lines that were none.
    pub events: u64,
    /// Events and findings that came out as alerts.
    pub alerts: u64,
    /// Events that no sensor took.
    pub unmatched: u64,
    /// By sensor and name, the parts that fired or failed.
    pub parts: BTreeMap<(String, String), Count>,
    /// By name, the trackers that have anything to count.
    pub trackers: BTreeMap<String, TrackerCount>,
}

impl Count {
    pub(super) fn fail(&mut self, error: &Error) {
        self.errors += 1;
        self.first_error.get_or_insert_with(|| error.to_string());
    }

    pub(super) fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.errors += other.errors;
        self.first_error = self.first_error.take().or(other.first_error);
    }
}

impl Counters {
    /// Adds those of another handle.
    pub fn add(&mut self, other: Self) {
        self.events += other.events;
        self.alerts += other.alerts;
        self.unmatched += other.unmatched;
        for (part, count) in other.parts {
            self.parts.entry(part).or_default().add(count);
        }
        for (tracker, count) in other.trackers {
            self.trackers.entry(tracker).or_default().add(count);
        }
    }
}
