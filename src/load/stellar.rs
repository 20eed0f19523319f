//! From the items of `.stellar` files to a sensor.

use std::collections::HashMap;
use std::path::Path;

use super::LoadedRules;
use super::sources::beside;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::event::is_verdict;
use crate::model::{
    Aggregator, GUARD_PREFIX, SensorModel, Stage, Statement, StatementKind, TableModel,
};
use crate::syntax::MAX_ERRORS;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::{Assignment, Item, Logsource, Rule, Suppression};

/// A sensor to which items are being added.
pub(super) struct Assembly<'s> {
    sensor: &'s mut SensorModel,
    /// Whether an item takes the place of one that the sensor came with, if that has its name.
    pub replaces: bool,
    /// The variable that holds the condition under which the items are imported.
    pub guard: Option<Name>,
    /// The named items that are being added.
    added: SensorModel,
    /// Where each line that may appear only once did.
    settings: HashMap<&'static str, Span>,
    statements: Vec<Statement>,
}

impl<'s> Assembly<'s> {
    pub fn new(sensor: &'s mut SensorModel) -> Self {
        let added = SensorModel::new(sensor.name.clone());
        Self {
            sensor,
            replaces: false,
            guard: None,
            added,
            settings: HashMap::new(),
            statements: Vec::new(),
        }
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
            Item::Import { .. } => unreachable!("imports are spliced in first"),
            Item::Extend(_) => {}
            // A `sensor` line in an extension has been reported.
            Item::Sensor { .. } if self.replaces => {}
            Item::Sensor { name, when } => {
                self.once("sensor", &name.span)?;
                self.sensor.name = name;
                self.sensor.when = when;
            }
            Item::Alias(name) => self.sensor.aliases.push(name),
            Item::Shape(shape) => self.added.shapes.push(shape),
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
            Item::Logsource(line) => {
                let when = self.guarded_if_any(line.when);
                self.sensor.logsources.push(Logsource { when, ..line });
            }
            Item::Table(declaration) => {
                let path = declaration.file.as_ref().map(|file| beside(path, &file.text));
                self.added.tables.push(TableModel { declaration, path });
            }
            Item::Definition(definition) => self.added.definitions.push(definition),
            Item::Enrich(assignments) => self.assign(assignments, StatementKind::Field),
            Item::Threat(assignments) => self.assign(assignments, StatementKind::Mark),
            Item::Rule(rule) => {
                self.added.rules.push(Rule { when: self.guarded(rule.when), ..rule })
            }
            Item::Suppression(it) => {
                self.added.suppressions.push(Suppression { when: self.guarded(it.when), ..it });
            }
            Item::Tracker(mut tracker) => {
                // Its `when` is also asked of findings, for which no statement of the sensor runs.
                if tracker.sources.is_empty() {
                    tracker.when = self.guarded_if_any(tracker.when);
                }
                self.added.trackers.push(tracker);
            }
            Item::Test(test) => self.added.tests.push(test),
        }
        Ok(())
    }

    /// Makes the items that follow, which are those of the file at `path`, depend on a condition.
    pub fn add_guard(&mut self, path: &Path, when: Expr) {
        let name =
            Name { text: format!("{GUARD_PREFIX}{}", path.display()), span: when.span.clone() };
        let variable = Assignment { name: name.clone(), value: when, is_let: true };
        self.assign(vec![variable], StatementKind::Let);
        self.guard = Some(name);
    }

    fn guard_value(&self) -> Option<Expr> {
        self.guard.clone().map(|Name { text, span }| Expr { kind: ExprKind::Name(text), span })
    }

    fn guarded_if_any(&self, condition: Option<Expr>) -> Option<Expr> {
        condition.map(|it| self.guarded(it)).or_else(|| self.guard_value())
    }

    fn guarded(&self, condition: Expr) -> Expr {
        let Some(guard) = self.guard_value() else { return condition };
        let span = condition.span.clone();
        let parts = match condition.kind {
            ExprKind::And(parts) => parts,
            _ => vec![condition],
        };
        Expr { kind: ExprKind::And([guard].into_iter().chain(parts).collect()), span }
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
                guard: self.guard.as_ref().map(|guard| guard.text.clone()),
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
        // A sensor's last shape may take whatever is left, so those of an extension go first.
        let known = sensor.shapes.len();
        merger.merge(&mut sensor.shapes, added.shapes, |it| Some(&it.name));
        sensor.shapes.rotate_left(known);
        merger.merge(&mut sensor.tables, added.tables, |it| Some(&it.declaration.name));
        merger.merge(&mut sensor.rules, added.rules, |it| it.name.as_ref());
        merger.merge(&mut sensor.suppressions, added.suppressions, |it| Some(&it.name));
        merger.merge(&mut sensor.trackers, added.trackers, |it| Some(&it.name));
        merger.merge(&mut sensor.tests, added.tests, |it| Some(&it.name));

        let problems = &mut loaded.problems.0;
        problems.extend(repeats("definition", sensor.definitions.iter().map(|it| &it.name)));
        problems.extend(repeats("shape", sensor.shapes.iter().map(|it| &it.name)));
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
