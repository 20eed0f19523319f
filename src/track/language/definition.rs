//! Reading a `track` block: its key, its aggregates, and the fields of its findings.

use std::collections::{BTreeMap, BTreeSet};

use super::AGGREGATES;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::event::is_set_by_engine;
use crate::model::{Resolver, SensorModel};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::items::{self, Assignment};
use crate::track::Plan;
use crate::track::aggregate::{Kind, MAX_STEPS};
use crate::track::plan::Shape;

const OF_ONE_VALUE: [(&str, Kind); 12] = [
    ("DISTINCT", Kind::Distinct),
    ("VALUES", Kind::Values),
    ("SUM", Kind::Sum),
    ("MEAN", Kind::Mean),
    ("STDDEV", Kind::StdDev),
    ("MIN", Kind::Min),
    ("MAX", Kind::Max),
    ("FIRST", Kind::First),
    ("LAST", Kind::Last),
    ("THIS", Kind::This),
    ("PREVIOUS", Kind::Previous),
    ("NEW", Kind::New),
];

/// Where a field of a finding gets its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FieldSource {
    TrackerName,
    Time,
    WindowStart,
    WindowEnd,
    Learning,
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
    /// All but `COUNT()`, each with what it reads of an event.
    pub aggregates: Vec<(Kind, &'m [Expr])>,
}

