//! Cutting a sensor down to what one expression needs, so that a question about one field costs
//! the same beside two rules as beside two thousand, and loads no database that it does not use.

use std::collections::HashSet;

use crate::event::is_set_by_engine;
use crate::model::Resolver;
use crate::model::walk::{self, lineage};
use crate::model::{SensorModel, Stage, Statement};
use crate::syntax::ast::Expr;
use crate::syntax::items::Tracker;

/// A sensor whose probe is `expression`, and gives what it would give after all of `whole`.
pub(super) fn slice(whole: &SensorModel, expression: &Expr) -> SensorModel {
    let resolver = Resolver::of(whole);
    let mut wanted = Wanted::default();
    wanted.add(&resolver, expression);
    if wanted.verdict {
        return unsliced(whole, expression);
    }
    let mut stages = Vec::new();
    for stage in whole.stages.iter().rev() {
        let groups = stage.groups.iter().map(|group| {
            let needed = group.iter().rev().filter(|statement| {
                wanted.includes(statement) && {
                    wanted.add(&resolver, &statement.value);
                    wanted.lineages.extend(statement.guard.as_deref());
                    // A suppression that covers a mark changes what is read of it.
                    wanted.verdict |= statement.is_mark() && !whole.suppressions.is_empty();
                    true
                }
            });
            let mut needed: Vec<_> = needed.cloned().collect();
            needed.reverse();
            needed
        });
        stages.insert(
            0,
            Stage { groups: groups.collect(), defaults: stage.defaults.clone(), ..*stage },
        );
    }
    if wanted.verdict {
        return unsliced(whole, expression);
    }
    wanted.definitions.extend(resolver.reads(walk::in_shapes(whole)).definitions);
    let used = whole.definitions.iter().filter(|it| wanted.definitions.contains(&*it.name.text));
    SensorModel {
        definitions: used.cloned().collect(),
        shapes: whole.shapes.clone(),
        tables: whole.tables.clone(),
        stages,
        rule_defaults: whole.rule_defaults.clone(),
        probes: vec![expression.clone()],
        ..SensorModel::new(whole.name.clone())
    }
}

fn unsliced(whole: &SensorModel, expression: &Expr) -> SensorModel {
    SensorModel {
        when: None,
        tests: Vec::new(),
        trackers: without_sources(whole),
        probes: vec![expression.clone()],
        ..whole.clone()
    }
}

/// The trackers that they name may be in other sensors.
fn without_sources(model: &SensorModel) -> Vec<Tracker> {
    model.trackers.iter().map(|it| Tracker { sources: Vec::new(), ..it.clone() }).collect()
}

#[derive(Default)]
struct Wanted<'m> {
    names: HashSet<&'m str>,
    /// The names, and all their prefixes.
    lineages: HashSet<&'m str>,
    definitions: HashSet<&'m str>,
    whole_event: bool,
    verdict: bool,
}

impl<'m> Wanted<'m> {
    fn add(&mut self, resolver: &Resolver<'m>, expression: &'m Expr) {
        let reads = resolver.reads([expression]);
        // An assignment may hide a constant.
        let names =
            reads.names.iter().map(|(name, _)| *name).chain(reads.definitions.iter().copied());
        for name in names {
            self.verdict |= is_set_by_engine(name);
            self.names.insert(name);
            self.lineages.extend(lineage(name));
        }
        self.definitions.extend(reads.definitions);
        self.whole_event |= reads.whole_event;
    }

    fn includes(&self, statement: &Statement) -> bool {
        let name = &*statement.name.text;
        // A Metron statement with no name unfolds a map, which may hold anything.
        self.whole_event
            || name.is_empty()
            || self.lineages.contains(name)
            || lineage(name).any(|prefix| self.names.contains(prefix))
    }
}
