//! How often each rule and tracker fired and failed, over many events.

use std::collections::BTreeMap;

use crate::compile::Compiled;
use crate::runtime::{Outcome, Report};
use crate::track::TrackerCount;
use crate::value::Error;

/// How often one [`Part`](crate::Part) fired and failed.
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
    pub(crate) fn fail(&mut self, error: &Error) {
        self.errors += 1;
        self.first_error.get_or_insert_with(|| error.to_string());
    }

    pub(crate) fn add(&mut self, other: Self) {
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

/// A handle's counts by position. They get their names only when they are taken.
pub(super) struct Counts {
    pub totals: Counters,
    pub parts: Vec<Count>,
    pub trackers: Vec<TrackerCount>,
}

impl Counts {
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            totals: Counters::default(),
            parts: vec![Count::default(); compiled.parts.0.len()],
            trackers: compiled.trackers.names().map(|_| TrackerCount::default()).collect(),
        }
    }

    /// Counts what happened in an event or a finding.
    #[inline]
    pub fn add(&mut self, outcome: Outcome, report: &Report) {
        self.totals.alerts += u64::from(outcome.is_alert);
        for part in &report.fired {
            self.parts[part.index()].hits += 1;
        }
        for (part, error) in &report.failures {
            self.parts[part.index()].fail(error);
        }
    }

    pub fn take(&mut self, compiled: &Compiled) -> Counters {
        let mut counters = std::mem::take(&mut self.totals);
        for (part, count) in compiled.parts.0.iter().zip(&mut self.parts) {
            if count.hits + count.errors > 0 {
                let named = counters.parts.entry((part.sensor.clone(), part.name.clone()));
                named.or_default().add(std::mem::take(count));
            }
        }
        for (name, count) in compiled.trackers.names().zip(&mut self.trackers) {
            if *count != TrackerCount::default() {
                counters.trackers.insert(name.to_owned(), std::mem::take(count));
            }
        }
        counters
    }
}
