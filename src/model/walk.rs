//! The expressions of a sensor.

use super::{SensorModel, Statement};
use crate::syntax::ast::{Expr, Name};
use crate::syntax::items::{Assignment, Scoring, TestStep, Tracker};
use crate::syntax::names::splits;

/// An expression and everything inside it, in source order.
pub(crate) fn parts(expression: &Expr) -> impl Iterator<Item = &Expr> {
    let mut pending = vec![expression];
    std::iter::from_fn(move || {
        let part = pending.pop()?;
        pending.extend(part.children().into_iter().rev());
        Some(part)
    })
}

/// A dotted name, and then each of its prefixes.
pub(crate) fn lineage(name: &str) -> impl Iterator<Item = &str> {
    splits(name).map(|(prefix, _)| prefix)
}

pub(crate) fn statements(model: &SensorModel) -> impl Iterator<Item = &Statement> {
    model.stages.iter().flat_map(|stage| stage.groups.iter().flatten())
}

/// The conditions and assignments of the shapes, which run before any statement.
pub(crate) fn in_shapes(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    let shapes = model.shapes.iter();
    shapes.flat_map(|it| [&it.when].into_iter().chain(it.assignments.iter().map(|it| &it.value)))
}

/// The fields that some shape assigns.
pub(crate) fn shaped_fields(model: &SensorModel) -> impl Iterator<Item = &Assignment> {
    model.shapes.iter().flat_map(|shape| &shape.assignments).filter(|it| !it.is_let)
}

/// What messages call each rule: its name, or else its number.
pub(crate) fn rule_names(model: &SensorModel) -> impl Iterator<Item = String> {
    model.rules.iter().zip(1..).map(|(rule, number)| match &rule.name {
        Some(name) => name.text.clone(),
        None => format!("rule {number}"),
    })
}

/// The ids of the rules that have one.
pub(crate) fn rule_ids(model: &SensorModel) -> impl Iterator<Item = &Name> {
    model.rules.iter().flat_map(|rule| &rule.scoring.id)
}

pub(crate) fn clauses(scoring: &Scoring) -> impl Iterator<Item = &Expr> {
    [&scoring.score, &scoring.reason, &scoring.tags].into_iter().flatten()
}

/// The expressions that read an event which the sensor has taken.
pub(crate) fn on_events(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    let rules = model.rules.iter();
    let trackers = model.trackers.iter().flat_map(|tracker| {
        let aggregated = tracker.aggregates.iter().map(|aggregate| &aggregate.value);
        tracker.when.iter().chain(&tracker.per).chain(aggregated)
    });
    statements(model)
        .map(|statement| &statement.value)
        .chain(rules.flat_map(|rule| [&rule.when].into_iter().chain(clauses(&rule.scoring))))
        .chain(model.suppressions.iter().map(|suppression| &suppression.when))
        .chain(&model.time)
        .chain(&model.entity)
        .chain(trackers)
}

/// The expressions of the `logsource` lines, which run only for the sake of Sigma rules.
pub(crate) fn in_logsources(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    let lines = model.logsources.iter();
    lines.flat_map(|line| line.when.iter().chain(line.renames.iter().map(|it| &it.value)))
}

/// The expressions that read the fields of a tracker's finding.
pub(crate) fn on_windows(tracker: &Tracker) -> impl Iterator<Item = &Expr> {
    [&tracker.emit_when].into_iter().chain(&tracker.entity).chain(clauses(&tracker.scoring))
}

/// Every expression that may run, which leaves out definitions and tests.
pub(crate) fn running(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    let on_windows = model.trackers.iter().flat_map(on_windows);
    let first = model.when.iter().chain(in_shapes(model));
    first.chain(on_events(model)).chain(in_logsources(model)).chain(on_windows)
}

pub(crate) fn outside_tests(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    model.definitions.iter().map(|definition| &definition.body).chain(running(model))
}

/// The expression of each step of each test, in order.
pub(crate) fn in_tests(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    model.tests.iter().flat_map(|test| &test.steps).map(TestStep::value)
}
