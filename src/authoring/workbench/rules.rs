//! One version of the rules, whether or not it loads.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::sigma::{self, SigmaRules};
use super::{Cancel, Corpus, Drafts, Project, Refusal, Run};
use crate::authoring::check::check_loaded;
use crate::authoring::{TestResult, Tests};
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source};
use crate::engine::{Engine, Evaluation, Expression};
use crate::eval::CompileOptions;
use crate::input::FileStamp;
use crate::load::sigma::Collection;
use crate::load::{LoadedRules, Sources, is_sigma};
use crate::model::SensorModel;
use crate::resources::Snapshot;
use crate::runtime::PartKind;
use crate::syntax::ast::Name;
use crate::syntax::items::TestStep;
use crate::syntax::{parse_expression, with_deep_stack};

/// How many events are tried between two looks at a [`Cancel`].
pub(super) const CANCEL_INTERVAL: usize = 1024;

/// The rules of a [`Project`] at one moment.
pub struct Rules {
    pub(super) project: Project,
    pub(super) config: Config,
    pub(super) loaded: LoadedRules,
    /// All of them, even if `built` has only those that matter.
    pub(super) sigma: Arc<SigmaRules>,
    built: Result<(Arc<Compiled>, Engine), Diagnostics>,
    /// What was read of the project, even if the packaged sensors stand in for it.
    sources: Sources,
    /// One for each of its paths; none for drafts, or if a file changed while it was being loaded.
    stamps: Option<Vec<Option<FileStamp>>>,
}

