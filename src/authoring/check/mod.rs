//! Finding mistakes in rules, from their text and from what they do with sample events.

mod conditions;
mod fields;
mod names;
mod paths;
mod samples;
mod shadows;
mod thresholds;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::testing::Tests;
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Severity, Span};
use crate::engine::Engine;
use crate::eval::CompileOptions;
use crate::formats::Events;
use crate::load::LoadedRules;
use crate::resources::{Needs, Snapshot};

/// What [`check`] looked at, and what it found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Checked {
    /// The errors and then the warnings, each in file order.
    pub problems: Diagnostics,
    /// How many sensors there are.
    pub sensors: usize,
    /// How many `alert` and `triage` rules they have. One that several import counts once.
    pub rules: usize,
    /// How many trackers they have. One that several feed counts once.
    pub trackers: usize,
    /// How many Sigma rules and correlations they have besides.
    pub sigma_rules: usize,
    /// For each logsource that no sensor has, how many Sigma rules want it.
    pub uncovered: BTreeMap<String, usize>,
    /// How many tests they have.
    pub tests: usize,
    /// How many sample events were run.
    pub events: Option<u64>,
}

impl Checked {
    /// How many of the problems are of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.problems.0.iter().filter(|problem| problem.severity == severity).count()
    }
}

/// Looks for everything that would stop the rules or their tests from loading, and for likely
/// mistakes. Without `samples` it needs no GeoIP database.
pub fn check(config: &Config, samples: Option<Events>) -> Checked {
    check_loaded(config.load_rules(), config, samples)
}

pub(super) fn check_loaded(
    mut loaded: LoadedRules,
    config: &Config,
    samples: Option<Events>,
) -> Checked {
    // A run warns of these two, and they are told here in full.
    let skipped = std::mem::take(&mut loaded.sigma.skipped);
    let uncovered = std::mem::take(&mut loaded.sigma.uncovered);
    let mut checked = Checked {
        sensors: loaded.sensors.len(),
        rules: count_rules(&loaded),
        trackers: count_trackers(&loaded),
        sigma_rules: loaded.sigma.loaded,
        uncovered,
        tests: loaded.sensors.iter().map(|model| model.tests.len()).sum(),
        ..Checked::default()
    };
    // What a syntax error has left out would look unused or unassigned.
    let mut problems = if loaded.problems.0.is_empty() { lint(&loaded, config) } else { vec![] };
    if checked.tests > 0 {
        let copy = LoadedRules { sensors: loaded.sensors.clone(), ..LoadedRules::default() };
        problems.extend(Tests::compile(copy, config).err().into_iter().flat_map(|found| found.0));
    }
    let tried = Compiled::new(&loaded, config, CompileOptions::default()).and_then(|compiled| {
        let Some(samples) = samples else {
            return load_tables(&loaded, &compiled, config, &mut problems);
        };
        let engine = Engine::with_resources(Arc::clone(&compiled), &Snapshot::default())?;
        problems.extend_from_slice(engine.warnings());
        checked.events = Some(samples::run(&loaded, config, &engine, samples, &mut problems));
        Ok(())
    });
    problems.extend(tried.err().into_iter().flat_map(|found| found.0));
    problems.retain(|problem| {
        let is_borrowed = |span: &Span| {
            loaded.is_in_packaged(span)
                || loaded.sigma.has(span) && problem.code != Some(Code::FailedOnSamples)
        };
        problem.severity == Severity::Error
            || !problem.span.as_ref().is_some_and(is_borrowed)
            || loaded.warnings.contains(problem)
    });
    problems.extend(skipped);
    checked.problems = Diagnostics(problems).sorted();
    checked.problems.0.sort_by_key(|problem| problem.severity == Severity::Warning);
    checked
}

fn count_rules(loaded: &LoadedRules) -> usize {
    let rules = loaded.sensors.iter().flat_map(|model| &model.rules).filter(|it| !it.is_sigma);
    BTreeSet::from_iter(rules.map(|it| (it.span.source().name(), it.span.range().start))).len()
}

fn count_trackers(loaded: &LoadedRules) -> usize {
    let names = loaded.sensors.iter().flat_map(|model| &model.trackers).map(|it| &it.name);
    BTreeSet::from_iter(names.filter(|it| !loaded.sigma.has(&it.span)).map(|it| &it.text)).len()
}

fn lint(loaded: &LoadedRules, config: &Config) -> Vec<Diagnostic> {
    // With one file, what it imports may well be there for the sake of others.
    let is_folder = |rules| config.source_reader().provider.is_folder(rules);
    let unused = |rules| names::unused(loaded, !loaded.packaged.is_empty() || is_folder(rules));
    // Beside Sigma rules, the packaged sensors lack their tests, which use some of their names.
    let mut warnings = config.rules.as_deref().map(unused).unwrap_or_default();
    warnings.extend_from_slice(&loaded.warnings);
    for model in &loaded.sensors {
        warnings.extend(conditions::duplicates(model));
        warnings.extend(conditions::constants(model, config));
        warnings.extend(conditions::idle_triage(model, &loaded.sensors));
        warnings.extend(conditions::empty_tests(model));
        warnings.extend(names::early_reads(model));
        warnings.extend(paths::mangled(model));
        warnings.extend(thresholds::unreachable(model, config));
    }
    warnings
}

/// A table that is declared `optional` and was never loaded is no mistake in the rules.
fn load_tables(
    loaded: &LoadedRules,
    compiled: &Compiled,
    config: &Config,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostics> {
    let mut needs = Needs { tables: compiled.needs.tables.clone(), ..Needs::default() };
    let declared = loaded.sensors.iter().flat_map(|model| &model.tables).map(|it| &it.declaration);
    needs.tables.expected_absent =
        declared.filter(|table| table.optional).map(|table| table.name.text.clone()).collect();
    Snapshot::load(&needs, &config.settings, &Snapshot::default(), warnings).map(drop)
}
