//! The expressions of `track` blocks.
//!
//! A tracker belongs to the engine, and goes by its name: sensors that import the same one feed the
//! same windows. Each of them compiles its [`Observers`], which run after triage and leave
//! observations. The [`Condition`] runs wherever the observation's key lives, far from the event.

mod chain;
mod condition;
mod definition;
mod observer;
mod reference;
mod threshold;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use condition::{Condition, Subject};
use definition::TrackerDefinition;
use indexmap::IndexMap;
pub(crate) use observer::{FindingObservers, Observers};
pub use reference::{AGGREGATES, Aggregate};

use crate::diagnostic::{Code, Diagnostic};
use crate::eval::Build;
use crate::model::SensorModel;
use crate::runtime::{PartId, PartKind, Parts, Router};
use crate::syntax::items;
use crate::track::plan::ById;
use crate::track::{Plan, TrackerId};

/// The `track` blocks of each name, with their sensors.
type Blocks<'m> = IndexMap<&'m str, Vec<(&'m SensorModel, &'m items::Tracker)>>;

/// All of an engine's trackers.
#[derive(Default)]
pub(crate) struct Trackers {
    pub list: Vec<CompiledTracker>,
    by_id: HashMap<TrackerId, usize, ById>,
    by_name: foldhash::HashMap<String, usize>,
}

pub(crate) struct CompiledTracker {
    pub plan: Arc<Plan>,
    /// What its alerts call it.
    pub title: String,
    pub part: PartId,
    pub condition: Condition,
    /// The position of the sensor that its findings go through.
    pub sensor: usize,
}

impl Trackers {
    /// Also gives an empty sensor for each tracker that has none of its name. Their positions follow
    /// those of `models`.
    pub fn compile(
        models: &[SensorModel],
        router: &Router,
        build: &mut Build,
        parts: &mut Parts,
    ) -> (Self, Vec<SensorModel>) {
        let mut by_name = Blocks::new();
        for model in models {
            for block in &model.trackers {
                by_name.entry(&block.name.text).or_default().push((model, block));
            }
        }
        build.problems.0.extend(chain::problems(&by_name));
        build.problems.0.extend(repeated_ids(&by_name));
        let mut trackers = Self::default();
        let mut implied = Vec::new();
        for (name, blocks) in by_name {
            build.problems.0.extend(conflict(&blocks));
            let (model, block) = blocks[0];
            let definition = TrackerDefinition::of(block, &mut build.problems);

            let named = router.named(name);
            let is_nested = named.map_or(model, |sensor| &models[sensor]).nested_output;
            let sensor = named.unwrap_or_else(|| {
                let empty = SensorModel::new(block.name.clone());
                implied.push(SensorModel { nested_output: is_nested, ..empty });
                models.len() + implied.len() - 1
            });
            let condition = Condition::compile(&definition, model, is_nested, build);
            let plan = definition.plan(condition.sources());
            let plan = plan.map_err(|problem| build.problems.0.push(problem));
            let owner = if blocks.len() == 1 { &model.name.text } else { "" };
            let part = parts.add(owner, name, PartKind::Tracker, &block.name.span);
            parts.set_id(part, block.scoring.id.as_ref().map(|id| &*id.text));
            if let Ok(plan) = plan {
                trackers.by_id.insert(plan.id, trackers.list.len());
                trackers.by_name.insert(name.to_owned(), trackers.list.len());
                trackers.list.push(CompiledTracker {
                    plan: Arc::new(plan),
                    title: block.title.as_deref().unwrap_or(name).to_owned(),
                    part,
                    condition,
                    sensor,
                });
            }
        }
        (trackers, implied)
    }

    pub fn plans(&self) -> impl Iterator<Item = &Arc<Plan>> + Clone {
        self.list.iter().map(|tracker| &tracker.plan)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.plans().map(|plan| &*plan.name)
    }

    /// The position of the tracker with this id.
    #[inline]
    pub fn position(&self, id: &TrackerId) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The position of the tracker of this name.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }
}

/// An error for each id that a tracker of another sensor has. Loading has checked each sensor alone.
fn repeated_ids(trackers: &Blocks<'_>) -> Vec<Diagnostic> {
    let mut taken = IndexMap::new();
    let repeated = trackers.values().filter_map(|blocks| {
        let (model, block) = blocks[0];
        let id = block.scoring.id.as_ref()?;
        let first: &items::Tracker = taken.entry(&id.text).or_insert(block);
        let name = &first.name.text;
        model.trackers.iter().all(|own| own.name.text != *name).then(|| {
            Code::Duplicate
                .error(format_args!("`{}` is already the id of the tracker `{name}`", id.text))
                .at(&id.span)
        })
    });
    repeated.collect()
}

/// What keeps the blocks of one name from being one tracker, if anything does.
fn conflict(blocks: &[(&SensorModel, &items::Tracker)]) -> Option<Diagnostic> {
    let mut neighbours = blocks.iter().zip(&blocks[1..]);
    neighbours.find_map(|((first_model, first), (model, block))| {
        let name = &block.name.text;
        let sensor = &first_model.name.text;
        let problem =
            if std::ptr::eq(*first_model, *model) {
                Code::Duplicate
                    .error(format_args!("the sensor `{sensor}` has two trackers named `{name}`"))
            } else if definition::meaning(first, first_model) != definition::meaning(block, model) {
                let other = &model.name.text;
                Code::InvalidTracker.error(format_args!(
                "the tracker `{name}` is not the same in the sensors `{sensor}` and `{other}`"
            ))
            .help("trackers of one name share their state, so only `when` may differ; rename one")
            } else {
                return None;
            };
        Some(problem.at(&block.name.span))
    })
}
