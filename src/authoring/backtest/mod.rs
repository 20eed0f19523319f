//! What rules do over many events.

mod comparison;
mod histogram;

use std::collections::BTreeMap;
use std::fmt;

use comparison::Baseline;
pub use comparison::{Assessment, Change, Changes, Comparison};
pub use histogram::Bucket;
pub(super) use histogram::Histogram;
use serde::Serialize;

use super::place::Place;
use super::reader::{EventReader, Unread};
use super::replay::Replay;
use super::tally::{Activity, Tally};

use crate::engine::{Engine, Evaluation, Tracked};
use crate::formats::{Events, Record};
use crate::runtime::PartKind;
use crate::track::TrackerCount;

/// Runs events through rules and keeps only counts, so its memory does not grow with the input.
pub struct Backtest {
    replay: Replay,
    baseline: Option<Baseline>,
    tally: Tally,
    totals: Totals,
}

struct Totals {
    histogram: Histogram,
    /// By sensor.
    taken: foldhash::HashMap<String, u64>,
}

impl Totals {
    #[inline]
    fn see(&mut self, output: &Evaluation<'_>) {
        if let Some(count) = output.sensor().and_then(|name| self.taken.get_mut(name)) {
            *count += 1;
        }
        if let Some(score) = output.outcome().score {
            self.histogram.add(score);
        }
    }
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
        let taken = engine.sensor_names().map(|name| (name.to_owned(), 0)).collect();
        Self {
            replay: Replay::new(engine),
            baseline: None,
            tally: Tally::new(engine),
            totals: Totals { histogram: Histogram::default(), taken },
        }
    }

    /// Also runs `old`, and lists up to `max_examples` changes of each kind.
    pub fn against(self, old: &Engine, max_examples: usize) -> Self {
        Self { baseline: Some(Baseline::new(old, max_examples)), ..self }
    }

    /// Runs all the events, and calls `progress` after each batch.
    pub fn run(mut self, events: Events, mut progress: impl FnMut()) -> Backtested {
        let mut reader = EventReader::new(events);
        while reader.next_batch(|records, unread| self.run_batch(records, unread)) {
            progress();
        }
        self.finish(reader.unread)
    }

    pub(super) fn run_batch(&mut self, records: &[Record<'_>], unread: &mut Unread) {
        self.baseline.iter_mut().for_each(|baseline| baseline.run_batch(records));
        self.replay.run_batch(records, unread, |position, event| {
            let origin = records[position].origin;
            self.tally.see(origin, event);
            self.totals.see(event);
            self.baseline.iter_mut().for_each(|it| it.compare_event(position, origin, event));
        });
    }

    pub(super) fn finish(mut self, mut unread: Unread) -> Backtested {
        self.baseline.iter_mut().for_each(|baseline| baseline.run_trackers(&mut unread));
        let counters = self.replay.finish(&mut unread, |origin, tracked| {
            self.tally.see_tracked(origin, &tracked);
            if let Tracked::Finding(finding) = tracked {
                self.totals.see(finding);
                self.baseline.iter_mut().for_each(|it| it.compare_finding(origin, finding));
            }
        });
        let activities = self.tally.finish();
        let Totals { histogram, taken } = self.totals;
        let engine = &self.replay.engine;
        Backtested {
            events: counters.events,
            findings: counters.trackers.values().map(|count| count.findings).sum(),
            alerts: counters.alerts,
            unmatched: counters.unmatched,
            unread,
            sensors: engine.sensor_names().map(|name| (name.into(), taken[name])).collect(),
            rules: results(engine, activities),
            trackers: counters.trackers,
            scores: histogram.buckets,
            comparison: self.baseline.map(Baseline::finish),
        }
    }
}

impl fmt::Debug for Backtest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Backtest").field(&self.replay.engine).finish()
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
        let place = part.span.as_ref().map(Place::of);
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
