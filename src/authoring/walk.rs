//! The expressions of a sensor, and the names that they read.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::Span;
use crate::event::prefixes;
use crate::sensor::model::{SensorModel, Statement, StatementKind};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::{Definition, Scoring, TestStep};

pub(super) const MARK_PREFIX: &str = "threatintels.";

/// An expression and everything inside it, in source order.
pub(super) fn parts(expression: &Expr) -> impl Iterator<Item = &Expr> {
    let mut pending = vec![expression];
    std::iter::from_fn(move || {
        let part = pending.pop()?;
        pending.extend(part.children().into_iter().rev());
        Some(part)
    })
}

/// A dotted name, and then each of its prefixes.
pub(super) fn lineage(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(prefixes(name).rev())
}

pub(super) fn statements(model: &SensorModel) -> impl Iterator<Item = &Statement> {
    model.stages.iter().flat_map(|stage| stage.groups.iter().flatten())
}

pub(super) fn is_mark(statement: &Statement) -> bool {
    match statement.kind {
        StatementKind::Mark => true,
        StatementKind::Field => statement.name.text.starts_with(MARK_PREFIX),
        StatementKind::Let => false,
    }
}

/// What messages call each rule: its name, or else its number.
pub(super) fn rule_names(model: &SensorModel) -> impl Iterator<Item = String> {
    model.rules.iter().zip(1..).map(|(rule, number)| match &rule.name {
        Some(name) => name.text.clone(),
        None => format!("rule {number}"),
    })
}

pub(super) fn clauses(scoring: &Scoring) -> impl Iterator<Item = &Expr> {
    [&scoring.score, &scoring.reason, &scoring.tags].into_iter().flatten()
}

/// The expressions that read an event which the sensor has taken.
pub(super) fn on_events(model: &SensorModel) -> impl Iterator<Item = &Expr> {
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
        .chain(trackers)
}

/// Every expression that runs, which leaves out definitions and tests.
pub(super) fn running(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    let trackers = model.trackers.iter();
    let on_windows = trackers
        .flat_map(|tracker| [&tracker.emit_when].into_iter().chain(clauses(&tracker.scoring)));
    model.when.iter().chain(on_events(model)).chain(on_windows)
}

pub(super) fn outside_tests(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    model.definitions.iter().map(|definition| &definition.body).chain(running(model))
}

/// The expression of each step of each test, in order.
pub(super) fn in_tests(model: &SensorModel) -> impl Iterator<Item = &Expr> {
    model.tests.iter().flat_map(|test| &test.steps).map(|step| match step {
        TestStep::With { rows: value, .. } | TestStep::Given(value) | TestStep::Expect(value) => {
            value
        }
    })
}

/// The `const`s and `def`s of a sensor.
pub(super) struct Definitions<'m>(HashMap<&'m str, &'m Definition>);

/// What expressions depend on, through the definitions that they use.
#[derive(Default)]
pub(super) struct Reads<'m> {
    /// Fields and variables, with the place of each mention.
    pub names: Vec<(&'m str, &'m Span)>,
    pub definitions: HashSet<&'m str>,
    /// Whether `_` is read.
    pub whole_event: bool,
}

impl<'m> Definitions<'m> {
    pub fn of(model: &'m SensorModel) -> Self {
        Self(model.definitions.iter().map(|found| (&*found.name.text, found)).collect())
    }

    pub fn get(&self, name: &str) -> Option<&'m Definition> {
        self.0.get(name).copied()
    }

    pub fn reads(&self, expressions: impl IntoIterator<Item = &'m Expr>) -> Reads<'m> {
        let mut walk = Walk {
            definitions: self,
            reads: Reads::default(),
            parameters: Vec::new(),
            unvisited: Vec::new(),
        };
        expressions.into_iter().for_each(|expression| walk.visit(expression));
        while let Some(definition) = walk.unvisited.pop() {
            walk.within(definition.parameters.as_deref().unwrap_or_default(), &definition.body);
        }
        walk.reads
    }
}

struct Walk<'d, 'm> {
    definitions: &'d Definitions<'m>,
    reads: Reads<'m>,
    parameters: Vec<&'m str>,
    unvisited: Vec<&'m Definition>,
}

impl<'m> Walk<'_, 'm> {
    fn visit(&mut self, expression: &'m Expr) {
        match &expression.kind {
            ExprKind::Name(name) => self.read(name, &expression.span),
            ExprKind::WholeEvent => self.reads.whole_event = true,
            ExprKind::Lambda { parameters, body } => return self.within(parameters, body),
            ExprKind::Call { function, .. } => {
                if let Some(definition) = self.definitions.get(&function.text) {
                    self.follow(definition);
                }
            }
            _ => {}
        }
        expression.children().into_iter().for_each(|child| self.visit(child));
    }

    fn within(&mut self, parameters: &'m [Name], body: &'m Expr) {
        let outer = self.parameters.len();
        self.parameters.extend(parameters.iter().map(|parameter| &*parameter.text));
        self.visit(body);
        self.parameters.truncate(outer);
    }

    fn read(&mut self, name: &'m str, span: &'m Span) {
        if lineage(name).any(|prefix| self.parameters.contains(&prefix)) {
            return;
        }
        let mut defined = lineage(name).filter_map(|prefix| self.definitions.get(prefix));
        match defined.find(|definition| definition.parameters.is_none()) {
            Some(constant) => self.follow(constant),
            None => self.reads.names.push((name, span)),
        }
    }

    fn follow(&mut self, definition: &'m Definition) {
        if self.reads.definitions.insert(&definition.name.text) {
            self.unvisited.push(definition);
        }
    }
}
