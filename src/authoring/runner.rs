//! Running events and their trackers on one thread.

use crate::event::NotAnEvent;
use crate::sensor::{Engine, Handle, Outcome, Route};

/// An event or a finding, as it has just come out.
pub(super) struct Output<'r> {
    /// It still knows what fired and what failed.
    pub handle: &'r Handle,
    pub json: &'r [u8],
    pub outcome: Outcome,
    /// For a finding, the tracker that emitted it.
    pub tracker: Option<&'r str>,
}

pub(super) struct Runner {
    pub handle: Handle,
    out: Vec<u8>,
}

impl Runner {
    pub fn new(engine: &Engine) -> Self {
        Self { handle: engine.handle(), out: Vec::new() }
    }

    /// Gives `see` the event as it comes out, and then each finding that it causes.
    #[inline]
    pub fn run(
        &mut self,
        route: Option<Route>,
        line: &[u8],
        mut see: impl FnMut(Output<'_>),
    ) -> Result<(), NotAnEvent> {
        let outcome = self.rehearse(route, line)?;
        see(Output { handle: &self.handle, json: &self.out, outcome, tracker: None });
        Ok(())
    }

    /// Runs an event without feeding the trackers.
    #[inline]
    pub fn rehearse(&mut self, route: Option<Route>, line: &[u8]) -> Result<Outcome, NotAnEvent> {
        self.out.clear();
        self.handle.trace.take();
        match route {
            Some(route) => self.handle.process_by(route, line, &mut self.out),
            None => self.handle.process(line, &mut self.out),
        }
    }

    /// What [`rehearse`](Self::rehearse) wrote.
    pub fn json(&self) -> &[u8] {
        &self.out
    }
}

/// Reads JSON that the engine wrote.
pub(super) fn text(json: &[u8]) -> &str {
    simdutf8::basic::from_utf8(json).expect("the engine writes only text")
}
