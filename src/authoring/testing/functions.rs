//! The functions that only tests have.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Evaluation;
use crate::eval::Function;
use crate::functions::BUILTINS;
use crate::model::walk;
use crate::model::{MARK_PREFIX, SensorModel};
use crate::runtime::Part;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::TestStep;
use crate::value::OwnedValue;

const FIRED: &str = "FIRED";
const FIRED_DOC: &str = "Whether this rule, threat mark or suppression fired for the last event.";
const EMITTED: &str = "EMITTED";
const EMITTED_DOC: &str = "The tracker's findings so far in this test, as a list of maps.";

/// What the running test knows.
#[derive(Default)]
pub(super) struct TestContext {
    /// What fired for the last event.
    pub fired: Vec<Part>,
    /// Each finding so far, after its tracker's name.
    pub findings: Vec<(String, OwnedValue)>,
}

impl TestContext {
    pub fn record(&mut self, output: &Evaluation<'_>) {
        match output.tracker() {
            None => self.fired = output.fired().cloned().collect(),
            Some(tracker) => {
                let finding = OwnedValue::from_json(output.json()).unwrap_or_default();
                self.findings.push((tracker.to_owned(), finding));
            }
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Shared(Arc<Mutex<TestContext>>);

impl Shared {
    pub fn get(&self) -> MutexGuard<'_, TestContext> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn functions(&self) -> [Function; 2] {
        let [rules, trackers] = [(); 2].map(|()| self.clone());
        [
            Function::new(FIRED, &["name"], FIRED_DOC, move |arguments, arena| {
                let name = short(arguments[0].to_text(arena)?);
                Ok(rules
                    .get()
                    .fired
                    .iter()
                    .flat_map(Part::names)
                    .any(|fired| short(fired) == name)
                    .into())
            }),
            Function::new(EMITTED, &["tracker"], EMITTED_DOC, move |arguments, arena| {
                let name = arguments[0].to_text(arena)?;
                let known = trackers.get();
                let its_own = known.findings.iter().filter(|(tracker, _)| tracker == name);
                arena.try_list(its_own.map(|(_, finding)| finding.get().copy_into(arena)))
            }),
        ]
    }
}

/// Each `with` that names neither a function, such as `GEOIP`, nor anything that the sensor does.
pub(super) fn unknown_tables(model: &SensorModel) -> Vec<Diagnostic> {
    let mut known = HashSet::new();
    for part in walk::outside_tests(model).chain(walk::in_tests(model)).flat_map(walk::parts) {
        if let ExprKind::Text(text) = &part.kind {
            known.insert(text.as_str());
        }
    }
    known.extend(model.tables.iter().map(|table| &*table.declaration.name.text));
    let functions = BUILTINS.iter().flat_map(|(_, functions)| *functions);
    known.extend(functions.map(|function| -> &str { function.name() }));
    let steps = model.tests.iter().flat_map(|test| &test.steps);
    let problems = steps.filter_map(|step| match step {
        TestStep::With { table: Name { text, span }, .. } if !known.contains(&**text) => {
            let message = format!("the sensor `{}` uses no table `{text}`", model.name.text);
            Some(
                Code::UnknownTable
                    .error(message)
                    .at(span)
                    .did_you_mean(text, known.iter().copied()),
            )
        }
        _ => None,
    });
    problems.collect()
}

/// Calls of `FIRED` and `EMITTED` that name nothing, or stand outside a test.
pub(super) fn misuses(model: &SensorModel, all: &[SensorModel]) -> Vec<Diagnostic> {
    let rules: Vec<_> = walk::rule_names(model).collect();
    let marks = walk::statements(model).filter(|statement| statement.is_mark());
    let firing: HashSet<_> = (rules.iter().map(String::as_str))
        .chain(walk::rule_ids(model).map(|id| &*id.text))
        .chain(marks.map(|mark| short(&mark.name.text)))
        .chain(model.suppressions.iter().map(|suppression| &*suppression.name.text))
        .collect();
    let trackers = all.iter().flat_map(|sensor| &sensor.trackers);
    let trackers: HashSet<_> = trackers.map(|tracker| &*tracker.name.text).collect();

    let mut problems: Vec<_> = calls(walk::outside_tests(model))
        .map(|(function, _)| {
            Code::InvalidTest
                .error(format_args!("only a test can call `{}`", function.text))
                .at(&function.span)
        })
        .collect();
    for (function, argument) in calls(model.probes.iter()) {
        let (kind, known, other, others) = match &*function.text {
            FIRED => ("rule, threat mark or suppression", &firing, EMITTED, &trackers),
            _ => ("tracker", &trackers, FIRED, &firing),
        };
        let problem = match &argument.kind {
            ExprKind::Text(name) if known.contains(short(name)) => continue,
            ExprKind::Text(name) => {
                let sensor = &model.name.text;
                let problem = Code::UnknownName
                    .error(format_args!("the sensor `{sensor}` has no {kind} named `{name}`"));
                if others.contains(&**name) {
                    problem.help(format_args!("ask about `{name}` with {other}"))
                } else {
                    problem.did_you_mean(name, known.iter().copied())
                }
            }
            _ => {
                Code::InvalidTest.error(format_args!("`{}` takes a name in quotes", function.text))
            }
        };
        problems.push(problem.at(&argument.span));
    }
    problems
}

/// The names that an expression passes to `FIRED`.
pub(super) fn asked_about(expression: &Expr) -> impl Iterator<Item = &str> {
    calls([expression].into_iter()).filter_map(|(function, argument)| match &argument.kind {
        ExprKind::Text(name) if function.text == FIRED => Some(name.as_str()),
        _ => None,
    })
}

fn calls<'e>(roots: impl Iterator<Item = &'e Expr>) -> impl Iterator<Item = (&'e Name, &'e Expr)> {
    roots.flat_map(walk::parts).filter_map(|part| match &part.kind {
        ExprKind::Call { function, arguments } if [FIRED, EMITTED].contains(&&*function.text) => {
            Some((function, arguments.first()?))
        }
        _ => None,
    })
}

/// A mark goes by its name with or without the prefix.
fn short(name: &str) -> &str {
    name.strip_prefix(MARK_PREFIX).unwrap_or(name)
}
