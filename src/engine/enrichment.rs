//! The simplest way for a host program to run events.

use std::sync::PoisonError;

use super::{Engine, Handle};
use crate::event::Event;
use crate::runtime::{Outcome, Route};
use crate::value::Result;

/// Something that adds to an event, and can be shared by threads.
pub trait Enrichment: Send + Sync {
    /// Changes the event in place. A sensor fails only if the event is not a JSON object; a rule
    /// that fails is named in the event's `sidereal.errors`.
    fn enrich(&self, event: &mut Event) -> Result<()>;
}

/// One compiled sensor, which takes every event that it is given.
#[derive(Clone, Debug)]
pub struct Sensor {
    engine: Engine,
    position: usize,
}

impl Engine {
    /// The sensor of this name.
    pub fn sensor(&self, name: &str) -> Option<Sensor> {
        Some(Sensor { position: self.compiled.router.named(name)?, engine: self.clone() })
    }

    fn enrich_by(&self, route: Route, event: &mut Event) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut handle = spare.unwrap_or_else(|| Box::new(self.handle()));
        handle.route = route;
        let outcome = handle.enrich(event);
        idle().push(handle);
        outcome.map(drop)
    }
}

impl Handle {
    /// Like [`process`](Self::process), but changes an event in place.
    pub fn enrich(&mut self, event: &mut Event) -> Result<Outcome> {
        let mut out = std::mem::take(&mut self.buffer);
        out.clear();
        let outcome = self.run(event.json().into(), &mut out)?.outcome();
        event.replace(&out);
        self.buffer = out;
        Ok(outcome)
    }
}

/// Chooses the sensor for each event.
impl Enrichment for Engine {
    fn enrich(&self, event: &mut Event) -> Result<()> {
        self.enrich_by(self.compiled.route, event)
    }
}

impl Enrichment for Sensor {
    fn enrich(&self, event: &mut Event) -> Result<()> {
        self.engine.enrich_by(Route::To(self.position), event)
    }
}
