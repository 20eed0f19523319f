//! Running the scripts of tests, one after another.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;

use indexmap::IndexSet;

use super::script::{Action, Script};
use super::{EMPTY_EVENT, FailedExpectation, Harness, TestResult, functions};
use crate::authoring::constants::Constants;
use crate::authoring::place::{self, Place, SpanId};
use crate::authoring::runner::Runner;
use crate::authoring::steps::{Answer, Recording};
use crate::compile::Compiled;
use crate::engine::{Engine, Evaluation, Tracked};
use crate::eval::CompileOptions;
use crate::model::Resolver;
use crate::model::walk;
use crate::runtime::Part;
use crate::syntax::ast::Expr;

/// Tracing an event runs every rule, so only this many failures show the values of their parts.
const MAX_TRACED_FAILURES: usize = 100;

/// Tests run on the same programs as events do. An `expect` that fails is run again with tracing.
pub(super) struct TestRunner<'h> {
    harness: &'h Harness,
    runner: Runner,
    traced: Option<Arc<Compiled>>,
    failures: usize,
    /// What has fired in the running test.
    fired: HashSet<SpanId>,
}

impl<'h> TestRunner<'h> {
    pub fn new(harness: &'h Harness) -> Self {
        let runner = Runner::new(harness.engine(&harness.empty));
        Self { harness, runner, traced: None, failures: 0, fired: HashSet::new() }
    }

    pub fn run(&mut self, script: &Script) -> TestResult {
        let harness = self.harness;
        let sensor = script.sensor;
        let mut failures = Vec::new();
        let mut errors = IndexSet::new();
        let (mut last, mut supplied) = (None, None);
        for action in &script.actions {
            // New rows must not change what an `expect` sees of an earlier event.
            if (last.is_none() || matches!(action, Action::Give(..)))
                && let Some(snapshot) = supplied.take()
            {
                self.runner.switch_to(harness.engine(snapshot));
            }
            match action {
                Action::Supply(snapshot) => supplied = Some(&**snapshot),
                Action::Give(taker, event) => {
                    last = Some((*taker, &event[..]));
                    errors.extend(self.give(*taker, event));
                }
                Action::Expect(step, condition) => {
                    let (taker, event) = last.unwrap_or((sensor, EMPTY_EVENT));
                    failures.extend(self.expect(taker, *step, condition, event));
                }
            }
        }
        self.reset(script);

        let model = &harness.loaded.sensors[sensor];
        if !errors.is_empty() && script.reads_errors(&Resolver::of(model)) {
            errors.clear();
        }
        let name = &model.tests[script.test].name;
        TestResult {
            sensor: model.name.text.clone(),
            name: name.text.clone(),
            place: Place::of(&name.span),
            failures,
            errors: errors.into_iter().collect(),
            fired: std::mem::take(&mut self.fired),
        }
    }

    /// Leaves nothing of one test for the next.
    fn reset(&mut self, script: &Script) {
        *self.harness.shared.get() = Default::default();
        self.runner.empty_trackers();
        if script.actions.iter().any(|action| matches!(action, Action::Supply(_))) {
            self.runner.switch_to(self.harness.engine(&self.harness.empty));
        }
    }

    /// Runs an event, and tells what failed on it.
    fn give(&mut self, sensor: usize, event: &[u8]) -> IndexSet<String> {
        let mut errors = IndexSet::new();
        let mut fail = |part: &Part, error: &dyn Display| {
            errors.insert(format!("`{}` failed: {error}", part.name));
        };
        let parts = &self.harness.compiled.parts.0;
        let mut record = |output: &Evaluation<'_>| {
            self.harness.shared.get().record(output);
            self.fired.extend(output.fired().flat_map(|part| &part.span).map(place::id));
        };
        let ran = self.runner.through(sensor).run(event, |output| {
            record(output);
            output.failures().for_each(|(part, error)| fail(part, error));
        });
        self.runner.track(|tracked| match tracked {
            Tracked::Finding(finding) => {
                record(finding);
                finding.failures().for_each(|(part, error)| fail(part, error));
            }
            Tracked::Failed(part, error) => fail(&parts[part], error),
            Tracked::Rejected(part, reason) => fail(part, &reason),
        });
        errors.extend(ran.err().map(|reason| format!("the event was rejected: {reason}")));
        errors
    }

    fn expect(
        &mut self,
        sensor: usize,
        step: usize,
        condition: &Expr,
        event: &[u8],
    ) -> Option<FailedExpectation> {
        let answer = Answer::from(self.runner.through(sensor).probe(step, event));
        if answer.is_true() {
            return None;
        }
        let traced = self.trace(sensor, step, event);
        let model = &self.harness.loaded.sensors[sensor];
        let asked: Vec<_> = functions::asked_about(condition).collect();
        let shown = if traced.is_some() { &model.rules[..] } else { &[] };
        let rules = walk::rule_names(model).zip(shown);
        let recording = traced.unwrap_or_default();
        Some(Constants::of(model, &self.harness.config, |constants| FailedExpectation {
            place: Place::of(&condition.span),
            expect: recording.step_giving(answer, condition, constants),
            fired: self.harness.shared.get().fired.iter().map(|it| it.name.clone()).collect(),
            conditions: rules
                .filter(|(name, rule)| {
                    let id = rule.scoring.id.iter().map(|id| &id.text);
                    id.chain([name]).any(|name| asked.contains(&name.as_str()))
                })
                .filter_map(|(name, rule)| Some((name, recording.step(&rule.when, constants)?)))
                .collect(),
        }))
    }

    fn trace(&mut self, sensor: usize, step: usize, event: &[u8]) -> Option<Recording> {
        self.failures += 1;
        if self.failures > MAX_TRACED_FAILURES {
            return None;
        }
        let Harness { loaded, config, .. } = self.harness;
        let traced = self.traced.get_or_insert_with(|| {
            let options = CompileOptions { traced: true, ..CompileOptions::default() };
            Compiled::new(loaded, config, options).expect("it has compiled without tracing")
        });
        let snapshot = self.runner.engine.snapshot.clone();
        let mut runner = Runner::new(Engine::with_snapshot(Arc::clone(traced), snapshot));
        let evaluation = runner.through(sensor).evaluate(event).ok()?;
        // Only the trace is new.
        _ = evaluation.probe(step);
        Some(Recording::new(evaluation.take_trace()))
    }
}
