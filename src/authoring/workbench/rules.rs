//! One version of the rules, whether or not it loads.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Cancel, Corpus, Project, Refusal};
use crate::authoring::{TestResult, Tests, check};
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::engine::{Engine, Evaluation, Expression};
use crate::eval::CompileOptions;
use crate::load::{LoadedRules, Sources};
use crate::model::SensorModel;
use crate::resources::Snapshot;
use crate::runtime::PartKind;
use crate::syntax::ast::Name;
use crate::syntax::{parse_expression, with_deep_stack};

/// How many events are tried between two looks at a [`Cancel`].
pub(super) const CANCEL_INTERVAL: usize = 1024;

/// The rules of a [`Project`] at one moment.
pub struct Rules {
    pub(super) project: Project,
    pub(super) config: Config,
    pub(super) loaded: LoadedRules,
    /// What was read of the project, even if the packaged sensors stand in for it.
    sources: Sources,
    built: Result<(Arc<Compiled>, Engine), Diagnostics>,
}

/// Which event to find.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EventQuery {
    /// The number of the first event to try. The search goes round past either end.
    pub from: i64,
    /// Whether to search towards the start.
    pub backwards: bool,
    /// The sensor that must take it.
    pub sensor: Option<String>,
    /// A rule, mark or suppression that must fire or fail on it.
    pub rule: Option<String>,
    /// Whether it must be an alert.
    pub only_alerts: bool,
    /// An expression that must hold for it as it comes out, unless that is blank.
    pub filter: String,
}

impl Rules {
    pub(super) fn new(
        project: Project,
        config: Config,
        loaded: LoadedRules,
        sources: Sources,
        previous: Option<&Self>,
    ) -> Self {
        let snapshot = previous.map(Self::snapshot).unwrap_or_default();
        let built = Compiled::new(&loaded, &config, CompileOptions::default())
            .and_then(|it| Ok((Arc::clone(&it), Engine::with_resources(it, &snapshot)?)));
        Self { project, config, loaded, sources, built }
    }

    /// The engine, if they load.
    pub fn engine(&self) -> Result<&Engine, Refusal> {
        Ok(&self.built.as_ref().map_err(Clone::clone)?.1)
    }

    /// Why they do not load; or, if they do, the warnings.
    pub fn problems(&self) -> &[Diagnostic] {
        self.built.as_ref().map_or_else(|errors| &errors.0[..], |(_, engine)| engine.warnings())
    }

    /// Whether they load, and their files, tables and databases are still the same.
    pub fn are_current(&self) -> bool {
        let Ok((compiled, Engine { snapshot, .. })) = &self.built else { return false };
        let is_same = |now: Snapshot| {
            now.tables.is_same_version(&snapshot.tables)
                && now.databases.is_same_version(&snapshot.databases)
        };
        self.sources.are_current(self.project.config().source_reader())
            && Snapshot::load(&compiled.needs, &self.config.settings, snapshot, &mut Vec::new())
                .is_ok_and(is_same)
    }

    /// The names of the files that may be edited.
    pub fn writable_files(&self) -> Vec<String> {
        let names = self.files().map(|path| self.project.name(&path.to_string_lossy()));
        names.filter(|name| self.project.writable(name).is_ok()).collect()
    }

    /// What `check` finds, and how the tests of one sensor go.
    pub fn check(
        &self,
        sensor: Option<&str>,
        cancel: Cancel<'_>,
    ) -> Result<(Diagnostics, Vec<TestResult>), Refusal> {
        let problems = check(&self.config, None).problems;
        if cancel() {
            return Err(Refusal::Cancelled);
        }
        let tests = Tests::compile(self.models(), &self.config).ok();
        let results = tests.map(|tests| tests.run(|own, _| Some(own) == sensor && !cancel()));
        Ok((problems, results.unwrap_or_default()))
    }

    /// Compiles an expression that can use the tables of every sensor.
    pub fn expression(&self, text: &str) -> Result<Expression, Refusal> {
        with_deep_stack(|| {
            let tree = parse_expression(&Source::new("expression", text));
            let tree = tree.map_err(Diagnostics::from)?;
            let mut all = SensorModel::new(Name { text: String::new(), span: tree.span.clone() });
            all.tables = self.loaded.sensors.iter().flat_map(|it| it.tables.clone()).collect();
            Ok(Expression::beside(&tree, &all, &self.config, &self.snapshot())?)
        })
    }

    /// The number of the nearest event that fits.
    pub fn find(
        &self,
        corpus: &Corpus,
        query: &EventQuery,
        cancel: Cancel<'_>,
    ) -> Result<Option<usize>, Refusal> {
        let filter = self.filter(&query.filter)?;
        let mut filter = filter.as_ref().map(Expression::evaluator);
        let mut fits = |event: Evaluation<'_>| {
            let failed = event.failures().map(|(part, _)| part);
            let mut parts = event.fired().chain(failed).filter(|it| it.kind != PartKind::Event);
            query.sensor.as_deref().is_none_or(|sensor| event.sensor() == Some(sensor))
                && (!query.only_alerts || event.outcome().is_alert)
                && query.rule.as_ref().is_none_or(|rule| parts.any(|part| part.name == *rule))
                && filter
                    .as_mut()
                    .is_none_or(|it| it.eval(event.json(), |v| v.is_true()) == Ok(true))
        };
        let mut handle = self.engine()?.handle();
        let mut out = Vec::new();
        let count = corpus.len() as i64;
        for tried in 0..count {
            if (tried as usize).is_multiple_of(CANCEL_INTERVAL) && cancel() {
                return Err(Refusal::Cancelled);
            }
            let step = if query.backwards { -tried } else { tried };
            let number = query.from.wrapping_add(step).rem_euclid(count) as usize;
            let (_, json) = corpus.get(number).expect("it is less than their number");
            out.clear();
            if handle.run(json.into(), &mut out).is_ok_and(&mut fits) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// A blank filter is none.
    pub(super) fn filter(&self, text: &str) -> Result<Option<Expression>, Refusal> {
        (!text.trim().is_empty()).then(|| self.expression(text)).transpose()
    }

    /// The files and folders that were read.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.paths().map(|path| &**path)
    }

    pub(super) fn model(&self, sensor: &str) -> Option<&SensorModel> {
        self.loaded.sensors.iter().find(|model| model.name.text == sensor)
    }

    /// A copy, to be compiled in another way.
    pub(super) fn models(&self) -> LoadedRules {
        LoadedRules { sensors: self.loaded.sensors.clone(), ..LoadedRules::default() }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.built.as_ref().map(|(_, engine)| engine.snapshot.clone()).unwrap_or_default()
    }
}
