//! Loaded sensors with their tables and databases, ready to be shared by threads.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::config::Config;
use super::handle::{Handle, Route};
use super::load::{self, LoadedRules};
use super::program::Program;
use super::report::{Part, Parts};
use super::router::Router;
use super::tracker::Trackers;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::eval::CompileOptions;
use crate::event::Schema;
use crate::resources::{Needs, Snapshot};
use crate::syntax::with_deep_stack;

/// Sensors that are compiled but have no tables or databases yet.
pub(crate) struct Compiled {
    pub(super) config: Config,
    pub(super) programs: Vec<Program>,
    pub(super) router: Router,
    pub(super) trackers: Trackers,
    pub(super) route: Route,
    pub(super) schema: Schema,
    pub(super) parts: Parts,
    pub needs: Needs,
    files: Vec<PathBuf>,
    warnings: Vec<Diagnostic>,
}

impl Compiled {
    /// Reports the loader's problems together with the compiler's.
    pub fn new(
        loaded: &LoadedRules,
        config: &Config,
        options: CompileOptions,
    ) -> Result<Arc<Self>, Diagnostics> {
        with_deep_stack(|| Self::compile(loaded, config, options))
    }

    fn compile(
        loaded: &LoadedRules,
        config: &Config,
        options: CompileOptions,
    ) -> Result<Arc<Self>, Diagnostics> {
        let mut build = config.build(options);
        build.problems.clone_from(&loaded.problems);
        let mut parts = Parts::default();
        let router = Router::new(&loaded.sensors, &mut build, &mut parts);
        let trackers = Trackers::compile(&loaded.sensors, &router, &mut build, &mut parts);
        let programs: Vec<_> = loaded
            .sensors
            .iter()
            .map(|model| model.compile(&mut build, &mut parts, &trackers))
            .collect();
        build.problems.or_else(())?;
        let route = match &config.sensor {
            None => Route::Choose,
            Some(name) => {
                Route::To(router.named(name).ok_or_else(|| unknown_sensor(name, &programs))?)
            }
        };
        let config = config.clone();
        let files = loaded.files.clone();
        Ok(Arc::new(Self {
            config,
            programs,
            router,
            trackers,
            route,
            schema: build.schema,
            parts,
            needs: build.needs,
            files,
            warnings: loaded.warnings.clone(),
        }))
    }
}

fn unknown_sensor(name: &str, programs: &[Program]) -> Diagnostic {
    let names: Vec<_> = programs.iter().map(|program| &*program.name).collect();
    Diagnostic::error(format_args!("there is no sensor named `{name}`"))
        .help(format_args!("the sensors are {}", names.join(", ")))
        .did_you_mean(name, names)
}

/// Loaded sensors, with the tables and databases that their rules need.
///
/// An engine never changes, so each event sees one version of everything. Cloning it is cheap.
#[derive(Clone)]
pub struct Engine {
    pub(super) compiled: Arc<Compiled>,
    pub(crate) snapshot: Snapshot,
    warnings: Arc<[Diagnostic]>,
    /// For callers of `enrich`, who bring no handle of their own.
    #[expect(clippy::vec_box, reason = "a handle is large, and moves out and in for each event")]
    pub(super) idle: Arc<Mutex<Vec<Box<Handle>>>>,
}

impl Engine {
    /// Loads and compiles the rules, then loads what they look things up in.
    pub fn load(config: &Config) -> Result<Self, Diagnostics> {
        Self::load_after(config, &Snapshot::default())
    }

    /// Loads everything anew, except for tables and databases that have not changed.
    pub fn reload(&self) -> Result<Self, Diagnostics> {
        Self::load_after(&self.compiled.config, &self.snapshot)
    }

    /// These rules with current data, for when a [`reload`](Self::reload) has failed after a change
    /// to the files `changed`. It gives nothing if there is no new data.
    pub(crate) fn refresh(&self, changed: &[PathBuf]) -> Option<Self> {
        let Compiled { needs, config, files, warnings, .. } = &*self.compiled;
        // A table's file that came with new rules may not fit the old ones.
        let tables = if changed.iter().any(|path| files.contains(path)) { &[] } else { changed };
        let mut warnings = warnings.clone();
        let snapshot = self.snapshot.refreshed(needs, &config.settings, tables, &mut warnings)?;
        let engine = Self::with_snapshot(Arc::clone(&self.compiled), snapshot);
        Some(Self { warnings: warnings.into(), ..engine })
    }

    fn load_after(config: &Config, previous: &Snapshot) -> Result<Self, Diagnostics> {
        let loaded = load::load(config.rules.as_deref(), config.settings.encoding);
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
        self.compiled.programs.iter().map(|program| &*program.name)
    }

    /// Every statement, rule and tracker of every sensor.
    pub fn parts(&self) -> &[Part] {
        &self.compiled.parts.0
    }

    /// The files and folders whose change calls for a [`reload`](Self::reload).
    pub fn files(&self) -> Vec<PathBuf> {
        [self.compiled.files.clone(), self.snapshot.files()].concat()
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
