//! How often each rule fired and failed, and where it first did.

use serde::Serialize;

use super::steps::as_optional_json;
use crate::engine::{Engine, Evaluation, Tracked};
use crate::formats::Origin;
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
    pub fn new(engine: &Engine) -> Self {
        Self(vec![Activity::default(); engine.parts().len()])
    }

    pub fn see_tracked(&mut self, origin: Origin<'_>, tracked: &Tracked<'_, '_>) {
        match tracked {
            Tracked::Finding(finding) => self.see(origin, finding),
            Tracked::Failed(part, error) => {
                self.0[*part].fail(format_args!("in `emit when`: {error}"))
            }
            Tracked::Rejected(..) => {}
        }
    }

    #[inline]
    pub fn see(&mut self, origin: Origin<'_>, output: &Evaluation<'_>) {
        for (id, part) in output.report.fired.iter().zip(output.fired()) {
            let activity = &mut self.0[id.index()];
            activity.hits += 1;
            if activity.examples.len() < MAX_EXAMPLES {
                let own = output.matches().iter().find(|rule| rule.name == Some(&part.name));
                let finding = (part.kind == PartKind::Tracker).then(|| output.json());
                activity.examples.push(Example {
                    origin: origin.to_string(),
                    reason: own.and_then(|rule| rule.reason).map(str::to_owned),
                    finding: finding.and_then(|json| OwnedValue::from_json(json).ok()),
                });
            }
        }
        for (id, error) in &output.report.failures {
            self.0[id.index()].fail(format_args!("at {origin}: {error}"));
        }
    }

    /// In the order of the engine's parts.
    pub fn finish(self) -> Vec<Activity> {
        self.0
    }
}

impl Activity {
    fn fail(&mut self, error: std::fmt::Arguments<'_>) {
        self.errors += 1;
        self.first_error.get_or_insert_with(|| error.to_string());
    }
}
