//! Running events and their trackers on one thread.

use crate::event::NotAnEvent;
use crate::sensor::{Engine, Handle, Outcome, Route};
use crate::track::{Observations, State};
use crate::value::{OwnedValue, Result};

/// An event or a finding, as it has just come out.
pub(super) struct Output<'r> {
    /// It still knows what fired and what failed.
    pub handle: &'r Handle,
    pub outcome: Outcome,
    /// For a finding, the tracker that emitted it.
    pub tracker: Option<&'r str>,
    json: &'r [u8],
}

impl Output<'_> {
    pub fn json(&self) -> &str {
        simdutf8::basic::from_utf8(self.json).expect("the engine writes only text")
    }
}

pub(super) struct Runner {
    pub engine: Engine,
    pub handle: Handle,
    state: State,
    observations: Observations,
    out: Vec<u8>,
}

impl Runner {
    pub fn new(engine: Engine) -> Self {
        Self {
            handle: engine.handle(),
            engine,
            state: State::default(),
            observations: Observations::default(),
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

    /// Gives `see` the event as it comes out, and then each finding that it causes.
    #[inline]
    pub fn run(
        &mut self,
        route: Option<Route>,
        line: &[u8],
        mut see: impl FnMut(Output<'_>),
    ) -> Result<(), NotAnEvent> {
        see(self.rehearse(route, line)?);
        self.observations.clear();
        self.handle.observations().iter().for_each(|it| self.observations.push(it));
        for observation in self.observations.iter() {
            self.out.clear();
            if let Some(outcome) = self.handle.observe(&mut self.state, &observation, &mut self.out)
            {
                let tracker = self.engine.tracker_of(observation.key());
                see(Output { handle: &self.handle, outcome, tracker, json: &self.out });
            }
        }
        Ok(())
    }

    /// The value of the probe of the sensor that `route` leads to.
    #[inline]
    pub fn probe(&mut self, route: Route, line: &[u8]) -> Result<OwnedValue> {
        self.rehearse(Some(route), line)?;
        self.handle.report.probed.pop().expect("the sensor has a probe")
    }

    /// Runs an event without feeding the trackers.
    #[inline]
    pub fn rehearse(
        &mut self,
        route: Option<Route>,
        line: &[u8],
    ) -> Result<Output<'_>, NotAnEvent> {
        self.out.clear();
        self.handle.trace.take();
        let outcome = match route {
            Some(route) => self.handle.process_by(route, line, &mut self.out),
            None => self.handle.process(line, &mut self.out),
        }?;
        Ok(Output { handle: &self.handle, outcome, tracker: None, json: &self.out })
    }
}
