//! Running all of a corpus, on every core.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use super::sigma::Active;
use super::{Cancel, Corpus, Refusal};
use crate::authoring::corpus::Chunk;
use crate::authoring::parallel::{default_threads, on_threads};
use crate::authoring::replay::run_trackers;
use crate::authoring::{Alert, Unread};
use crate::engine::{Counters, Engine, Evaluation, Handle, Tracked};
use crate::track::{Observations, Sorter};

/// What rules made of a [`Corpus`]. The default is that of no rules.
#[derive(Debug, Default)]
pub struct Run {
    /// In the order of their [`key`](RaisedAlert::key)s.
    pub(super) raised: Vec<RaisedAlert>,
    pub(super) counters: Counters,
    pub(super) sensors: HashMap<String, SensorCount>,
    unread: Unread,
    /// One for each of `raised`. A run that only shows an edit's effect never needs them.
    alerts: OnceLock<Vec<Alert>>,
    pub(super) active: Active,
}

/// An event or a finding that is an alert.
#[derive(Debug)]
pub(super) struct RaisedAlert {
    /// For a finding, the event that caused it.
    pub event: usize,
    pub tracker: Option<String>,
    pub score: Option<f64>,
    pub json: Box<str>,
}

/// What a sensor took. A tracker's findings count for the sensor of its name.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SensorCount {
    pub events: u64,
    pub alerts: u64,
}

/// The observations of one chunk, each with the number of its event.
#[derive(Default)]
struct Observed {
    observations: Observations,
    events: Vec<usize>,
}

impl RaisedAlert {
    pub fn key(&self) -> (usize, Option<&str>) {
        (self.event, self.tracker.as_deref())
    }

    pub fn read(&self) -> Alert {
        Alert::from_json(&self.json).ok().flatten().unwrap_or_default()
    }
}

impl Run {
    /// Gives the same alerts as `run` does for the same logs.
    pub fn new(engine: &Engine, corpus: &Corpus, cancel: Cancel<'_>) -> Result<Self, Refusal> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut partial = Self::default();
            let mut handle = engine.handle();
            let mut observed = Vec::new();
            while let Some((first, chunk)) =
                corpus.chunks().get(next.fetch_add(1, Ordering::Relaxed))
                && !cancel()
            {
                observed.push(partial.run_chunk(&mut handle, *first, chunk));
            }
            partial.counters = handle.take_counters();
            (partial, observed)
        };
        let mut run = Self::default();
        let mut observed = Vec::new();
        for (share, more) in on_threads(default_threads(), work, work) {
            run.add(share);
            observed.extend(more);
        }
        observed.sort_unstable_by_key(|chunk| chunk.events.first().copied());
        run.run_trackers(engine, corpus, observed, cancel)?;
        run.raised.sort_by(|one, other| one.key().cmp(&other.key()));
        if cancel() { Err(Refusal::Cancelled) } else { Ok(run) }
    }

    /// The totals, and how often each rule fired and failed.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// The records that turned out to be no events.
    pub fn unread(&self) -> &Unread {
        &self.unread
    }

    /// How many events and findings a sensor took, and how many of them are alerts.
    pub fn taken_by(&self, sensor: &str) -> (u64, u64) {
        self.sensors.get(sensor).map_or((0, 0), |count| (count.events, count.alerts))
    }

    pub(super) fn alerts(&self) -> &[Alert] {
        self.alerts.get_or_init(|| self.raised.iter().map(RaisedAlert::read).collect())
    }

    fn run_chunk(&mut self, handle: &mut Handle, first: usize, chunk: &Chunk) -> Observed {
        let mut observed = Observed::default();
        let mut out = Vec::new();
        for (number, (origin, json)) in (first..).zip(chunk.events()) {
            out.clear();
            match handle.run(json.into(), &mut out) {
                Ok(event) => {
                    self.see(number, &event);
                    observed.observations.extend(event.observations);
                    observed.events.resize(observed.observations.len(), number);
                }
                Err(reason) => self.unread.reject(origin, reason),
            }
        }
        observed
    }

    fn run_trackers(
        &mut self,
        engine: &Engine,
        corpus: &Corpus,
        observed: Vec<Observed>,
        cancel: Cancel<'_>,
    ) -> Result<(), Refusal> {
        let mut sorter = Sorter::default();
        for Observed { observations, events } in observed.into_iter().take_while(|_| !cancel()) {
            for (observation, event) in observations.iter().zip(events) {
                sorter.push(observation, event as u64).map_err(Refusal::failed)?;
            }
        }
        let see = |event, tracked: Tracked<'_, '_>| match (tracked, corpus.get(event as usize)) {
            (Tracked::Finding(finding), _) => self.see(event as usize, finding),
            (Tracked::Rejected(_, why), Some((origin, _))) => self.unread.reject(origin, why),
            _ => {}
        };
        let mut counters = Counters::default();
        let losses = run_trackers(engine.clone(), sorter, &mut counters, || !cancel(), see);
        let losses = losses.map_err(Refusal::failed)?;
        self.unread.unreadable_inputs.extend(losses.into_iter().map(|loss| loss.message));
        self.counters.add(counters);
        Ok(())
    }

    #[inline]
    fn see(&mut self, event: usize, output: &Evaluation<'_>) {
        let outcome = output.outcome();
        if let Some(sensor) = output.tracker().or(output.sensor()) {
            let count = match self.sensors.get_mut(sensor) {
                Some(count) => count,
                None => self.sensors.entry(sensor.to_owned()).or_default(),
            };
            count.events += 1;
            count.alerts += u64::from(outcome.is_alert);
        }
        if outcome.is_alert {
            let tracker = output.tracker().map(str::to_owned);
            let json = output.json().into();
            self.raised.push(RaisedAlert { event, tracker, score: outcome.score, json });
        }
    }

    fn add(&mut self, partial: Self) {
        self.raised.extend(partial.raised);
        self.counters.add(partial.counters);
        for (sensor, SensorCount { events, alerts }) in partial.sensors {
            let count = self.sensors.entry(sensor).or_default();
            count.events += events;
            count.alerts += alerts;
        }
        self.unread.rejected += partial.unread.rejected;
        let first = &mut self.unread.first_rejection;
        *first = first.take().or(partial.unread.first_rejection);
    }
}