impl<'m> TrackerDefinition<'m> {
    pub fn of(block: &'m items::Tracker, problems: &mut Diagnostics) -> Self {
        let own = [
            ("source.type", FieldSource::TrackerName),
            ("timestamp", FieldSource::Time),
            ("window.start", FieldSource::WindowStart),
            ("window.end", FieldSource::WindowEnd),
        ];
        let own = own.into_iter().chain(block.learn.map(|_| ("learning", FieldSource::Learning)));
        let fields = own.map(|(name, source)| Field { name: name.into(), source });
        let mut definition = Self { block, fields: fields.collect(), aggregates: Vec::new() };
        for (position, part) in block.per.iter().enumerate() {
            let name = match &part.kind {
                ExprKind::Name(name) => name,
                ExprKind::Shared(shared) => &shared.label,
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

    /// `checked` is what the condition reads.
    pub fn plan(&self, checked: impl Iterator<Item = FieldSource>) -> Result<Plan, Diagnostic> {
        let block = self.block;
        let dependences = checked.filter_map(|source| match source {
            FieldSource::Aggregate(position) => Some(self.aggregates[position].0.dependence()),
            _ => None,
        });
        let kinds = self.aggregates.iter().map(|(kind, _)| *kind).collect();
        let aggregates = block.aggregates.iter().map(|aggregate| &aggregate.value);
        let trees = [canonical(&block.per), canonical(aggregates)];
        Plan::new(Shape {
            name: &block.name.text,
            signature: &trees.join("\n"),
            v1_signature: v1_signature(block),
            window: block.window,
            repeat: block.repeat,
            learn: block.learn,
            dependence: dependences.max().unwrap_or_default(),
            key_parts: block.per.len(),
            kinds,
        })
        .map_err(|problem| Code::Limit.error(problem).at(&block.name.span))
    }

    /// Adds a field, and tells what is wrong with its name.
    fn add(&mut self, field: Field, span: &Span) -> Option<Diagnostic> {
        let name = &field.name;
        let is_taken = self.fields.iter().any(|other| other.name == *name);
        let problem = (is_taken || is_set_by_engine(name)).then(|| {
            Code::Duplicate.error(format_args!("a finding already has a field `{name}`")).at(span)
        });
        self.fields.push(field);
        problem
    }

    fn aggregate(&mut self, assignment: &'m Assignment) -> Result<FieldSource, Diagnostic> {
        let value = &assignment.value;
        let names = || AGGREGATES.iter().map(|aggregate| aggregate.name());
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
        let name = &*function.text;
        let Some(known) = AGGREGATES.iter().find(|aggregate| aggregate.name() == name) else {
            return Err(no_aggregate().did_you_mean(name, names()));
        };
        let misused = |takes: &str| {
            let problem = Code::InvalidArgument
                .error(format_args!("as an aggregate, `{name}` takes {takes}"));
            problem.at(&value.span).help(format_args!("write it as in `{}`", known.example))
        };
        let aggregate = match (name, &arguments[..]) {
            ("COUNT", []) => return Ok(FieldSource::Count),
            ("COUNT", _) => {
                return Err(Code::InvalidArgument
                    .error("`COUNT` takes no argument")
                    .help("to count some events only, write `SUM(if condition then 1 else 0)`")
                    .at(&value.span));
            }
            ("AGE", []) => (Kind::Age, &[][..]),
            ("GAPS", []) => (Kind::Gaps, &[][..]),
            ("AGE" | "GAPS", _) => return Err(misused("no argument")),
            ("PERCENTILE", [_, percent]) if let Some(percent) = as_percent(percent) => {
                (Kind::Percentile(percent), &arguments[..1])
            }
            ("PERCENTILE", _) => return Err(misused("a value, and a plain number from 0 to 100")),
            ("SEQUENCE", all) if (2..=MAX_STEPS).contains(&all.len()) => {
                (Kind::Sequence(all.len()), all)
            }
            ("SEQUENCE", _) => return Err(misused(&format!("2 to {MAX_STEPS} conditions"))),
            ("HISTORY", [source, length])
                if let (ExprKind::Text(name), ExprKind::Int(seconds)) =
                    (&source.kind, &length.kind) =>
            {
                (self.history(name, *seconds).map_err(|problem| problem.at(&value.span))?, &[][..])
            }
            ("HISTORY", _) => {
                return Err(misused("the name of another aggregate, and a length of time"));
            }
            (_, one @ [_]) if let Some((_, kind)) = OF_ONE_VALUE.iter().find(|it| it.0 == name) => {
                (*kind, one)
            }
            _ => return Err(misused("one argument")),
        };
        self.aggregates.push(aggregate);
        Ok(FieldSource::Aggregate(self.aggregates.len() - 1))
    }

    fn history(&self, name: &str, seconds: i64) -> Result<Kind, Diagnostic> {
        let column = match self.fields.iter().find(|field| field.name == name).map(|it| it.source) {
            Some(FieldSource::Count) => None,
            Some(FieldSource::Aggregate(column)) if self.aggregates[column].0.is_numeric() => {
                Some(column)
            }
            _ => {
                let problem =
                    format_args!("`{name}` is not a numeric aggregate on an earlier line");
                let help = "HISTORY takes the name of a COUNT, DISTINCT, SUM, MEAN, STDDEV, PERCENTILE, MIN or MAX";
                return Err(Code::InvalidArgument.error(problem).help(help));
            }
        };
        match seconds / self.block.window.as_secs() as i64 {
            windows @ 1.. => Ok(Kind::History { column, windows }),
            _ => Err(Code::InvalidArgument.error("this history is shorter than one window")),
        }
    }
}

fn as_percent(expression: &Expr) -> Option<f64> {
    let percent = match expression.kind {
        ExprKind::Int(percent) => percent as f64,
        ExprKind::Float(percent) => percent,
        _ => return None,
    };
    (0.0..=100.0).contains(&percent).then_some(percent)
}

fn canonical<'e>(trees: impl IntoIterator<Item = &'e Expr>) -> String {
    trees.into_iter().map(Expr::canonical).collect()
}

/// The key and the aggregates as they are written, to which format version 1 tied its state.
fn v1_signature(block: &items::Tracker) -> Vec<(String, usize)> {
    let spelling = |tree: &Expr| tree.span.text().split_whitespace().collect::<String>();
    let key = block.per.iter().map(|part| format!("per {};", spelling(part)));
    let aggregates = block.aggregates.iter().scan(0, |kinds, Assignment { name, value, .. }| {
        let is_count =
            matches!(&value.kind, ExprKind::Call { function, .. } if function.text == "COUNT");
        *kinds += usize::from(!is_count);
        Some((format!("{}:={};", name.text, spelling(value)), *kinds))
    });
    std::iter::once((key.collect(), 0)).chain(aggregates).collect()
}

/// All that two sensors must agree on to share a tracker. A `const` or a `def` may differ between
/// them where it feeds the tracker, but not where it decides on findings.
pub(crate) fn meaning(block: &items::Tracker, model: &SensorModel) -> String {
    let scoring = &block.scoring;
    let clauses = [
        Some(&block.emit_when),
        block.entity.as_ref(),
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
    let texts = (scoring.id.as_ref().map(|id| &id.text), &scoring.comment);
    format!("{:?}", (state, BTreeSet::from_iter(sources), clauses, texts, reached))
}
