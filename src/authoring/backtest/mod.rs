//! What rules do over many events.

mod comparison;
mod histogram;

use std::collections::BTreeMap;
use std::fmt;

use comparison::Baseline;
pub use comparison::{Assessment, Change, Changes, Comparison};
pub use histogram::Bucket;
use histogram::Histogram;
use serde::Serialize;

use super::place::Place;
use super::reader::{EventReader, Unread};
use super::runner::Runner;
use super::tally::{Activity, Tally};
use crate::engine::Rejected;
use crate::engine::{Engine, Tracked};
use crate::formats::{Events, Origin};
use crate::runtime::PartKind;
use crate::track::TrackerCount;

/// Runs events through rules and keeps only counts, so its memory does not grow with the input.
pub struct Backtest {
    runner: Runner,
    baseline: Option<Baseline>,
    tally: Tally,
    histogram: Histogram,
    findings: u64,
    /// By sensor.
    taken: foldhash::HashMap<String, u64>,
}

/// What a [`Backtest`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Backtested {
    /// The events that were read.
    pub events: u64,
    /// The findings that trackers made of them.
    pub findings: u64,
    /// The events and findings that came out as alerts.
    pub alerts: u64,
    /// The events that no sensor took.
    pub unmatched: u64,
    /// What could not be read.
    #[serde(flatten)]
    pub unread: Unread,
    /// Each sensor, with the number of events and findings that it took.
    #[serde(serialize_with = "as_map")]
    pub sensors: Vec<(String, u64)>,
    /// Every mark, rule, suppression and tracker, and whatever else failed.
    pub rules: Vec<PartResult>,
    /// What each tracker could not count.
    pub trackers: BTreeMap<String, TrackerCount>,
    /// The alerts that have a score, by score.
    pub scores: Vec<Bucket>,
    /// The differences from the old rules, if there were any to compare with.
    #[serde(rename = "against", skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

/// What one piece of a sensor did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PartResult {
    /// Its sensor; empty for a tracker that several share, and for the repair of events.
    pub sensor: String,
    /// Its name.
    pub name: String,
    /// `alert`, `triage`, `mark`, `suppress` or `track`; or `field`, `sensor` or `event`.
    pub kind: &'static str,
    /// Where it is written.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// How often it fired and failed.
    #[serde(flatten)]
    pub activity: Activity,
}

impl Backtest {
    /// Prepares to run `engine`.
    pub fn new(engine: &Engine) -> Self {
        let runner = Runner::new(engine.clone());
        Self {
            tally: Tally::new(&runner),
            runner,
            baseline: None,
            histogram: Histogram::default(),
            findings: 0,
            taken: engine.sensor_names().map(|name| (name.to_owned(), 0)).collect(),
        }
    }

    /// Also runs `old`, and lists up to `max_examples` changes of each kind.
    pub fn against(self, old: &Engine, max_examples: usize) -> Self {
        Self { baseline: Some(Baseline::new(Runner::new(old.clone()), max_examples)), ..self }
    }

    /// Runs all the events, and calls `progress` after each batch.
    pub fn run(mut self, events: Events, mut progress: impl FnMut()) -> Backtested {
        let mut reader = EventReader::new(events);
        while reader.next_batch(|origin, line| self.see(origin, line)) {
            progress();
        }
        self.finish(reader.unread)
    }

    #[inline]
    pub(super) fn see(&mut self, origin: Origin<'_>, line: &[u8]) -> Result<(), Rejected> {
        self.runner.run(line, |tracked| {
            self.tally.see(origin, &tracked);
            let Tracked::Finding(output) = tracked else { return };
            self.findings += u64::from(output.tracker().is_some());
            if let Some(count) = output.sensor().and_then(|name| self.taken.get_mut(name)) {
                *count += 1;
            }
            if let Some(score) = output.outcome().score {
                self.histogram.add(score);
            }
            if let Some(baseline) = &mut self.baseline {
                baseline.after.see(output);
            }
        })?;
        self.baseline
            .as_mut()
            .map_or(Ok(()), |baseline| baseline.compare(origin, line, &self.runner))
    }

    pub(super) fn finish(mut self, unread: Unread) -> Backtested {
        let activities = self.tally.finish();
        let counters = self.runner.handle.take_counters();
        let engine = &self.runner.engine;
        Backtested {
            events: counters.events,
            findings: self.findings,
            alerts: counters.alerts,
            unmatched: counters.unmatched,
            unread,
            sensors: engine.sensor_names().map(|name| (name.into(), self.taken[name])).collect(),
            rules: results(engine, activities),
            trackers: counters.trackers,
            scores: self.histogram.buckets,
            comparison: self.baseline.map(|baseline| baseline.comparison),
        }
    }
}

impl fmt::Debug for Backtest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Backtest").field(&self.runner.engine).finish()
    }
}

fn results(engine: &Engine, activities: Vec<Activity>) -> Vec<PartResult> {
    let results = engine.parts().iter().zip(activities).filter_map(|(part, activity)| {
        let kind = match part.kind {
            PartKind::Alert => "alert",
            PartKind::Triage => "triage",
            PartKind::Mark => "mark",
            PartKind::Suppression => "suppress",
            PartKind::Tracker => "track",
            _ if activity.errors == 0 => return None,
            PartKind::Statement => "field",
            PartKind::Choice => "sensor",
            PartKind::Event => "event",
        };
        let place = part.span.as_ref().map(|span| Place::of(span));
        Some(PartResult {
            sensor: part.sensor.clone(),
            name: part.name.clone(),
            kind,
            place,
            activity,
        })
    });
    results.collect()
}

fn as_map<S: serde::Serializer>(counts: &[(String, u64)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(counts.iter().map(|(name, count)| (name, count)))
}
