//! Reading a `track` block: its key, its aggregates, and the fields of its findings.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::event::is_verdict;
use crate::model::{Resolver, SensorModel};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::items::{self, Assignment};
use crate::track::plan::Shape;
use crate::track::{Kind, Plan};

/// Where a field of a finding gets its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FieldSource {
    TrackerName,
    Time,
    WindowStart,
    WindowEnd,
    /// The `per` expression at this position.
    KeyPart(usize),
    Count,
    /// The plan's aggregate at this position.
    Aggregate(usize),
}

pub(crate) struct Field {
    pub name: String,
    pub source: FieldSource,
}

pub(crate) struct TrackerDefinition<'m> {
    pub block: &'m items::Tracker,
    /// In the order in which they are written.
    pub fields: Vec<Field>,
    /// The aggregates that take a value, with its expression.
    pub aggregates: Vec<(Kind, &'m Expr)>,
}

impl<'m> TrackerDefinition<'m> {
    pub fn of(block: &'m items::Tracker, problems: &mut Diagnostics) -> Self {
        let own = [
            ("source.type", FieldSource::TrackerName),
            ("timestamp", FieldSource::Time),
            ("window.start", FieldSource::WindowStart),
            ("window.end", FieldSource::WindowEnd),
        ];
        let fields = own.map(|(name, source)| Field { name: name.into(), source });
        let mut definition = Self { block, fields: fields.into(), aggregates: Vec::new() };
        for (position, part) in block.per.iter().enumerate() {
            let name = match &part.kind {
                ExprKind::Name(name) => name,
                _ => part.span.text(),
            };
            let source = FieldSource::KeyPart(position);
            let field = Field { name: name.to_owned(), source };
            let fix = "copy it to another name with `let` in `enrich`, and track by that";
            problems.0.extend(definition.add(field, &part.span).map(|problem| problem.help(fix)));
        }
        for assignment in &block.aggregates {
            let source = definition.aggregate(assignment).unwrap_or_else(|problem| {
                problems.0.push(problem);
                FieldSource::Count
            });
            let name = &assignment.name;
            let field = Field { name: name.text.clone(), source };
            let clash = definition.add(field, &name.span);
            problems.0.extend(clash.map(|problem| problem.help("choose another name")));
        }
        definition
    }

    pub fn plan(&self) -> Result<Plan, Diagnostic> {
        let block = self.block;
        let kinds = self.aggregates.iter().map(|(kind, _)| *kind).collect();
        let aggregates = block.aggregates.iter().map(|aggregate| &aggregate.value);
        let trees = [canonical(&block.per), canonical(aggregates)];
        Plan::new(Shape {
            name: &block.name.text,
            signature: &trees.join("\n"),
            v1_signature: &v1_signature(block),
            window: block.window,
            repeat: block.repeat,
            key_parts: block.per.len(),
            kinds,
        })
        .map_err(|problem| Code::Limit.error(problem).at(&block.name.span))
    }

    /// Adds a field, and tells what is wrong with its name.
    fn add(&mut self, field: Field, span: &Span) -> Option<Diagnostic> {
        let name = &field.name;
        let is_taken = self.fields.iter().any(|other| other.name == *name);
        let problem = (is_taken || is_verdict(name) || name == "is_alert").then(|| {
            Code::Duplicate.error(format_args!("a finding already has a field `{name}`")).at(span)
        });
        self.fields.push(field);
        problem
    }

    fn aggregate(&mut self, assignment: &'m Assignment) -> Result<FieldSource, Diagnostic> {
        let value = &assignment.value;
        let names = || ["COUNT"].into_iter().chain(Kind::NAMED.map(|(name, _)| name));
        let no_aggregate = || {
            let names = names().collect::<Vec<_>>().join(", ");
            Code::InvalidTracker
                .error(format_args!("`{}` is not an aggregate", assignment.name.text))
                .help(format_args!("in a tracker, the outermost call is one of {names}"))
                .at(&value.span)
        };
        let ExprKind::Call { function, arguments } = &value.kind else {
            return Err(no_aggregate());
        };
        let kind = Kind::NAMED.into_iter().find(|(name, _)| *name == function.text);
        match (&*function.text, kind, &arguments[..]) {
            ("COUNT", _, []) => Ok(FieldSource::Count),
            ("COUNT", ..) => Err(Code::InvalidArgument
                .error("`COUNT` takes no argument")
                .help("to count some events only, write `SUM(if condition then 1 else 0)`")
                .at(&value.span)),
            (_, Some((_, kind)), [argument]) => {
                self.aggregates.push((kind, argument));
                Ok(FieldSource::Aggregate(self.aggregates.len() - 1))
            }
            (name, Some(_), _) => {
                let problem = format_args!("as an aggregate, `{name}` takes one argument");
                Err(Code::InvalidArgument.error(problem).at(&value.span))
            }
            (name, None, _) => Err(no_aggregate().did_you_mean(name, names())),
        }
    }
}

fn canonical<'e>(trees: impl IntoIterator<Item = &'e Expr>) -> String {
    trees.into_iter().map(Expr::canonical).collect()
}

/// The key and the aggregates as they are written, to which format version 1 tied its state.
fn v1_signature(block: &items::Tracker) -> String {
    let spelling = |tree: &Expr| tree.span.text().split_whitespace().collect::<String>();
    let key = block.per.iter().map(|part| format!("per {};", spelling(part)));
    let aggregates = block
        .aggregates
        .iter()
        .map(|aggregate| format!("{}:={};", aggregate.name.text, spelling(&aggregate.value)));
    key.chain(aggregates).collect()
}

/// All that two sensors must agree on to share a tracker. A `const` or a `def` may differ between
/// them where it feeds the tracker, but not where it decides on findings.
pub(crate) fn meaning(block: &items::Tracker, model: &SensorModel) -> String {
    let scoring = &block.scoring;
    let clauses = [
        Some(&block.emit_when),
        scoring.score.as_ref(),
        scoring.reason.as_ref(),
        scoring.tags.as_ref(),
    ];
    // These clauses read the finding, so no statement hides a constant from them.
    let resolver = Resolver::without_statements(model);
    let reached = resolver.reads(clauses.into_iter().flatten()).definitions.into_iter();
    let reached: BTreeMap<_, _> = reached
        .filter_map(|name| Some((name, resolver.definitions.get(name)?.body.canonical())))
        .collect();
    let clauses = clauses.map(|clause| clause.map(Expr::canonical));
    let aggregates = block.aggregates.iter().map(|it| (&it.name.text, it.value.canonical()));
    let sources = block.sources.iter().map(|source| &source.text);
    let lengths = (block.window, block.repeat, block.learn);
    let state = (canonical(&block.per), Vec::from_iter(aggregates), lengths);
    format!("{:?}", (state, BTreeSet::from_iter(sources), clauses, &scoring.comment, reached))
}
