//! Lines and blocks of a rule file that were typed in, and lie on top of a sensor.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::load;
use crate::model::SensorModel;
use crate::syntax::ast::Name;
use crate::syntax::items::Item;
use crate::syntax::parse_items;

/// What was typed in one entry.
#[derive(Clone)]
pub(super) struct Block {
    pub source: Arc<Source>,
    declares: Vec<(Kind, String)>,
}

/// The things of one kind share one set of names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Setting,
    Shape,
    Definition,
    Table,
    Statement,
    Mark,
    Rule,
    Suppression,
    Tracker,
    Test,
}

impl Block {
    pub fn parse(source: Arc<Source>) -> Result<Self, Diagnostics> {
        let (items, problems) = parse_items(&source);
        problems.into_result()?;
        let mut declares = Vec::new();
        for item in &items {
            let mut declare = |kind, name: &str| declares.push((kind, name.to_owned()));
            match item {
                Item::Sensor { name, .. } => {
                    let problem = Diagnostic::error("a `sensor` line belongs in a file");
                    return Err(problem
                        .at(&name.span)
                        .help("choose one with `%sensor NAME`")
                        .into());
                }
                Item::Extend(extend) => {
                    let problem = Diagnostic::error("an `extend` line belongs in a file");
                    let help = "what is typed here extends the sensor of `%sensor NAME`";
                    return Err(problem.at(&extend.span).help(help).into());
                }
                Item::Import { file, .. } => declare(Kind::Setting, &file.text),
                Item::Alias(_) => declare(Kind::Setting, "alias"),
                Item::Shape(shape) => declare(Kind::Shape, &shape.name.text),
                Item::Time(_) => declare(Kind::Setting, "time"),
                Item::Entity(_) => declare(Kind::Setting, "entity"),
                Item::Logsource(line) => {
                    declare(Kind::Setting, &format!("logsource {:?}", line.parts))
                }
                Item::Aggregate(_) => declare(Kind::Setting, "aggregate"),
                Item::Output(_) => declare(Kind::Setting, "output"),
                Item::Definition(definition) => declare(Kind::Definition, &definition.name.text),
                Item::Table(table) => declare(Kind::Table, &table.name.text),
                Item::Enrich(all) => {
                    all.iter().for_each(|it| declare(Kind::Statement, &it.name.text))
                }
                Item::Threat(all) => all.iter().for_each(|it| declare(Kind::Mark, &it.name.text)),
                Item::Rule(rule) => {
                    rule.name.iter().for_each(|name| declare(Kind::Rule, &name.text))
                }
                Item::Suppression(suppression) => {
                    declare(Kind::Suppression, &suppression.name.text)
                }
                Item::Tracker(tracker) => declare(Kind::Tracker, &tracker.name.text),
                Item::Test(test) => declare(Kind::Test, &test.name.text),
            }
        }
        Ok(Self { source, declares })
    }

    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.declares.iter().filter(move |(its, _)| *its == kind).map(|(_, name)| &**name)
    }

    pub fn has_name(&self, wanted: &str) -> bool {
        self.declares.iter().any(|(_, name)| name == wanted)
    }

    /// Whether it holds anything that fires for an event.
    pub fn can_fire(&self) -> bool {
        let fires =
            |kind| matches!(kind, Kind::Mark | Kind::Rule | Kind::Suppression | Kind::Tracker);
        self.declares.iter().any(|(kind, _)| fires(*kind))
    }

    pub fn holds(&self, name: &Name) -> bool {
        Arc::ptr_eq(name.span.source(), &self.source)
    }

    /// Takes the place of an earlier version of itself, or else goes last.
    pub fn join(self, blocks: &mut Vec<Self>) {
        let is_replaced = |old: &Self| old.declares.iter().all(|it| self.declares.contains(it));
        match blocks.iter().position(is_replaced) {
            Some(position) => blocks[position] = self,
            None => blocks.push(self),
        }
    }

    /// Adds it to a sensor, in place of whatever has the same names there.
    pub fn apply(&self, model: &mut SensorModel) -> Result<(), Diagnostics> {
        let stays = |kind, name: &Name| self.names(kind).all(|new| new != name.text);
        model.definitions.retain(|definition| stays(Kind::Definition, &definition.name));
        model.shapes.retain(|shape| stays(Kind::Shape, &shape.name));
        model.tables.retain(|table| stays(Kind::Table, &table.declaration.name));
        model.rules.retain(|rule| rule.name.as_ref().is_none_or(|name| stays(Kind::Rule, name)));
        model.suppressions.retain(|suppression| stays(Kind::Suppression, &suppression.name));
        model.trackers.retain(|tracker| stays(Kind::Tracker, &tracker.name));
        model.tests.retain(|test| stays(Kind::Test, &test.name));
        load::extend(model, &self.source)
    }
}
