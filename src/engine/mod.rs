//! What a host program sees: an [`Engine`] that threads share, and a [`Handle`] for each of them.

mod batch;
mod counters;
mod enrichment;
mod evaluation;
mod expression;
mod handle;
mod lookahead;
mod pass;
#[cfg(test)]
mod tests;
mod tracker_runner;
mod tracking;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use batch::BatchResults;
pub use counters::{Count, Counters};
pub use enrichment::{Enrichment, Sensor};
pub use evaluation::{Evaluation, Input, Rejected};
pub use expression::{Evaluator, Expression};
pub use handle::Handle;
pub(crate) use tracker_runner::{Derived, TrackerRunner};
pub use tracking::Finding;
pub(crate) use tracking::Tracked;

use crate::compile::{Compiled, Config};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::eval::CompileOptions;
use crate::resources::Snapshot;
use crate::runtime::Part;
use crate::track::Plan;

/// Loaded sensors, with the tables and databases that their rules need.
///
/// An engine never changes, so each event sees one version of everything. Cloning it is cheap.
#[derive(Clone)]
pub struct Engine {
    compiled: Arc<Compiled>,
    pub(crate) snapshot: Snapshot,
    warnings: Arc<[Diagnostic]>,
    /// For callers of `enrich`, who bring no handle of their own.
    #[expect(clippy::vec_box, reason = "a handle is large, and moves out and in for each event")]
    idle: Arc<Mutex<Vec<Box<Handle>>>>,
}

impl Engine {
    /// Loads and compiles the rules, then loads what they look things up in.
    pub fn load(config: &Config) -> Result<Self, Diagnostics> {
        Self::load_after(config, &Snapshot::default())
    }

    /// Loads whichever of the rules, tables and databases have changed, and keeps the rest.
    pub fn reload(&self) -> Result<Self, Diagnostics> {
        let Compiled { config, sources, .. } = &*self.compiled;
        if sources.are_current(config.source_reader()) {
            return Self::with_resources(Arc::clone(&self.compiled), &self.snapshot);
        }
        Self::load_after(config, &self.snapshot)
    }

    /// These rules with current data, for when a [`reload`](Self::reload) has failed after a change
    /// to the files `changed`. It gives nothing if there is no new data.
    pub(crate) fn refresh(&self, changed: &[PathBuf]) -> Option<Self> {
        let Compiled { needs, config, sources, warnings, .. } = &*self.compiled;
        // A table's file that came with new rules may not fit the old ones.
        let tables = if sources.paths().any(|path| changed.contains(path)) { &[] } else { changed };
        let mut warnings = warnings.clone();
        let snapshot = self.snapshot.refreshed(needs, &config.settings, tables, &mut warnings)?;
        let engine = Self::with_snapshot(Arc::clone(&self.compiled), snapshot);
        Some(Self { warnings: warnings.into(), ..engine })
    }

    fn load_after(config: &Config, previous: &Snapshot) -> Result<Self, Diagnostics> {
        let loaded = config.load_rules_to_run();
        Self::with_resources(Compiled::new(&loaded, config, CompileOptions::default())?, previous)
    }

    /// Loads what the sensors need, taking over from `previous` whatever it can.
    pub(crate) fn with_resources(
        compiled: Arc<Compiled>,
        previous: &Snapshot,
    ) -> Result<Self, Diagnostics> {
        let mut warnings = compiled.warnings.clone();
        let snapshot =
            Snapshot::load(&compiled.needs, &compiled.config.settings, previous, &mut warnings)?;
        Ok(Self { warnings: warnings.into(), ..Self::with_snapshot(compiled, snapshot) })
    }

    pub(crate) fn with_snapshot(compiled: Arc<Compiled>, snapshot: Snapshot) -> Self {
        Self { compiled, snapshot, warnings: Arc::default(), idle: Arc::default() }
    }

    /// Makes a handle, with which one thread runs events at full speed.
    pub fn handle(&self) -> Handle {
        Handle::new(Arc::clone(&self.compiled), self.snapshot.reader())
    }

    /// What did not stop the load but should be shown, such as an empty table or a statement that
    /// has no effect.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The sensors' names, in the order in which they are tried.
    pub fn sensor_names(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|position| self.compiled.sensor_name(position))
    }

    /// Every statement, rule and tracker of every sensor.
    pub fn parts(&self) -> &[Part] {
        &self.compiled.parts.0
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = &Arc<Plan>> {
        self.compiled.trackers.plans()
    }

    /// The files and folders whose change calls for a [`reload`](Self::reload).
    pub fn files(&self) -> Vec<PathBuf> {
        self.compiled.sources.paths().cloned().chain(self.snapshot.files()).collect()
    }

    /// Whether a [`reload`](Self::reload) is due for a reason that no file shows, such as a load
    /// into the store.
    pub(crate) fn is_stale(&self) -> bool {
        self.snapshot.is_stale()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.sensor_names().collect::<Vec<_>>()).finish()
    }
}
