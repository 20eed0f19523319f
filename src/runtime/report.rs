//! What fired and what failed in one event.

use crate::diagnostic::Span;
use crate::value::{Error, Result};

/// A piece of a sensor that can fire or fail on its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The sensor's name.
    pub sensor: String,
    /// What `sidereal.errors` calls it: the name of the field, the rule or the tracker.
    pub name: String,
    /// The `id` of a rule or a tracker.
    pub id: Option<String>,
    /// What it is.
    pub kind: PartKind,
    /// Where it is written.
    pub span: Option<Span>,
}

impl Part {
    /// Its name, and its id if it has one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.id).map(String::as_str)
    }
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
            id: None,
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
            id: None,
            kind,
            span: Some(span.clone()),
        });
        PartId(self.0.len() as u32 - 1)
    }

    pub fn set_id(&mut self, part: PartId, id: Option<&str>) {
        self.0[part.index()].id = id.map(str::to_owned);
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
}

impl Report {
    #[inline]
    pub fn clear(&mut self) {
        self.fired.clear();
        self.failures.clear();
    }

    /// Whether a failure may have hidden a detection. A field that is only left out for want of a
    /// database has not: a rule that read it would have failed too. Nor has a tracker that lacks
    /// one, which would not have made this event an alert.
    #[inline]
    pub fn may_hide_detection(&self, parts: &Parts) -> bool {
        self.failures.iter().any(|(part, error)| {
            let part = parts.get(*part);
            let judges_event = !matches!(part.kind, PartKind::Statement | PartKind::Tracker);
            !error.is_of_database() || judges_event || part.name == "is_alert"
        })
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
