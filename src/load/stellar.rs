//! From the items of `.stellar` files to a sensor.

use std::collections::HashMap;
use std::path::Path;

use super::LoadedRules;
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
    /// Whether an item takes the place of one that the sensor came with, if that has its name.
    pub replaces: bool,
    /// The named items that are being added.
    added: SensorModel,
    /// Where each line that may appear only once did.
    settings: HashMap<&'static str, Span>,
    statements: Vec<Statement>,
}

impl<'s> Assembly<'s> {
    pub fn new(sensor: &'s mut SensorModel) -> Self {
        let added = SensorModel::new(sensor.name.clone());
        Self { sensor, replaces: false, added, settings: HashMap::new(), statements: Vec::new() }
    }

    /// For the items of a file with an `extend` line.
    pub fn replacing(sensor: &'s mut SensorModel) -> Self {
        Self { replaces: true, ..Self::new(sensor) }
    }

    pub fn sensor_name(&self) -> &str {
        &self.sensor.name.text
    }

    /// Adds an item of the rule file at `path`.
    pub fn add(&mut self, item: Item, path: &Path) -> Result<(), Diagnostic> {
        match item {
            Item::Import(_) => unreachable!("imports are spliced in first"),
            Item::Extend(_) => {}
            // A `sensor` line in an extension has been reported.
            Item::Sensor { .. } if self.replaces => {}
            Item::Sensor { name, when } => {
                self.once("sensor", &name.span)?;
                self.sensor.name = name;
                self.sensor.when = when;
            }
            Item::Time(time) => {
                self.once("time", &time.span)?;
                self.sensor.time = Some(time);
            }
            Item::Entity(entity) => {
                self.once("entity", &entity.span)?;
                self.sensor.entity = Some(entity);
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
            Item::Logsource(line) => self.sensor.logsources.push(line),
            Item::Table(declaration) => {
                let path = declaration.file.as_ref().map(|file| beside(path, &file.text));
                self.added.tables.push(TableModel { declaration, path });
            }
            Item::Definition(definition) => self.added.definitions.push(definition),
            Item::Enrich(assignments) => self.assign(assignments, StatementKind::Field),
            Item::Threat(assignments) => self.assign(assignments, StatementKind::Mark),
            Item::Rule(rule) => self.added.rules.push(rule),
            Item::Suppression(suppression) => self.added.suppressions.push(suppression),
            Item::Tracker(tracker) => self.added.trackers.push(tracker),
            Item::Test(test) => self.added.tests.push(test),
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

    /// Completes the sensor, and reports each name that it has twice.
    pub fn finish(self, loaded: &mut LoadedRules) {
        let Self { sensor, replaces, added, statements, .. } = self;
        let problems = &mut loaded.problems.0;
        problems.extend(statements.iter().filter_map(writes_verdict));
        match sensor.stages.last_mut().map(|stage| &mut stage.groups[..]) {
            Some([only]) => only.extend(statements),
            _ => sensor.stages.push(Stage { groups: vec![statements], ..Stage::default() }),
        }
        // The rules that the sensor came with may be a Metron config's, which can share a name.
        problems.extend(repeats("rule", added.rules.iter().flat_map(|rule| &rule.name)));
        let mut merger = Merger { replaces, loaded };
        merger.merge(&mut sensor.definitions, added.definitions, |it| Some(&it.name));
        merger.merge(&mut sensor.tables, added.tables, |it| Some(&it.declaration.name));
        merger.merge(&mut sensor.rules, added.rules, |it| it.name.as_ref());
        merger.merge(&mut sensor.suppressions, added.suppressions, |it| Some(&it.name));
        merger.merge(&mut sensor.trackers, added.trackers, |it| Some(&it.name));
        merger.merge(&mut sensor.tests, added.tests, |it| Some(&it.name));

        let problems = &mut loaded.problems.0;
        problems.extend(repeats("definition", sensor.definitions.iter().map(|it| &it.name)));
        problems.extend(repeats("table", sensor.tables.iter().map(|it| &it.declaration.name)));
        problems.extend(repeats("suppression", sensor.suppressions.iter().map(|it| &it.name)));
        problems.extend(repeats("test", sensor.tests.iter().map(|it| &it.name)));
        problems.extend(repeated_ids(sensor));
        for tracker in &sensor.trackers {
            problems.extend(repeats("aggregate", tracker.aggregates.iter().map(|each| &each.name)));
        }
    }
}

struct Merger<'l> {
    replaces: bool,
    loaded: &'l mut LoadedRules,
}

impl Merger<'_> {
    fn merge<T>(&mut self, items: &mut Vec<T>, added: Vec<T>, name: fn(&T) -> Option<&Name>) {
        let replaceable = items.iter().enumerate().filter(|_| self.replaces);
        let mut earlier: HashMap<_, _> =
            replaceable.filter_map(|(at, item)| Some((name(item)?.text.clone(), at))).collect();
        for item in added {
            let Some(position) = name(&item).and_then(|name| earlier.remove(&name.text)) else {
                items.push(item);
                continue;
            };
            let replaced = std::mem::replace(&mut items[position], item);
            if let Some((old, new)) = name(&replaced).zip(name(&items[position])) {
                self.warn_of_rivals(old, new);
            }
        }
    }

    /// Two extensions that give one name probably do not know of each other.
    fn warn_of_rivals(&mut self, old: &Name, new: &Name) {
        let warning = Code::Duplicate
            .warning(format_args!("this replaces the `{}` of another extension", new.text))
            .at(&new.span)
            .help(format_args!("that one is at {}; rename or remove one of them", old.span));
        if self.loaded.is_in_extension(&old.span) && !self.loaded.warnings.contains(&warning) {
            self.loaded.warnings.push(warning);
        }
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

/// An error for each id that another rule or tracker has too, as its id or as its name.
fn repeated_ids(sensor: &SensorModel) -> Vec<Diagnostic> {
    let rules = sensor.rules.iter().map(|rule| (rule.name.as_ref(), &rule.scoring.id));
    let trackers = sensor.trackers.iter().map(|it| (Some(&it.name), &it.scoring.id));
    let labels = rules.chain(trackers).enumerate();
    let names = labels.clone().filter_map(|(owner, (name, _))| Some((owner, name?)));
    let mut taken: HashMap<_, _> = names.map(|(owner, name)| (&name.text, (owner, name))).collect();
    let repeated = labels.filter_map(|(owner, (_, id))| {
        let id = id.as_ref()?;
        let (first_owner, first) = *taken.entry(&id.text).or_insert((owner, id));
        (first_owner != owner).then(|| {
            Code::Duplicate
                .error(format_args!("`{}` already stands for another rule or tracker", id.text))
                .at(&id.span)
                .help(format_args!("that one is at {}", first.span))
        })
    });
    repeated.take(MAX_ERRORS).collect()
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
