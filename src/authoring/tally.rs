//! How often each rule fired and failed, and where it first did.

use serde::Serialize;

use super::runner::{Output, Runner};
use super::scored::scored_rules;
use super::steps::as_optional_json;
use crate::pipeline::formats::Origin;
use crate::sensor::{Counters, PartKind};
use crate::value::OwnedValue;

const MAX_EXAMPLES: usize = 3;

/// What one statement, rule or tracker did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// The events that it fired for; for a tracker, its findings.
    pub hits: u64,
    /// The first few of them.
    pub examples: Vec<Example>,
    /// The times that it failed.
    pub errors: u64,
    /// Where it first failed, and why: `at file:line: message`.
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
    /// For a tracker, the finding.
    #[serde(serialize_with = "as_optional_json", skip_serializing_if = "Option::is_none")]
    pub finding: Option<OwnedValue>,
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
            if activity.examples.len() < MAX_EXAMPLES {
                let scored = scored.get_or_insert_with(|| scored_rules(output.json()));
                let own = scored.iter().find(|rule| rule.name.as_ref() == Some(&part.name));
                let finding = (part.kind == PartKind::Tracker).then(|| output.json());
                activity.examples.push(Example {
                    origin: origin.to_string(),
                    reason: own.and_then(|rule| rule.reason.clone()),
                    finding: finding.and_then(|json| OwnedValue::from_json(json).ok()),
                });
            }
        }
        for (id, error) in &report.failures {
            let activity = &mut self.0[id.index()];
            activity.errors += 1;
            activity.first_error.get_or_insert_with(|| format!("at {origin}: {error}"));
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
                let unplaced =
                    count.first_error.as_ref().map(|error| format!("in `emit when`: {error}"));
                activity.first_error = activity.first_error.take().or(unplaced);
            }
        }
        (self.0, counters)
    }
}
