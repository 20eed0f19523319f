//! What the sensors hold, with how often each part fired.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;

use super::{Rules, Run};
use crate::authoring::Place;
use crate::diagnostic::{Source, Span};
use crate::model::{SensorModel, walk};
use crate::syntax::items::{Rule, Scoring, Tracker};

/// A sensor in the list of all.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SensorSummary {
    /// Its name.
    pub name: String,
    /// The name of its file.
    pub file: String,
    /// Whether it takes the findings of a tracker.
    pub is_tracker: bool,
    /// The events and findings that it took.
    pub events: u64,
    /// Those that are alerts.
    pub alerts: u64,
    /// How often a part of it failed.
    pub errors: u64,
    /// The number of its `alert` and `triage` rules.
    pub rules: usize,
    /// The number of its Sigma rules.
    pub sigma_rules: usize,
    /// The number of its trackers.
    pub trackers: usize,
    /// The number of its tests.
    pub tests: usize,
}

/// Something with a name in a sensor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Item {
    /// The word that opens it; or `sigma`, `mark`, or `field` for an assignment that has failed.
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// Where it is written, with the file by its name in the project.
    #[serde(flatten)]
    pub place: Place,
    /// How often it fired, if it can.
    pub hits: Option<u64>,
    /// How often it failed.
    pub errors: u64,
    /// The message of its first failure.
    pub first_error: Option<String>,
    /// Who wrote a Sigma rule.
    pub author: Option<String>,
    /// The level of a Sigma rule.
    pub level: Option<&'static str>,
}

/// A table that some sensor has a `table` line for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeclaredTable {
    /// Its file, unless it is in the store.
    pub file: Option<String>,
    /// Those sensors.
    pub sensors: Vec<String>,
}

impl Rules {
    /// Every sensor, in the order in which they are tried.
    pub fn sensors(&self, run: &Run) -> Vec<SensorSummary> {
        let summaries = self.loaded.sensors.iter().map(|model| {
            let name = model.name.text.clone();
            let (events, alerts) = run.taken_by(&name);
            let parts = run.counters.parts.iter().filter(|((sensor, _), _)| *sensor == name);
            SensorSummary {
                file: self.project.name(model.name.span.source().name()),
                is_tracker: self.tracker(&name).is_some(),
                events,
                alerts,
                errors: parts.map(|(_, count)| count.errors).sum(),
                rules: model.rules.len(),
                sigma_rules: self.sigma_rules(&name).len(),
                trackers: model.trackers.len(),
                tests: model.tests.len(),
                name,
            }
        });
        summaries.collect()
    }

    /// The items of a sensor. One that takes a tracker's findings has that tracker too.
    pub fn items(&self, sensor: &str, run: &Run) -> Vec<Item> {
        let mut names = BTreeMap::new();
        let mut item = |kind, name: &str, span: &Span| {
            let file = names
                .entry(Arc::as_ptr(span.source()))
                .or_insert_with(|| self.project.name(span.source().name()));
            let count = |owner: &str| run.counters.parts.get(&(owner.to_owned(), name.to_owned()));
            // A tracker that sensors share belongs to none of them.
            let count = count(sensor).or_else(|| count("").filter(|_| kind == "track"));
            let count = count.filter(|_| !matches!(kind, "test" | "const" | "def"));
            let hits = match kind {
                "track" => Some(run.counters.trackers.get(name).map_or(0, |it| it.findings)),
                "alert" | "triage" | "sigma" | "mark" | "suppress" => {
                    Some(count.map_or(0, |it| it.hits))
                }
                _ => None,
            };
            Item {
                kind,
                name: name.to_owned(),
                place: Place { file: file.clone(), line: span.line() },
                hits,
                errors: count.map_or(0, |count| count.errors),
                first_error: count.and_then(|count| count.first_error.clone()),
                author: None,
                level: None,
            }
        };
        let credited = |item: Item, scoring: &Scoring| Item {
            author: scoring.author.clone(),
            level: scoring.level,
            ..item
        };
        let mut items = Vec::new();
        let trackers = self.model(sensor).into_iter().flat_map(|model| &model.trackers);
        for Tracker { name, scoring, .. } in self.tracker(sensor).into_iter().chain(trackers) {
            items.push(credited(item("track", &name.text, &name.span), scoring));
        }
        for Rule { name, span, scoring, .. } in self.sigma_rules(sensor) {
            items
                .extend(name.iter().map(|name| credited(item("sigma", &name.text, span), scoring)));
        }
        let Some(model) = self.model(sensor) else { return items };
        for (name, rule) in walk::rule_names(model).zip(&model.rules) {
            items.push(item(if rule.raises_alert { "alert" } else { "triage" }, &name, &rule.span));
        }
        let choice =
            model.when.iter().map(|when| ("sensor", format!("sensor {sensor}"), &when.span));
        let statements = walk::statements(model).map(|it| {
            (if it.is_mark() { "mark" } else { "field" }, it.name.text.clone(), &it.name.span)
        });
        let may_fail = choice.chain(statements).map(|(kind, name, span)| item(kind, &name, span));
        items.extend(may_fail.filter(|item| item.kind == "mark" || item.errors > 0));
        let definitions = model.definitions.iter();
        let named = (model.suppressions.iter().map(|it| ("suppress", &it.name)))
            .chain(model.tests.iter().map(|it| ("test", &it.name)))
            .chain(
                definitions.map(|it| (it.parameters.as_ref().map_or("const", |_| "def"), &it.name)),
            );
        items.extend(named.map(|(kind, name)| item(kind, &name.text, &name.span)));
        items
    }

    /// The sensors that have something from a file.
    pub fn sensors_with(&self, file: &str) -> Vec<&str> {
        let has_file = |model: &&SensorModel| {
            let expressions = walk::outside_tests(model).chain(walk::in_tests(model));
            let sigma = self.sigma_rules(&model.name.text).iter().map(|rule| &rule.span);
            let spans =
                [&model.name.span].into_iter().chain(expressions.map(|it| &it.span)).chain(sigma);
            let sources: IndexSet<_> = spans.map(|span| Source::name(span.source())).collect();
            sources.iter().any(|source| self.project.name(source) == file)
        };
        self.loaded.sensors.iter().filter(has_file).map(|model| &*model.name.text).collect()
    }

    /// By name, the tables that sensors declare.
    pub fn tables(&self) -> BTreeMap<String, DeclaredTable> {
        let mut tables = BTreeMap::<_, DeclaredTable>::new();
        for model in &self.loaded.sensors {
            for declaration in model.table_declarations() {
                let table = tables.entry(declaration.name).or_default();
                let file = declaration.file.map(|file| file.display().to_string());
                table.file = table.file.take().or(file);
                table.sensors.push(model.name.text.clone());
            }
        }
        tables
    }

    /// The first `track` block of this name.
    pub(super) fn tracker(&self, name: &str) -> Option<&Tracker> {
        let mut trackers = self.loaded.sensors.iter().flat_map(|model| &model.trackers);
        trackers.find(|tracker| tracker.name.text == name)
    }
}
