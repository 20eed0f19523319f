//! Running events and their trackers on one thread.

use crate::engine::{BatchResults, Engine, Evaluation, Handle, Rejected, Tracked};
use crate::runtime::Route;
use crate::track::State;
use crate::value::{OwnedValue, Result};

pub(super) struct Runner {
    pub engine: Engine,
    pub handle: Handle,
    state: State,
    results: BatchResults,
    out: Vec<u8>,
}

impl Runner {
    pub fn new(engine: Engine) -> Self {
        Self {
            handle: engine.handle(),
            engine,
            state: State::default(),
            results: BatchResults::default(),
            out: Vec::new(),
        }
    }

    /// Goes on with another engine, and the same windows.
    pub fn switch_to(&mut self, engine: Engine) {
        self.handle = engine.handle();
        self.engine = engine;
    }

    pub fn empty_trackers(&mut self) {
        self.state = State::default();
    }

    /// From here on, every event goes to the sensor at this position.
    pub fn through(&mut self, sensor: usize) -> &mut Self {
        self.handle.route = Route::To(sensor);
        self
    }

    /// Gives `see` the event as it comes out, and then each finding that it causes.
    pub fn run(
        &mut self,
        line: &[u8],
        mut see: impl FnMut(Tracked<'_, '_>),
    ) -> Result<(), Rejected> {
        self.handle.run_batch([line], &mut self.results, |_, evaluation| {
            see(Tracked::Finding(evaluation));
            false
        });
        for observation in self.results.observations.iter() {
            self.handle.observe(&mut self.state, &observation, &mut see);
        }
        self.results.records[0].result.clone().map(drop)
    }

    /// Runs an event without feeding the trackers.
    pub fn evaluate<'r>(&'r mut self, line: &'r [u8]) -> Result<Evaluation<'r>, Rejected> {
        self.out.clear();
        self.handle.run(line.into(), &mut self.out)
    }

    /// The value for an event of the probe at `position` in its sensor's model.
    pub fn probe(&mut self, position: usize, line: &[u8]) -> Result<OwnedValue> {
        self.evaluate(line)?.probe(position).map(OwnedValue::new)
    }
}
