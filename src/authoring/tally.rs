//! How often each rule fired and failed, and where it first did.

use serde::Serialize;

use super::runner::{Output, Runner};
use super::scored::scored_rules;
use crate::pipeline::formats::Origin;
use crate::sensor::{Counters, PartKind};

/// What one statement, rule or tracker did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// The events that it fired for; for a tracker, its findings.
    pub hits: u64,
    /// The first of them.
    pub example: Option<Example>,
    /// The times that it failed.
    pub errors: u64,
    /// The first failure's message, after its event's place if that is known.
    pub first_error: Option<String>,
}

/// An event that a rule fired for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its `file:line`.
    pub origin: String,
    /// The reason that the rule gave.
    pub reason: Option<String>,
}

/// An [`Activity`] for each of an engine's parts.
pub(super) struct Tally(Vec<Activity>);

impl Tally {
    pub fn new(runner: &Runner) -> Self {
        Self(vec![Activity::default(); runner.engine.parts().len()])
    }

    #[inline]
    pub fn see(&mut self, origin: Origin<'_>, output: &Output<'_>) {
        let report = &output.handle.report;
        let mut scored = None;
        for (id, part) in report.fired.iter().zip(output.handle.fired()) {
            let activity = &mut self.0[id.index()];
            activity.hits += 1;
            activity.example.get_or_insert_with(|| {
                let scored = scored.get_or_insert_with(|| scored_rules(output.json()));
                let own = scored.iter().find(|rule| rule.name.as_ref() == Some(&part.name));
                Example { origin: origin.to_string(), reason: own.and_then(|it| it.reason.clone()) }
            });
        }
        for (id, error) in &report.failures {
            let activity = &mut self.0[id.index()];
            activity.errors += 1;
            activity.first_error.get_or_insert_with(|| format!("{origin}: {error}"));
        }
    }

    /// In the order of the engine's parts.
    pub fn finish(mut self, runner: &mut Runner) -> (Vec<Activity>, Counters) {
        let counters = runner.handle.take_counters();
        // An `emit when` that fails gives no output to see.
        for (part, activity) in runner.engine.parts().iter().zip(&mut self.0) {
            if part.kind == PartKind::Tracker
                && let Some(count) = counters.parts.get(&(part.sensor.clone(), part.name.clone()))
            {
                activity.errors = count.errors;
                activity.first_error = activity.first_error.take().or(count.first_error.clone());
            }
        }
        (self.0, counters)
    }
}