/// Which Sigma rules a load has had.
pub(super) enum Sigma {
    All(Arc<Collection>),
    SomeOf(Arc<SigmaRules>),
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
        project: &Project,
        config: Config,
        mut loaded: LoadedRules,
        sigma: Sigma,
        previous: Option<&Self>,
    ) -> Self {
        let snapshot = previous.map(Self::snapshot).unwrap_or_default();
        let built = Compiled::new(&loaded, &config, CompileOptions::default())
            .and_then(|it| Ok((Arc::clone(&it), Engine::with_resources(it, &snapshot)?)));
        let by_sensor = sigma::take_rules(&mut loaded.sensors);
        let sigma = match sigma {
            Sigma::SomeOf(all) => all,
            Sigma::All(collection) => Arc::new(SigmaRules {
                collection,
                by_sensor,
                engine: built.as_ref().ok().map(|(_, engine)| engine.clone()),
                placeholders: loaded.sigma.placeholders.iter().cloned().collect(),
            }),
        };
        let sources = loaded.sources.clone();
        Self { project: project.clone(), config, loaded, sigma, built, sources, stamps: None }
    }

    /// Notes how the files are now, since reading thousands of them for each request would be slow.
    pub(super) fn watching(self, sources: Sources) -> Self {
        let stamps = sources.paths().map(|path| stamp(path)).collect();
        let is_current = sources.are_current(self.project.config().source_reader());
        Self { sources, stamps: is_current.then_some(stamps), ..self }
    }

    /// The rules that there would be with `drafts` in the place of their files.
    pub(super) fn with_drafts(&self, drafts: &Drafts) -> Result<Self, Refusal> {
        let config = self.project.config_with(drafts)?;
        let collection = Arc::clone(&self.sigma.collection);
        let loaded = config.load_rules_with(&collection);
        Ok(Self::new(&self.project, config, loaded, Sigma::All(collection), Some(self)))
    }

    /// The rules with `drafts` in the place of their files, for running `corpus` and no other events.
    /// `run` is that of these rules over it.
    pub fn edit(
        &self,
        drafts: &Drafts,
        corpus: &Corpus,
        run: &Run,
        cancel: Cancel<'_>,
    ) -> Result<Self, Refusal> {
        if self.config.sigma.is_empty() || self.built.is_err() {
            return self.with_drafts(drafts);
        }
        let config = self.project.config_with(drafts)?;
        let loaded = config.load_rules_with(self.active_sigma(run, corpus, cancel)?);
        let is_enough = self.look_the_same_to_sigma(&loaded);
        let sigma = Sigma::SomeOf(Arc::clone(&self.sigma));
        let edited = Self::new(&self.project, config, loaded, sigma, Some(self));
        // A new `covers` may name a rule that was left out. Any other error needs no more rules.
        let is_enough = match &edited.built {
            Ok(_) => is_enough,
            Err(errors) => errors.0.iter().all(|error| error.code != Some(Code::UnknownName)),
        };
        match is_enough {
            true => Ok(edited),
            false if cancel() => Err(Refusal::Cancelled),
            false => self.with_drafts(drafts),
        }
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
        self.is_unchanged(|_| true)
            && Snapshot::load(&compiled.needs, &self.config.settings, snapshot, &mut Vec::new())
                .is_ok_and(is_same)
    }

    /// The names of the files that may be edited.
    pub fn writable_files(&self) -> Vec<String> {
        let names = self.sources.files().map(|file| self.project.name(file.name()));
        names.filter(|name| !is_sigma(name) && self.project.writable(name).is_ok()).collect()
    }

    /// What `check` finds, and how the tests of one sensor go.
    pub fn check(
        &self,
        sensor: Option<&str>,
        cancel: Cancel<'_>,
    ) -> Result<(Diagnostics, Vec<TestResult>), Refusal> {
        if cancel() {
            return Err(Refusal::Cancelled);
        }
        let named = self.sigma.collection.subset(&sigma::named_rules(&self.loaded.sensors));
        let mut loaded = self.config.load_rules_with(&named);
        // An edit here cannot fix a Sigma rule.
        loaded.sigma.skipped.clear();
        loaded.sigma.placeholders.extend(self.sigma.placeholders.iter().cloned());
        let problems = check_loaded(loaded, &self.config, None).problems;
        let Some(tested) = sensor.and_then(|it| self.model(it)).filter(|it| !it.tests.is_empty())
        else {
            return Ok((problems, Vec::new()));
        };
        if cancel() {
            return Err(Refusal::Cancelled);
        }
        let steps = || tested.tests.iter().flat_map(|test| &test.steps);
        let crosses = steps().any(|it| matches!(it, TestStep::Given { sensor: Some(_), .. }));
        let mut models = self.models(|own, _| crosses || own == tested.name.text);
        let own = models.sensors.iter_mut().find(|model| model.name.text == tested.name.text);
        own.into_iter().for_each(|model| model.tests.clone_from(&tested.tests));
        let results = Tests::compile(models, &self.config).map(|tests| tests.run(|_, _| !cancel()));
        Ok((problems, results.unwrap_or_default()))
    }

    /// Compiles an expression that can use the tables of every sensor.
    pub fn expression(&self, text: &str) -> Result<Expression, Refusal> {
        with_deep_stack(|| {
            let tree = parse_expression(&Source::new("expression", text))?;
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

    /// The Sigma rules as they were read, unless their files have changed.
    pub(super) fn current_sigma(&self) -> Option<Arc<Collection>> {
        let is_under_sigma =
            |path: &Path| self.config.sigma.iter().any(|root| path.starts_with(root));
        (self.built.is_ok() && self.is_unchanged(is_under_sigma))
            .then(|| Arc::clone(&self.sigma.collection))
    }

    fn is_unchanged(&self, counts: impl Fn(&Path) -> bool) -> bool {
        self.stamps.as_ref().is_some_and(|stamps| {
            self.files().zip(stamps).all(|(path, old)| !counts(path) || stamp(path) == *old)
        })
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.built.as_ref().map(|(_, engine)| engine.snapshot.clone()).unwrap_or_default()
    }
}

fn stamp(path: &Path) -> Option<FileStamp> {
    path.metadata().ok().map(FileStamp::from)
}
