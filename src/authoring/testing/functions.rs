//! The functions that only tests have, and the way a test picks the step to evaluate.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::authoring::walk::{self, MARK_PREFIX};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::Function;
use crate::functions::BUILTINS;
use crate::sensor::model::SensorModel;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::TestStep;
use crate::value::{Error, OwnedValue, Value};

const FIRED: &str = "FIRED";
const EMITTED: &str = "EMITTED";
const WANTED_IS_BELOW: &str = "the wanted step is below";

/// What the running test knows.
#[derive(Default)]
pub(super) struct TestContext {
    /// Which of the sensor's test steps its probe evaluates, if any.
    pub wanted: Option<usize>,
    /// The names of what fired for the last event.
    pub fired: Vec<String>,
    /// Each finding so far, after its tracker's name.
    pub findings: Vec<(String, OwnedValue)>,
}

#[derive(Clone, Default)]
pub(super) struct Shared(Arc<Mutex<TestContext>>);

impl Shared {
    pub fn get(&self) -> MutexGuard<'_, TestContext> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn functions(&self) -> [Function; 3] {
        let [rules, trackers, steps] = [(); 3].map(|()| self.clone());
        [
            Function::new(FIRED, &["name"], "", move |arguments, arena| {
                let name = short(arguments[0].to_text(arena)?);
                Ok(rules.get().fired.iter().any(|fired| short(fired) == name).into())
            }),
            Function::new(EMITTED, &["tracker"], "", move |arguments, arena| {
                let name = arguments[0].to_text(arena)?;
                let known = trackers.get();
                let its_own = known.findings.iter().filter(|(tracker, _)| tracker == name);
                arena.try_list(its_own.map(|(_, finding)| finding.get().copy_into(arena)))
            }),
            Function::new(WANTED_IS_BELOW, &["position"], "", move |arguments, _| {
                let wanted = steps.get().wanted.ok_or_else(|| Error::new("no step is wanted"))?;
                Ok(Value::Bool(Some(wanted as i64) < arguments[0].as_int()))
            }),
        ]
    }
}

/// One probe that evaluates only the wanted one of `steps`, which are numbered from `first`. So a
/// sensor is compiled once, and an event costs the same however many tests there are.
pub(super) fn selector(steps: &[&Expr], first: usize, span: &Span) -> Expr {
    let node = |kind| Expr { kind, span: span.clone() };
    let (low, high) = match steps {
        [] => return node(ExprKind::Null),
        [only] => return (*only).clone(),
        _ => steps.split_at(steps.len() / 2),
    };
    let middle = first + low.len();
    let is_low = node(ExprKind::Call {
        function: Name { text: WANTED_IS_BELOW.into(), span: span.clone() },
        arguments: vec![node(ExprKind::Int(middle as i64))],
    });
    node(ExprKind::Choice {
        arms: vec![(is_low, selector(low, first, span))],
        otherwise: Some(Box::new(selector(high, middle, span))),
    })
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
            Some(Diagnostic::error(message).at(span).did_you_mean(text, known.iter().copied()))
        }
        _ => None,
    });
    problems.collect()
}

/// Calls of `FIRED` and `EMITTED` that name nothing, or stand outside a test.
pub(super) fn misuses(model: &SensorModel) -> Vec<Diagnostic> {
    let rules: Vec<_> = walk::rule_names(model).collect();
    let marks = walk::statements(model).filter(|statement| walk::is_mark(statement));
    let firing: HashSet<_> = (rules.iter().map(String::as_str))
        .chain(marks.map(|mark| short(&mark.name.text)))
        .chain(model.suppressions.iter().map(|suppression| &*suppression.name.text))
        .collect();
    let trackers: HashSet<_> = model.trackers.iter().map(|tracker| &*tracker.name.text).collect();

    let mut problems: Vec<_> = calls(walk::outside_tests(model))
        .map(|(function, _)| {
            Diagnostic::error(format_args!("only a test can call `{}`", function.text))
                .at(&function.span)
        })
        .collect();
    for (function, argument) in calls(walk::in_tests(model)) {
        let (kind, known, other, others) = match &*function.text {
            FIRED => ("rule, threat mark or suppression", &firing, EMITTED, &trackers),
            _ => ("tracker", &trackers, FIRED, &firing),
        };
        let problem = match &argument.kind {
            ExprKind::Text(name) if known.contains(short(name)) => continue,
            ExprKind::Text(name) => {
                let sensor = &model.name.text;
                let problem = Diagnostic::error(format_args!(
                    "the sensor `{sensor}` has no {kind} named `{name}`"
                ));
                if others.contains(&**name) {
                    problem.help(format_args!("ask about `{name}` with {other}"))
                } else {
                    problem.did_you_mean(name, known.iter().copied())
                }
            }
            _ => Diagnostic::error(format_args!("`{}` takes a name in quotes", function.text)),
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
