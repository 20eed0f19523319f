//! Names that nothing reads, and names that are read too soon.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::authoring::place::Place;
use crate::diagnostic::{Code, Diagnostic};
use crate::load::LoadedRules;
use crate::model::Resolver;
use crate::model::walk::{self, lineage};
use crate::model::{SensorModel, Statement, StatementKind};
use crate::syntax::ast::{ExprKind, Name};

/// Constants, definitions, `let`s and tables that no sensor uses.
pub(super) fn unused(loaded: &LoadedRules, includes_imports: bool) -> Vec<Diagnostic> {
    // By file name and offset, since one file may be imported many times.
    let mut found: HashMap<_, (&Name, &str, bool)> = HashMap::new();
    for model in &loaded.sensors {
        for (name, kind, is_used) in declarations(model) {
            let is_used = is_used || loaded.sigma.placeholders.contains(&name.text);
            if includes_imports || Arc::ptr_eq(name.span.source(), model.name.span.source()) {
                let place = (name.span.source().name(), name.span.range().start);
                found.entry(place).or_insert((name, kind, false)).2 |= is_used;
            }
        }
    }
    let idle = found.into_values().filter(|(.., is_used)| !is_used);
    idle.map(|(name, kind, _)| {
        Code::Unused
            .warning(format_args!("the {kind} `{}` is never used", name.text))
            .at(&name.span)
    })
    .collect()
}

/// Each name that a sensor declares, what it is, and whether the sensor uses it.
fn declarations(model: &SensorModel) -> Vec<(&Name, &'static str, bool)> {
    let reads = Resolver::of(model).reads(walk::running(model).chain(walk::in_tests(model)));
    let read: HashSet<_> = reads.names.iter().flat_map(|(name, _)| lineage(name)).collect();
    let definitions = model.definitions.iter().map(|definition| {
        let kind = if definition.parameters.is_some() { "definition" } else { "constant" };
        (&definition.name, kind, reads.definitions.contains(&*definition.name.text))
    });
    let lets = walk::statements(model).filter(|it| it.kind == StatementKind::Let && !it.is_guard());
    let variables = lets.map(|Statement { name, .. }| {
        (name, "variable", reads.whole_event || read.contains(&*name.text))
    });
    let texts: HashSet<_> = walk::outside_tests(model)
        .flat_map(walk::parts)
        .filter_map(|part| match &part.kind {
            ExprKind::Text(text) => Some(text),
            _ => None,
        })
        .collect();
    let tables = model.tables.iter().map(|table| &table.declaration.name);
    let tables = tables.map(|name| (name, "table", texts.contains(&name.text)));
    definitions.chain(variables).chain(tables).collect()
}

/// A statement, and the positions of its stage and its group.
struct Assignment<'m> {
    statement: &'m Statement,
    group: (usize, usize),
}

/// Reads of a name that is assigned only further down, or in another group of a Metron config.
pub(super) fn early_reads(model: &SensorModel) -> Vec<Diagnostic> {
    let resolver = Resolver::of(model);
    let mut ordered = Vec::new();
    for (stage, groups) in model.stages.iter().map(|stage| &stage.groups).enumerate() {
        for (group, statements) in groups.iter().enumerate() {
            let group = (stage, group);
            ordered.extend(statements.iter().map(|statement| Assignment { statement, group }));
        }
    }
    let mut first = HashMap::new();
    for assignment in &ordered {
        let Statement { name, value, .. } = assignment.statement;
        // `x := TO_LOWER(x)` and `x := null` show that `x` is meant to come with the event.
        let changes_input = matches!(value.kind, ExprKind::Null)
            || (resolver.reads([value]).names.iter())
                .any(|(read, _)| lineage(read).any(|prefix| prefix == name.text));
        first.entry(&*name.text).or_insert((!changes_input).then_some(assignment));
    }

    // For each name so far, the first stage and the last group to assign it.
    let mut assigned = HashMap::new();
    let mut warnings = Vec::new();
    for Assignment { statement, group } in &ordered {
        for (name, span) in resolver.reads([&statement.value]).names {
            let is_visible = |(stage, last): &(usize, (usize, usize))| {
                !model.stages[*stage].has_local_variables || *stage < group.0 || last == group
            };
            if lineage(name).any(|prefix| assigned.get(prefix).is_some_and(is_visible)) {
                continue;
            }
            let Some(source) = lineage(name).find_map(|prefix| *first.get(prefix)?) else {
                continue;
            };
            let place = Place::of(&source.statement.name.span);
            let warning = if source.group.0 == group.0 && source.group != *group {
                Code::ReadTooEarly
                    .warning(format_args!("`{name}` is assigned in another group"))
                    .help(format_args!(
                        "groups of a stage do not see each other; it is set at {place}"
                    ))
            } else {
                Code::ReadTooEarly
                    .warning(format_args!("`{name}` is read before it is assigned"))
                    .help(format_args!(
                        "here it is the event's own field; it is assigned at {place}"
                    ))
            };
            warnings.push(warning.at(span));
        }
        assigned.entry(&*statement.name.text).or_insert((group.0, *group)).1 = *group;
    }
    warnings
}
