//! The `test` blocks of rule files.

mod functions;
mod script;
mod test_runner;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use functions::Shared;
use script::Script;
use serde::Serialize;
use test_runner::TestRunner;

use super::place::{self, Place, SpanId};
use super::steps::Step;
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Engine;
use crate::eval::{CompileOptions, Function};
use crate::load::LoadedRules;
use crate::model::SensorModel;
use crate::resources::Snapshot;
use crate::runtime::PartKind;

/// What an `expect` sees before the first `given`.
const EMPTY_EVENT: &[u8] = b"{}";

/// The tests of some sensors, ready to run. They use neither the store nor the network.
pub struct Tests {
    harness: Harness,
    scripts: Vec<Script>,
}

/// The sensors, each compiled with the steps of its tests as its probes.
struct Harness {
    loaded: LoadedRules,
    compiled: Arc<Compiled>,
    config: Config,
    shared: Shared,
    /// Every look-up misses.
    empty: Snapshot,
}

/// How one test went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TestResult {
    /// The sensor that it tests.
    pub sensor: String,
    /// Its name.
    pub name: String,
    /// Where it is written.
    #[serde(flatten)]
    pub place: Place,
    /// The `expect`s that did not hold. With none, it passed.
    pub failures: Vec<FailedExpectation>,
    /// Statements and rules that failed on its events, unless it reads `sidereal.errors`.
    pub errors: Vec<String>,
    /// Where the parts that fired for any of its events are written.
    #[serde(skip)]
    fired: HashSet<SpanId>,
}

/// A rule, threat mark, suppression or tracker that no test fires.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Untested {
    /// Its name.
    pub name: String,
    /// Where it is written.
    #[serde(flatten)]
    pub place: Place,
}

/// An `expect` that did not hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FailedExpectation {
    /// Where it is written.
    #[serde(flatten)]
    pub place: Place,
    /// Its value, and those of its parts.
    pub expect: Step,
    /// The names of the marks, rules and suppressions that fired.
    pub fired: Vec<String>,
    /// The condition of each rule that it asks about with `FIRED`, after the rule's name.
    pub conditions: Vec<(String, Step)>,
}

impl Tests {
    /// Loads the rules and their tests. A mistake in either is an error.
    pub fn load(config: &Config) -> Result<Self, Diagnostics> {
        Self::compile(config.load_rules(), config)
    }

    pub(super) fn compile(mut loaded: LoadedRules, config: &Config) -> Result<Self, Diagnostics> {
        let shared = Shared::default();
        let mut config = config.clone();
        config.functions.extend(shared.functions());
        script::add_probes(&mut loaded.sensors, &mut loaded.problems);
        for model in &loaded.sensors {
            loaded.problems.0.extend(functions::misuses(model, &loaded.sensors));
            loaded.problems.0.extend(functions::unknown_tables(model));
        }
        let compiled = Compiled::new(&loaded, &config, CompileOptions::default())?;
        let empty = Snapshot::for_tests(&compiled.needs, &config.settings)?;
        let harness = Harness { loaded, compiled, config, shared, empty };
        Ok(Self { scripts: script::prepare(&harness)?, harness })
    }

    /// What did not stop the rules from loading, but was probably not meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.harness.compiled.warnings
    }

    /// Runs, in file order, the tests for which `wanted(sensor, test)` holds.
    pub fn run(&self, wanted: impl Fn(&str, &str) -> bool) -> Vec<TestResult> {
        let mut runner = TestRunner::new(&self.harness);
        let chosen = self.scripts.iter().filter(|script| {
            let model = &self.harness.loaded.sensors[script.sensor];
            wanted(&model.name.text, &model.tests[script.test].name.text)
        });
        chosen.map(|script| runner.run(script)).collect()
    }

    /// What fired in none of `results`. A rule that sensors share needs a test in only one of them,
    /// and those of packaged sensors that are extended need none.
    pub fn untested(&self, results: &[TestResult]) -> Vec<Untested> {
        use PartKind::{Alert, Mark, Suppression, Tracker, Triage};
        let mut seen: HashSet<_> = results.iter().flat_map(|it| it.fired.iter().cloned()).collect();
        let mut untested = Vec::new();
        for part in &self.harness.compiled.parts.0 {
            if let (Alert | Triage | Mark | Suppression | Tracker, Some(span)) =
                (part.kind, &part.span)
                && !self.harness.loaded.is_in_packaged(span)
                && seen.insert(place::id(span))
            {
                let is_sigma = self.harness.loaded.sigma.has(span);
                untested
                    .push((is_sigma, Untested { name: part.name.clone(), place: Place::of(span) }));
            }
        }
        // Thousands of Sigma rules would hide the others.
        untested.sort_by(|one, other| (one.0, &one.1.place).cmp(&(other.0, &other.1.place)));
        untested.into_iter().map(|(_, untested)| untested).collect()
    }
}

/// The functions that only tests have.
pub(super) fn test_functions() -> impl Iterator<Item = Function> {
    Shared::default().functions().into_iter()
}

/// Makes each step of each test a probe of the sensor that evaluates it.
pub(super) fn add_probes(sensors: &mut [SensorModel]) {
    script::add_probes(sensors, &mut Diagnostics::default());
}

impl Harness {
    fn engine(&self, snapshot: &Snapshot) -> Engine {
        Engine::with_snapshot(Arc::clone(&self.compiled), snapshot.clone())
    }
}

impl fmt::Debug for Tests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tests").field("count", &self.scripts.len()).finish_non_exhaustive()
    }
}
