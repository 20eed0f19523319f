//! What rules do over many events.

mod comparison;
mod histogram;
mod worker;

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;

pub use comparison::{Assessment, Change, Changes, Comparison};
use comparison::{Baseline, Differences};
pub use histogram::Bucket;
pub(super) use histogram::Histogram;
use serde::Serialize;
use worker::{BacktestWorker, Totals};

use super::parallel::{self, Worker};
use super::place::Place;
use super::reader::Unread;
use super::replay::Replay;
use super::tally::Activity;
use crate::engine::{Engine, Tracked};
use crate::formats::{Events, Record};
use crate::runtime::PartKind;
use crate::track::TrackerCount;

/// Runs events through rules and keeps only counts, so its memory does not grow with the input.
pub struct Backtest {
    replay: Replay,
    baseline: Option<Baseline>,
    histogram: Histogram,
    threads: NonZeroUsize,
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
    /// Prepares to run `engine`, on one thread for each core.
    pub fn new(engine: &Engine) -> Self {
        Self {
            replay: Replay::new(engine),
            baseline: None,
            histogram: Histogram::default(),
            threads: parallel::default_threads(),
        }
    }

    /// Also runs `old`, and lists up to `max_examples` changes of each kind.
    pub fn against(self, old: &Engine, max_examples: usize) -> Self {
        Self { baseline: Some(Baseline::new(old, max_examples)), ..self }
    }

    /// Sets how many threads run events. The result is the same for any number.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Runs all the events, and calls `progress` now and then.
    pub fn run(mut self, events: Events, progress: impl FnMut()) -> Backtested {
        let engine = self.replay.engine.clone();
        let old = self.baseline.as_ref().map(|baseline| baseline.replay.engine.clone());
        let new_worker = || BacktestWorker::new(&engine, old.as_ref());
        let mut unread = Unread::default();
        let workers =
            parallel::read(events, self.threads, new_worker, &mut self, &mut unread, progress);
        self.finish(workers, unread)
    }

    /// Runs batches that are in memory, on this thread, up to the first error.
    pub(super) fn run_batches<'r, E>(
        engine: &Engine,
        batches: impl Iterator<Item = Result<Vec<Record<'r>>, E>>,
    ) -> Result<Backtested, E> {
        let mut backtest = Self::new(engine);
        let mut worker = BacktestWorker::new(engine, None);
        let mut unread = Unread::default();
        for (ticket, records) in (0..).zip(batches) {
            let records = records?;
            worker.run(ticket, &records);
            worker.commit(&mut backtest, &records, &mut unread);
        }
        Ok(backtest.finish(vec![worker], unread))
    }

    fn finish(self, workers: Vec<BacktestWorker>, mut unread: Unread) -> Backtested {
        let Self { mut replay, baseline, mut histogram, .. } = self;
        let engine = replay.engine.clone();
        let mut totals = Totals::new(&engine);
        for worker in workers {
            replay.count(worker.runner);
            totals.add(worker.totals);
        }
        let mut differences = baseline.map(|baseline| baseline.run_trackers(&mut unread));
        let counters = replay.finish(&mut unread, |origin, tracked| {
            totals.tally.see_tracked(origin, &tracked);
            if let Tracked::Finding(finding) = tracked {
                totals.count_for_sensor(finding);
                finding.outcome().score.into_iter().for_each(|score| histogram.add(score));
                differences.iter_mut().for_each(|it| it.compare_finding(origin, finding));
            }
        });
        Backtested {
            events: counters.events,
            findings: counters.trackers.values().map(|count| count.findings).sum(),
            alerts: counters.alerts,
            unmatched: counters.unmatched,
            unread,
            sensors: engine.sensor_names().map(|name| (name.into(), totals.taken[name])).collect(),
            rules: results(&engine, totals.tally.finish()),
            trackers: counters.trackers,
            scores: histogram.buckets,
            comparison: differences.map(Differences::finish),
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
