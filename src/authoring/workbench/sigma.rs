//! Keeping an edit quick when thousands of Sigma rules are loaded.
//!
//! Few of them fire on any corpus. While an edit leaves alone all that they read, the others cannot
//! start to, so they are neither lowered, compiled nor run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::{Cancel, Corpus, Refusal, Rules, Run};
use crate::authoring::Section;
use crate::authoring::editing::sections;
use crate::compile::Compiled;
use crate::engine::Engine;
use crate::eval::CompileOptions;
use crate::load::sigma::Collection;
use crate::load::{LoadedRules, PACKAGED, is_sigma};
use crate::model::{SensorModel, walk};
use crate::syntax::ast::ExprKind;
use crate::syntax::items::Rule;

/// The items that no Sigma rule can read.
const UNREAD: [&str; 5] = ["alert", "triage", "suppress", "track", "test"];

/// All the Sigma rules. They are kept apart from the sensors' models, which are often copied.
pub(super) struct SigmaRules {
    pub collection: Arc<Collection>,
    pub by_sensor: HashMap<String, Vec<Rule>>,
    /// One that has all of them.
    pub engine: Option<Engine>,
    /// The constants that fill their placeholders.
    pub placeholders: Vec<String>,
}

/// The Sigma rules that fire or fail on one corpus, under one version of the rules.
#[derive(Default)]
pub(super) struct Active(OnceLock<Collection>);

impl std::fmt::Debug for Active {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Active").finish_non_exhaustive()
    }
}

impl Rules {
    pub(super) fn sigma_rules(&self, sensor: &str) -> &[Rule] {
        self.sigma.by_sensor.get(sensor).map_or(&[], |rules| rules)
    }

    /// A copy of the sensors without their tests, to be compiled in another way. It has the Sigma
    /// rules that a `covers` names, and those for which `wanted(sensor, rule)` holds.
    pub(super) fn models(&self, wanted: impl Fn(&str, &Rule) -> bool) -> LoadedRules {
        let mut sensors = self.loaded.sensors.clone();
        for model in &mut sensors {
            model.tests.clear();
            let named = named_rules(std::slice::from_ref(model));
            let is_named = |rule: &Rule| {
                rule.name.iter().chain(&rule.scoring.id).any(|name| named.contains(&name.text))
            };
            let rules = self.sigma_rules(&model.name.text).iter();
            let rules = rules.filter(|rule| is_named(rule) || wanted(&model.name.text, rule));
            model.rules.extend(Vec::from_iter(rules.cloned()));
        }
        LoadedRules { sensors, ..LoadedRules::default() }
    }

    /// The Sigma rules that matter in `run`, which is that of these rules over `corpus`.
    pub(super) fn active_sigma<'r>(
        &self,
        run: &'r Run,
        corpus: &Corpus,
        cancel: Cancel<'_>,
    ) -> Result<&'r Collection, Refusal> {
        if let Some(known) = run.active.0.get() {
            return Ok(known);
        }
        let counted = |run: &Run| Vec::from_iter(run.counters.parts.keys().map(|it| it.1.clone()));
        let mut names = named_rules(&self.loaded.sensors);
        names.extend(counted(run));
        // What a suppression cancels is not counted, and `covers all` does not name it either.
        let mut suppressions = self.loaded.sensors.iter().flat_map(|model| &model.suppressions);
        if suppressions.any(|it| it.covers.is_none() && names.contains(&it.name.text)) {
            let mut models = self.models(|_, _| true);
            models.sensors.iter_mut().for_each(|model| model.suppressions.clear());
            let compiled = Compiled::new(&models, &self.config, CompileOptions::default())?;
            let engine = Engine::with_resources(compiled, &self.snapshot())?;
            names.extend(counted(&Run::new(&engine, corpus, cancel)?));
        }
        Ok(run.active.0.get_or_init(|| self.sigma.collection.subset(&names)))
    }

    /// Whether Sigma rules see each event in `edited` as they do in these rules.
    pub(super) fn look_the_same_to_sigma(&self, edited: &LoadedRules) -> bool {
        let takers = |loaded: &LoadedRules| {
            let models = loaded.sensors.iter();
            let takers = models.filter(|model| self.tracker(&model.name.text).is_none());
            Vec::from_iter(takers.map(|model| model.name.text.clone()))
        };
        let [old, new] = [&self.loaded, edited].map(|loaded| self.readable_items(loaded));
        let is_definition = |item: &&ReadableItem| item.defines.is_some();
        let is_shared = |item: &&ReadableItem| old.contains(item) && new.contains(item);
        let is_unread = |item: &ReadableItem| {
            let name = item.defines.as_deref().unwrap_or_default();
            let mut others = old.iter().chain(&new).filter(|it| it.defines != item.defines);
            !others.any(|other| other.text.contains(name))
                && !PACKAGED.iter().any(|(_, text)| text.contains(name))
                && !self.sigma.collection.mentions(name)
        };
        let [old_rest, new_rest] = [&old, &new].map(|it| it.iter().filter(|it| !is_definition(it)));
        let changed = old.iter().chain(&new).filter(is_definition).filter(|it| !is_shared(it));
        takers(&self.loaded) == takers(edited)
            && old_rest.eq(new_rest)
            && changed.into_iter().all(is_unread)
    }

    /// All in the user's files that a Sigma rule might depend on.
    fn readable_items(&self, loaded: &LoadedRules) -> Vec<ReadableItem> {
        let files =
            loaded.sources.files().map(|file| (self.project.name(file.name()), file.text()));
        let files: BTreeMap<_, _> = files.filter(|(name, _)| !is_sigma(name)).collect();
        let mut items = Vec::new();
        for (file, text) in files {
            if !file.to_ascii_lowercase().ends_with(".stellar") {
                let text = text.to_owned();
                items.push(ReadableItem { file, extends: String::new(), defines: None, text });
                continue;
            }
            let all = sections(text);
            let is_heading = |section: &&Section| section.word == "extend";
            let extends = all.iter().find(is_heading).map_or("", |it| &text[it.range.clone()]);
            let readable = all.iter().filter(|it| !is_heading(it) && !UNREAD.contains(&it.word));
            items.extend(readable.map(|section| ReadableItem {
                file: file.clone(),
                extends: extends.to_owned(),
                defines: matches!(section.word, "const" | "def").then(|| section.name.clone()),
                text: text[section.range.clone()].to_owned(),
            }));
        }
        items
    }
}

#[derive(PartialEq)]
struct ReadableItem {
    file: String,
    /// The `extend` line of its file.
    extends: String,
    /// The name of a `const` or a `def`.
    defines: Option<String>,
    text: String,
}

/// Takes the Sigma rules out of the sensors.
pub(super) fn take_rules(sensors: &mut [SensorModel]) -> HashMap<String, Vec<Rule>> {
    let taken = sensors.iter_mut().map(|model| {
        (model.name.text.clone(), model.rules.extract_if(.., |rule| rule.is_sigma).collect())
    });
    taken.collect()
}

/// The names under `covers`, and each text in a test, which may be one for `FIRED`.
pub(super) fn named_rules(sensors: &[SensorModel]) -> HashSet<String> {
    let covers = sensors.iter().flat_map(|it| &it.suppressions).flat_map(|it| &it.covers);
    let parts = sensors.iter().flat_map(walk::in_tests).flat_map(walk::parts);
    let texts = parts.filter_map(|part| match &part.kind {
        ExprKind::Text(text) => Some(text),
        _ => None,
    });
    covers.flatten().map(|name| &name.text).chain(texts).cloned().collect()
}
