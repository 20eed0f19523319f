//! How two sets of rules differ on the same events.

use serde::Serialize;

use crate::authoring::runner::Runner;
use crate::engine::Rejected;
use crate::engine::{Evaluation, Tracked};
use crate::formats::Origin;
use crate::runtime::Outcome;

/// The events and findings on which the old and the new rules disagree.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Those that are alerts only under the new rules.
    pub gained: Changes,
    /// Those that are alerts only under the old rules.
    pub lost: Changes,
    /// Alerts whose score has changed.
    pub rescored: Changes,
}

/// Changes of one kind.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// How many there are.
    pub count: u64,
    /// The first of them.
    pub examples: Vec<Change>,
}

/// One event or finding under both sets of rules.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The event's `file:line`.
    pub origin: String,
    /// For a finding that the event caused, its tracker.
    pub tracker: Option<String>,
    /// Under the old rules.
    pub before: Assessment,
    /// Under the new rules.
    pub after: Assessment,
}

/// What one set of rules made of an event.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// Whether it is an alert.
    pub is_alert: bool,
    /// Its score.
    pub score: Option<f64>,
    /// The marks, rules and suppressions that fired.
    pub fired: Vec<String>,
}

/// What came out for one event under one set of rules, with the buffers kept between events.
#[derive(Default)]
pub(super) struct Side {
    outputs: Vec<Recorded>,
    /// Positions among the engine's parts.
    fired: Vec<usize>,
}

struct Recorded {
    tracker: Option<String>,
    outcome: Outcome,
    fired: std::ops::Range<usize>,
}

impl Side {
    #[inline]
    pub fn see(&mut self, output: &Evaluation<'_>) {
        if output.tracker().is_none() {
            self.outputs.clear();
            self.fired.clear();
        }
        let start = self.fired.len();
        self.fired.extend(output.report.fired.iter().map(|part| part.index()));
        self.outputs.push(Recorded {
            tracker: output.tracker().map(str::to_owned),
            outcome: output.outcome(),
            fired: start..self.fired.len(),
        });
    }

    fn find(&self, tracker: &Option<String>) -> Option<&Recorded> {
        self.outputs.iter().find(|recorded| recorded.tracker == *tracker)
    }

    fn verdict(&self, recorded: Option<&Recorded>, runner: &Runner) -> Assessment {
        let name = |part: &usize| runner.engine.parts()[*part].name.clone();
        recorded.map_or_else(Assessment::default, |recorded| Assessment {
            is_alert: recorded.outcome.is_alert,
            score: recorded.outcome.score,
            fired: self.fired[recorded.fired.clone()].iter().map(name).collect(),
        })
    }
}

/// Runs the old rules beside the new.
pub(super) struct Baseline {
    pub runner: Runner,
    pub comparison: Comparison,
    pub after: Side,
    before: Side,
    max_examples: usize,
}

impl Baseline {
    pub fn new(runner: Runner, max_examples: usize) -> Self {
        let (comparison, after, before) = Default::default();
        Self { runner, comparison, after, before, max_examples }
    }

    /// Runs a line whose outputs under `new` have been given to [`after`](Self::after).
    #[inline]
    pub fn compare(
        &mut self,
        origin: Origin<'_>,
        line: &[u8],
        new: &Runner,
    ) -> Result<(), Rejected> {
        self.runner.run(line, |tracked| {
            if let Tracked::Finding(output) = tracked {
                self.before.see(output)
            }
        })?;
        let (before, after) = (&self.before, &self.after);
        let gone = before.outputs.iter().filter(|recorded| after.find(&recorded.tracker).is_none());
        for Recorded { tracker, .. } in after.outputs.iter().chain(gone) {
            let was = before.find(tracker);
            let is = after.find(tracker);
            let [old, current] = [was, is].map(|it| it.map(|it| it.outcome).unwrap_or_default());
            let changes = match (old.is_alert, current.is_alert) {
                (false, true) => &mut self.comparison.gained,
                (true, false) => &mut self.comparison.lost,
                _ if old.score != current.score => &mut self.comparison.rescored,
                _ => continue,
            };
            changes.count += 1;
            if changes.examples.len() < self.max_examples {
                changes.examples.push(Change {
                    origin: origin.to_string(),
                    tracker: tracker.clone(),
                    before: before.verdict(was, &self.runner),
                    after: after.verdict(is, new),
                });
            }
        }
        Ok(())
    }
}
