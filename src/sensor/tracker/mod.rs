//! The expressions of `track` blocks.
//!
//! A tracker belongs to the engine, and goes by its name: sensors that import the same one feed the
//! same windows. Each of them compiles its [`Observers`], which run after triage and leave
//! observations. The [`Condition`] runs wherever the observation's key lives, far from the event.

mod check;
mod feed;
mod finding;
mod outline;

use indexmap::IndexMap;

pub(super) use feed::Observers;
pub(super) use finding::{Desk, TrackerAlert};
pub use finding::{Finding, TrackerCount};

use super::model::{Format, SensorModel};
use super::program::Program;
use super::report::{PartId, PartKind, Parts};
use super::router::Router;
use crate::diagnostic::Diagnostic;
use crate::eval::Build;
use crate::syntax::items;
use crate::track::{self, Plans};
use check::Condition;
use outline::TrackerDefinition;

/// All of an engine's trackers.
#[derive(Default)]
pub(super) struct Trackers {
    /// In the same order.
    plans: Plans,
    list: Vec<CompiledTracker>,
}

struct CompiledTracker {
    part: PartId,
    check: Condition,
    outlet: Outlet,
}

/// The sensor that a tracker's findings go through.
enum Outlet {
    /// The one of the tracker's name, at this position.
    Named(usize),
    /// One that only writes the verdict.
    Plain(Box<Program>),
}

impl Trackers {
    pub fn compile(
        models: &[SensorModel],
        router: &Router,
        build: &mut Build,
        parts: &mut Parts,
    ) -> Self {
        let mut by_name: IndexMap<&str, Vec<_>> = IndexMap::new();
        for model in models {
            for block in &model.trackers {
                by_name.entry(&block.name.text).or_default().push((model, block));
            }
        }
        let (mut plans, mut list) = (Vec::new(), Vec::new());
        for (name, blocks) in by_name {
            build.problems.0.extend(conflict(&blocks));
            let (model, block) = blocks[0];
            let outline = TrackerDefinition::of(block, &mut build.problems);
            let plan = outline.plan().map_err(|problem| build.problems.0.push(problem));
            let named = router.named(name);
            let is_nested = named.map_or(model, |sensor| &models[sensor]).nested_output;
            let outlet = named.map(Outlet::Named).unwrap_or_else(|| {
                let mut plain = SensorModel::new(block.name.clone(), Format::Stellar);
                plain.nested_output = is_nested;
                Outlet::Plain(Box::new(plain.compile(build, parts, &Self::default())))
            });
            let check = Condition::compile(&outline, model, is_nested, build);
            let sensor = if blocks.len() == 1 { &model.name.text } else { "" };
            let part = parts.add(sensor, name, PartKind::Tracker, &block.name.span);
            if let Ok(plan) = plan {
                plans.push(plan);
                list.push(CompiledTracker { part, check, outlet });
            }
        }
        Self { plans: plans.into(), list }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.plans.iter().map(|plan| &*plan.name)
    }

    fn name_of(&self, key: &[u8]) -> Option<&str> {
        track::position(&self.plans, key).map(|tracker| &*self.plans[tracker].name)
    }

    /// The position of the tracker of this name.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.names().position(|other| other == name)
    }
}

/// What keeps the blocks of one name from being one tracker, if anything does.
fn conflict(blocks: &[(&SensorModel, &items::Tracker)]) -> Option<Diagnostic> {
    let mut neighbours = blocks.iter().zip(&blocks[1..]);
    neighbours.find_map(|((first_model, first), (model, block))| {
        let name = &block.name.text;
        let sensor = &first_model.name.text;
        let problem = if std::ptr::eq(*first_model, *model) {
            Diagnostic::error(format_args!("the sensor `{sensor}` has two trackers named `{name}`"))
        } else if outline::meaning(first, first_model) != outline::meaning(block, model) {
            let other = &model.name.text;
            Diagnostic::error(format_args!(
                "the tracker `{name}` is not the same in the sensors `{sensor}` and `{other}`"
            ))
            .help("trackers of one name share their state, so only `when` may differ; rename one")
        } else {
            return None;
        };
        Some(problem.at(&block.name.span))
    })
}
