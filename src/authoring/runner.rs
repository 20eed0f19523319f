//! Running one event at a time, as a stream does.

use std::sync::Arc;

use crate::engine::{
    BatchResults, Derived, Engine, Evaluation, Handle, Rejected, Tracked, TrackerRunner,
};
use crate::runtime::Route;
use crate::track::State;
use crate::value::{OwnedValue, Result};

pub(super) struct Runner {
    pub engine: Arc<Engine>,
    handle: Handle,
    /// Made for the first event that is tracked.
    trackers: Option<TrackerRunner>,
    state: State,
    results: BatchResults,
    out: Vec<u8>,
}

impl Runner {
    pub fn new(engine: Engine) -> Self {
        Self {
            handle: engine.handle(),
            engine: Arc::new(engine),
            trackers: None,
            state: State::default(),
            results: BatchResults::default(),
            out: Vec::new(),
        }
    }

    /// Goes on with another engine, and the same windows.
    pub fn switch_to(&mut self, engine: Engine) {
        *self = Self { state: std::mem::take(&mut self.state), ..Self::new(engine) };
    }

    pub fn empty_trackers(&mut self) {
        self.state = State::default();
    }

    /// From here on, every event goes to the sensor at this position.
    pub fn through(&mut self, sensor: usize) -> &mut Self {
        self.handle.route = Route::To(sensor);
        self
    }

    /// Gives `see` the event as it comes out. [`track`](Self::track) then gives its findings.
    pub fn run(
        &mut self,
        line: &[u8],
        mut see: impl FnMut(&Evaluation<'_>),
    ) -> Result<(), Rejected> {
        self.handle.run_batch([line], &mut self.results, |_, evaluation| {
            see(evaluation);
            false
        });
        self.results.records[0].result.clone().map(drop)
    }

    pub fn track(&mut self, mut see: impl FnMut(Tracked<'_, '_>)) {
        let trackers =
            self.trackers.get_or_insert_with(|| TrackerRunner::new(Arc::clone(&self.engine)));
        let observations = &self.results.observations;
        trackers.run(&mut self.state, observations, Derived::Add, &mut |_, tracked| see(tracked));
    }

    /// Runs an event for its result alone.
    pub fn evaluate<'r>(&'r mut self, line: &'r [u8]) -> Result<Evaluation<'r>, Rejected> {
        self.out.clear();
        self.handle.run(line.into(), &mut self.out)
    }

    /// The value for an event of the probe at `position` in its sensor's model.
    pub fn probe(&mut self, position: usize, line: &[u8]) -> Result<OwnedValue> {
        self.evaluate(line)?.probe(position).map(OwnedValue::new)
    }
}
