//! From the items of `.stellar` files to a sensor.

use std::collections::HashMap;
use std::path::Path;

use super::sources::beside;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::event::is_verdict;
use crate::model::{Aggregator, SensorModel, Stage, Statement, StatementKind, TableModel};
use crate::syntax::MAX_ERRORS;
use crate::syntax::ast::Name;
use crate::syntax::items::{Assignment, Item};

/// A sensor to which items are being added.
pub(super) struct Assembly<'s> {
    sensor: &'s mut SensorModel,
    /// Where each line that may appear only once did.
    settings: HashMap<&'static str, Span>,
    statements: Vec<Statement>,
    /// How many rules the sensor came with. A Metron config's may share a name.
    earlier_rules: usize,
}

impl<'s> Assembly<'s> {
    pub fn new(sensor: &'s mut SensorModel) -> Self {
        let earlier_rules = sensor.rules.len();
        Self { sensor, settings: HashMap::new(), statements: Vec::new(), earlier_rules }
    }

    /// Adds an item of the rule file at `path`.
    pub fn add(&mut self, item: Item, path: &Path) -> Result<(), Diagnostic> {
        match item {
            Item::Import(_) => unreachable!("imports are spliced in first"),
            Item::Extend(_) => {}
            Item::Sensor { name, when } => {
                self.once("sensor", &name.span)?;
                self.sensor.name = name;
                self.sensor.when = when;
            }
            Item::Time(time) => {
                self.once("time", &time.span)?;
                self.sensor.time = Some(time);
            }
            Item::Aggregate(name) => {
                self.once("aggregate", &name.span)?;
                self.sensor.aggregator = one_of("an aggregator", &name, &Aggregator::NAMED)?;
            }
            Item::Output(name) => {
                self.once("output", &name.span)?;
                let forms = [("flat", false), ("nested", true)];
                self.sensor.nested_output = one_of("a form of output", &name, &forms)?;
            }
            Item::Table(declaration) => {
                let path = declaration.file.as_ref().map(|file| beside(path, &file.text));
                self.sensor.tables.push(TableModel { declaration, path });
            }
            Item::Definition(definition) => self.sensor.definitions.push(definition),
            Item::Enrich(assignments) => self.assign(assignments, StatementKind::Field),
            Item::Threat(assignments) => self.assign(assignments, StatementKind::Mark),
            Item::Rule(rule) => self.sensor.rules.push(rule),
            Item::Suppression(suppression) => self.sensor.suppressions.push(suppression),
            Item::Tracker(tracker) => self.sensor.trackers.push(tracker),
            Item::Test(test) => self.sensor.tests.push(test),
        }
        Ok(())
    }

    fn once(&mut self, word: &'static str, place: &Span) -> Result<(), Diagnostic> {
        let first = self.settings.entry(word).or_insert_with(|| place.clone());
        if first == place {
            return Ok(());
        }
        Err(Code::Duplicate
            .error(format_args!("a sensor can have only one `{word}` line"))
            .at(place)
            .help(format_args!("the first is at {first}")))
    }

    fn assign(&mut self, assignments: Vec<Assignment>, kind: StatementKind) {
        self.statements.extend(assignments.into_iter().map(
            |Assignment { name, value, is_let }| Statement {
                name,
                value,
                kind: if is_let { StatementKind::Let } else { kind },
            },
        ));
    }

    /// Completes the sensor, and gives an error for each name that it has twice.
    pub fn finish(self) -> Vec<Diagnostic> {
        let sensor = self.sensor;
        let reserved: Vec<_> = self.statements.iter().filter_map(writes_verdict).collect();
        match sensor.stages.last_mut().map(|stage| &mut stage.groups[..]) {
            Some([only]) => only.extend(self.statements),
            _ => sensor.stages.push(Stage { groups: vec![self.statements], ..Stage::default() }),
        }
        let mut problems = [
            reserved,
            repeats("definition", sensor.definitions.iter().map(|definition| &definition.name)),
            repeats("table", sensor.tables.iter().map(|table| &table.declaration.name)),
            repeats("rule", sensor.rules[self.earlier_rules..].iter().flat_map(|rule| &rule.name)),
            repeats("suppression", sensor.suppressions.iter().map(|suppress| &suppress.name)),
            repeats("test", sensor.tests.iter().map(|test| &test.name)),
        ]
        .concat();
        for tracker in &sensor.trackers {
            problems.extend(repeats("aggregate", tracker.aggregates.iter().map(|each| &each.name)));
        }
        problems
    }
}

fn writes_verdict(statement: &Statement) -> Option<Diagnostic> {
    let Name { text, span } = &statement.name;
    let is_field = statement.kind == StatementKind::Field && !statement.is_mark();
    (is_field && is_verdict(text)).then(|| {
        Code::ReservedName
            .error(format_args!("`{text}` is written by the engine alone"))
            .at(span)
            .help("score with an `alert` or a `triage` rule, or choose another name")
    })
}

/// An error for each name that an earlier one already has.
pub(super) fn repeats<'n>(kind: &str, names: impl Iterator<Item = &'n Name>) -> Vec<Diagnostic> {
    let mut seen = HashMap::new();
    let repeated = names.filter_map(|name| {
        let first: &Name = seen.entry(&name.text).or_insert(name);
        (!std::ptr::eq(first, name)).then(|| {
            Code::Duplicate
                .error(format_args!("another {kind} is already named `{}`", name.text))
                .at(&name.span)
                .help(format_args!("the first is at {}", first.span))
        })
    });
    repeated.take(MAX_ERRORS).collect()
}

/// The choice that `name` spells, in any letter case.
pub(super) fn one_of<T: Copy>(
    what: &str,
    name: &Name,
    choices: &[(&str, T)],
) -> Result<T, Diagnostic> {
    let chosen = choices.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(&name.text));
    chosen.map(|(_, choice)| *choice).ok_or_else(|| {
        let spellings: Vec<&str> = choices.iter().map(|(spelling, _)| *spelling).collect();
        Code::UnknownName
            .error(format_args!("`{}` is not {what}", name.text))
            .at(&name.span)
            .help(format_args!("write one of {}", spellings.join(", ")))
            .did_you_mean(&name.text, spellings)
    })
}
