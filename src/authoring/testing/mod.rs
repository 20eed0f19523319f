//! The `test` blocks of rule files.

mod functions;
mod script;

use std::fmt;
use std::sync::Arc;

use functions::Shared;
use indexmap::IndexSet;
use script::{Action, Script};
use serde::Serialize;

use super::constants::Constants;
use super::place::{Locator, Place};
use super::runner::{Output, Runner};
use super::steps::{Recording, Step};
use super::walk::{self, Definitions};
use crate::diagnostic::Diagnostics;
use crate::eval::Options;
use crate::resources::Snapshot;
use crate::sensor::load::{self, Loaded};
use crate::sensor::model::SensorModel;
use crate::sensor::{Compiled, Config, Engine, Route};
use crate::syntax::ast::Expr;
use crate::value::{OwnedValue, Result};

/// What an `expect` sees before the first `given`.
const EMPTY_EVENT: &[u8] = b"{}";

/// The tests of some sensors, ready to run. They use neither the store nor the network.
pub struct Tests {
    bench: Bench,
    scripts: Vec<Script>,
}

/// The sensors, each compiled with a probe that can evaluate any step of its tests.
struct Bench {
    sensors: Vec<SensorModel>,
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
    pub failures: Vec<Unmet>,
    /// Statements and rules that failed on its events, unless it reads `sidereal.errors`.
    pub errors: Vec<String>,
}

/// An `expect` that did not hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unmet {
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
        Self::compile(load::load(config.rules.as_deref(), config.settings.encoding), config)
    }

    pub(super) fn compile(mut loaded: Loaded, config: &Config) -> Result<Self, Diagnostics> {
        let (shared, mut config) = (Shared::default(), config.clone());
        config.functions.extend(shared.functions());
        for model in &mut loaded.sensors {
            loaded.problems.0.extend(functions::misuses(model));
            loaded.problems.0.extend(functions::unknown_tables(model));
            let steps: Vec<_> = walk::in_tests(model).collect();
            model.probes = vec![functions::selector(&steps, 0, &model.name.span)];
        }
        let options = Options { traced: true, ..Options::default() };
        let compiled = Compiled::new(&loaded, &config, options)?;
        let empty = Snapshot::stand_in(&compiled.needs, &[]).map_err(crate::Diagnostic::error)?;
        let bench = Bench { sensors: loaded.sensors, compiled, config, shared, empty };
        Ok(Self { scripts: script::prepare(&bench)?, bench })
    }

    /// Runs, in file order, the tests for which `wanted(sensor, test)` holds.
    pub fn run(&mut self, wanted: impl Fn(&str, &str) -> bool) -> Vec<TestResult> {
        let mut locator = Locator::default();
        let chosen = self.scripts.iter().filter(|script| {
            let model = &self.bench.sensors[script.sensor];
            wanted(&model.name.text, &model.tests[script.test].name.text)
        });
        chosen.map(|script| self.bench.perform(script, &mut locator)).collect()
    }
}

impl Bench {
    fn engine(&self, snapshot: &Snapshot) -> Engine {
        Engine::with_snapshot(Arc::clone(&self.compiled), snapshot.clone())
    }

    /// Evaluates a step of a test as if it stood after the sensor's rules.
    fn evaluate(
        &self,
        runner: &mut Runner,
        sensor: usize,
        step: usize,
        event: &[u8],
    ) -> Result<OwnedValue> {
        self.shared.get().wanted = Some(step);
        let value = runner.probe(Route::To(sensor), event);
        self.shared.get().wanted = None;
        value
    }

    fn perform(&self, script: &Script, locator: &mut Locator) -> TestResult {
        let model = &self.sensors[script.sensor];
        let test = &model.tests[script.test];
        let mut result = TestResult {
            sensor: model.name.text.clone(),
            name: test.name.text.clone(),
            place: locator.place(&test.name.span),
            failures: Vec::new(),
            errors: Vec::new(),
        };
        *self.shared.get() = Default::default();
        let mut runner = Runner::new(self.engine(&self.empty));
        let (mut last, mut supplied, mut errors) = (EMPTY_EVENT, None, IndexSet::new());
        for action in &script.actions {
            // New rows must not change what an `expect` sees of an earlier event.
            if (last == EMPTY_EVENT || matches!(action, Action::Give(_)))
                && let Some(snapshot) = supplied.take()
            {
                runner.switch_to(self.engine(snapshot));
            }
            match action {
                Action::Supply(snapshot) => supplied = Some(snapshot),
                Action::Give(event) => {
                    last = event;
                    errors.extend(self.give(&mut runner, script.sensor, event));
                }
                Action::Expect(step, condition) => {
                    let answer = self.evaluate(&mut runner, script.sensor, *step, last);
                    if !answer.as_ref().is_ok_and(|value| value.get().is_true()) {
                        let recording = Recording::new(runner.handle.trace.take());
                        let place = locator.place(&condition.span);
                        result
                            .failures
                            .push(self.unmet(model, condition, answer, &recording, place));
                    }
                }
            }
        }
        if !errors.is_empty() && !script.reads_errors(&Definitions::of(model)) {
            result.errors.extend(errors);
        }
        result
    }

    /// Runs an event, and tells what failed on it.
    fn give(&self, runner: &mut Runner, sensor: usize, event: &[u8]) -> Vec<String> {
        let note = |output: Output<'_>| {
            let mut known = self.shared.get();
            match output.tracker {
                None => known.fired = output.handle.fired().map(|it| it.name.clone()).collect(),
                Some(tracker) => {
                    let finding = OwnedValue::from_json(output.json()).unwrap_or_default();
                    known.findings.push((tracker.to_owned(), finding));
                }
            }
        };
        runner.handle.take_counters();
        runner.run(Some(Route::To(sensor)), event, note).expect("the script has run it before");
        let counts = runner.handle.take_counters().parts.into_iter();
        let failures = counts.filter_map(|((_, name), count)| Some((name, count.first_error?)));
        failures.map(|(name, error)| format!("`{name}` failed: {error}")).collect()
    }

    fn unmet(
        &self,
        model: &SensorModel,
        condition: &Expr,
        answer: Result<OwnedValue>,
        recording: &Recording,
        place: Place,
    ) -> Unmet {
        let asked: Vec<_> = functions::asked_about(condition).collect();
        let rules = walk::rule_names(model).zip(&model.rules);
        Constants::of(model, &self.config, |constants| Unmet {
            place,
            expect: recording.step_giving(answer.into(), condition, constants),
            fired: self.shared.get().fired.clone(),
            conditions: rules
                .filter(|(name, _)| asked.contains(&name.as_str()))
                .filter_map(|(name, rule)| Some((name, recording.step(&rule.when, constants)?)))
                .collect(),
        })
    }
}

impl fmt::Debug for Tests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tests").field("count", &self.scripts.len()).finish_non_exhaustive()
    }
}
