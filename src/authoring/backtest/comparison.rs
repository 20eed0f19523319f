//! How two sets of rules differ on the same events.

use indexmap::IndexMap;
use serde::Serialize;

use crate::authoring::reader::Unread;
use crate::authoring::replay::{BatchRunner, Replay};
use crate::engine::{Engine, Evaluation, Tracked};
use crate::formats::{Origin, Record};
use crate::runtime::PartKind;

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

impl Assessment {
    fn of(output: &Evaluation<'_>) -> Self {
        let outcome = output.outcome();
        let fired = output.fired().map(|part| part.name.clone()).collect();
        Self { is_alert: outcome.is_alert, score: outcome.score, fired }
    }
}

/// One thread's run of the old rules beside the new.
pub(super) struct BaselineRunner {
    runner: BatchRunner,
    /// For each record of the batch.
    events: Vec<Assessment>,
    changes: Vec<Change>,
}

impl BaselineRunner {
    pub fn new(engine: &Engine) -> Self {
        Self { runner: BatchRunner::new(engine), events: Vec::new(), changes: Vec::new() }
    }

    /// Call it before the new rules run the batch.
    pub fn run(&mut self, records: &[Record<'_>]) {
        self.events.clear();
        self.events.resize_with(records.len(), Assessment::default);
        self.runner.run(records, |position, event| self.events[position] = Assessment::of(event));
    }

    pub fn compare(&mut self, position: usize, origin: Origin<'_>, event: &Evaluation<'_>) {
        let before = std::mem::take(&mut self.events[position]);
        let outcome = event.outcome();
        if (before.is_alert, before.score) != (outcome.is_alert, outcome.score) {
            let after = Assessment::of(event);
            self.changes.push(Change { origin: origin.to_string(), tracker: None, before, after });
        }
    }
}

/// What the old rules have made of the batches so far.
pub(super) struct Baseline {
    pub replay: Replay,
    differences: Differences,
}

/// Collects the changes, and matches each finding of the new rules with one of the old.
pub(super) struct Differences {
    /// Those that are alerts or were suppressed, by their tracker and the place of their event.
    findings: IndexMap<(String, String), Vec<Assessment>>,
    comparison: Comparison,
    max_examples: usize,
}

impl Baseline {
    pub fn new(engine: &Engine, max_examples: usize) -> Self {
        let differences = Differences {
            findings: IndexMap::new(),
            comparison: Comparison::default(),
            max_examples,
        };
        Self { replay: Replay::new(engine), differences }
    }

    pub fn add(&mut self, runner: &mut BaselineRunner, records: &[Record<'_>]) {
        // The new rules report the same rejections.
        self.replay.add(&runner.runner, records, &mut Unread::default());
        runner.changes.drain(..).for_each(|change| self.differences.note(change));
    }

    /// Call it before the trackers of the new rules run.
    pub fn run_trackers(self, unread: &mut Unread) -> Differences {
        let Self { replay, mut differences } = self;
        replay.finish(unread, |origin, tracked| {
            let Tracked::Finding(finding) = tracked else { return };
            let is_suppressed = finding.fired().any(|part| part.kind == PartKind::Suppression);
            if finding.outcome().is_alert || is_suppressed {
                let alike = differences.findings.entry(key(origin, finding)).or_default();
                alike.push(Assessment::of(finding));
            }
        });
        differences
    }
}

impl Differences {
    pub fn compare_finding(&mut self, origin: Origin<'_>, finding: &Evaluation<'_>) {
        let key = key(origin, finding);
        let earlier = self.findings.get_mut(&key).filter(|all| !all.is_empty());
        let before = earlier.map(|all| all.remove(0)).unwrap_or_default();
        let (tracker, origin) = key;
        self.note(Change {
            origin,
            tracker: Some(tracker),
            before,
            after: Assessment::of(finding),
        });
    }

    pub fn finish(mut self) -> Comparison {
        for ((tracker, origin), unmatched) in std::mem::take(&mut self.findings) {
            for before in unmatched {
                let tracker = Some(tracker.clone());
                let after = Assessment::default();
                self.note(Change { origin: origin.clone(), tracker, before, after });
            }
        }
        self.comparison
    }

    fn note(&mut self, change: Change) {
        let changes = match (change.before.is_alert, change.after.is_alert) {
            (false, true) => &mut self.comparison.gained,
            (true, false) => &mut self.comparison.lost,
            _ if change.before.score != change.after.score => &mut self.comparison.rescored,
            _ => return,
        };
        changes.count += 1;
        if changes.examples.len() < self.max_examples {
            changes.examples.push(change);
        }
    }
}

fn key(origin: Origin<'_>, finding: &Evaluation<'_>) -> (String, String) {
    (finding.tracker().unwrap_or_default().to_owned(), origin.to_string())
}
