//! How often each rule fired and failed, and where it first did.

use serde::Serialize;

use super::steps::as_optional_json;
use crate::engine::{Engine, Evaluation, Tracked};
use crate::formats::Origin;
use crate::pipeline::Ticket;
use crate::runtime::PartKind;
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
    #[serde(skip)]
    first_error_batch: Ticket,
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
    #[serde(skip)]
    batch: Ticket,
}

/// An [`Activity`] for each of an engine's parts.
pub(super) struct Tally {
    activities: Vec<Activity>,
    /// The batch that it is being shown, by which several tallies agree on what came first.
    pub batch: Ticket,
}

impl Tally {
    pub fn new(engine: &Engine) -> Self {
        Self { activities: vec![Activity::default(); engine.parts().len()], batch: 0 }
    }

    pub fn see_tracked(&mut self, origin: Origin<'_>, tracked: &Tracked<'_, '_>) {
        match tracked {
            Tracked::Finding(finding) => self.see(origin, finding),
            Tracked::Failed(part, error) => {
                self.activities[*part].fail(self.batch, format_args!("in `emit when`: {error}"))
            }
            Tracked::Rejected(..) => {}
        }
    }

    #[inline]
    pub fn see(&mut self, origin: Origin<'_>, output: &Evaluation<'_>) {
        for (id, part) in output.report.fired.iter().zip(output.fired()) {
            let activity = &mut self.activities[id.index()];
            activity.hits += 1;
            if activity.examples.len() < MAX_EXAMPLES {
                let own = output.matches().iter().find(|rule| rule.name == Some(&part.name));
                let finding = (part.kind == PartKind::Tracker).then(|| output.json());
                activity.examples.push(Example {
                    origin: origin.to_string(),
                    reason: own.and_then(|rule| rule.reason).map(str::to_owned),
                    finding: finding.and_then(|json| OwnedValue::from_json(json).ok()),
                    batch: self.batch,
                });
            }
        }
        for (id, error) in &output.report.failures {
            self.activities[id.index()].fail(self.batch, format_args!("at {origin}: {error}"));
        }
    }

    /// Adds a tally of other batches.
    pub fn add(&mut self, other: Self) {
        self.activities.iter_mut().zip(other.activities).for_each(|(own, other)| own.add(other));
    }

    /// In the order of the engine's parts.
    pub fn finish(self) -> Vec<Activity> {
        self.activities
    }
}

impl Activity {
    fn fail(&mut self, batch: Ticket, error: std::fmt::Arguments<'_>) {
        if self.errors == 0 {
            self.first_error = Some(error.to_string());
            self.first_error_batch = batch;
        }
        self.errors += 1;
    }

    fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.examples.extend(other.examples);
        self.examples.sort_by_key(|example| example.batch);
        self.examples.truncate(MAX_EXAMPLES);
        if self.errors == 0 || other.errors > 0 && other.first_error_batch < self.first_error_batch
        {
            self.first_error = other.first_error;
            self.first_error_batch = other.first_error_batch;
        }
        self.errors += other.errors;
    }
}
