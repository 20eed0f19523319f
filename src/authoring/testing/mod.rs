//! The `test` blocks of rule files.

mod functions;
mod player;
mod script;

use std::fmt;
use std::sync::Arc;

use functions::Shared;
use player::Player;
use script::Script;
use serde::Serialize;

use super::place::Place;

use super::steps::Step;
use crate::compile::{Compiled, Config};
use crate::diagnostic::Diagnostics;
use crate::engine::Engine;
use crate::eval::CompileOptions;
use crate::load::LoadedRules;

use crate::resources::Snapshot;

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

    /// Runs, in file order, the tests for which `wanted(sensor, test)` holds.
    pub fn run(&self, wanted: impl Fn(&str, &str) -> bool) -> Vec<TestResult> {
        let mut player = Player::new(&self.harness);
        let chosen = self.scripts.iter().filter(|script| {
            let model = &self.harness.loaded.sensors[script.sensor];
            wanted(&model.name.text, &model.tests[script.test].name.text)
        });
        chosen.map(|script| player.play(script)).collect()
    }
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
