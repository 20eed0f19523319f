//! What each type of correlation measures, and its condition on that.

use super::correlation::identifier;
use super::entry::number;
use super::trees::At;
use super::yaml::{Kind as NodeKind, Node};
use super::{Parsed, condition, invalid};
use crate::diagnostic::{Diagnostic, Span};
use crate::load::stellar::one_of;
use crate::model::walk;
use crate::syntax::ast::{Comparison, Expr, ExprKind, Name, Operator};
use crate::syntax::items::Assignment;

/// The most ways to choose the rules that must come in order.
const MAX_SEQUENCES: usize = 20;

const COMPARISONS: [(&str, Comparison); 6] = [
    ("gt", Comparison::Greater),
    ("gte", Comparison::GreaterOrEqual),
    ("lt", Comparison::Less),
    ("lte", Comparison::LessOrEqual),
    ("eq", Comparison::Equal),
    ("neq", Comparison::NotEqual),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Events,
    Values,
    Temporal,
    Ordered,
    /// By the name of its aggregate.
    Number(&'static str),
}

const KINDS: [(&str, Kind); 8] = [
    ("event_count", Kind::Events),
    ("value_count", Kind::Values),
    ("temporal", Kind::Temporal),
    ("temporal_ordered", Kind::Ordered),
    ("value_sum", Kind::Number("SUM")),
    ("value_avg", Kind::Number("MEAN")),
    ("value_percentile", Kind::Number("PERCENTILE")),
    ("value_median", Kind::Number("MEDIAN")),
];

pub(super) struct Inputs<'i> {
    /// Each rule as the correlation names it, and whether an event is one of it.
    pub rules: Vec<(&'i str, &'i Expr)>,
    pub field: &'i dyn Fn(&Name) -> Parsed<Expr>,
}

pub(super) struct Measure {
    pub aggregates: Vec<Assignment>,
    pub condition: Expr,
    /// What was found, for the reason.
    pub description: Expr,
}

struct Builder<'b> {
    at: At<'b>,
    aggregates: Vec<Assignment>,
}

pub(super) fn lower(body: &Node, inputs: &Inputs<'_>) -> Parsed<Measure> {
    let name = body.require("type", "correlation")?.name()?;
    let (label, kind) = one_of("a type of correlation", &name, &KINDS.map(|it| (it.0, it)))?;
    let mut builder = Builder { at: At(&name.span), aggregates: Vec::new() };
    let (condition, description) = match kind {
        Kind::Temporal | Kind::Ordered => builder.temporal(kind, body.get("condition"), inputs)?,
        _ => {
            let condition = body.require("condition", "correlation")?;
            let (value, description) = builder.value(label, kind, condition, inputs)?;
            (bounded(&value, condition)?, description)
        }
    };
    Ok(Measure { aggregates: builder.aggregates, condition, description })
}

impl Builder<'_> {
    /// Adds an aggregate, and gives what reads it.
    fn add(
        &mut self,
        name: &str,
        function: &str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Expr {
        let value = self.at.call(function, arguments);
        let name = Name { text: name.to_owned(), span: self.at.0.clone() };
        self.aggregates.push(Assignment { name: name.clone(), value, is_let: false });
        self.at.name(name.text)
    }

    fn format(&self, template: String, value: &Expr) -> Expr {
        self.at.call("FORMAT", [self.at.text(template), value.clone()])
    }

    /// What the condition bounds, and its description.
    fn value(
        &mut self,
        label: &str,
        kind: Kind,
        condition: &Node,
        inputs: &Inputs<'_>,
    ) -> Parsed<(Expr, Expr)> {
        let at = self.at;
        if kind == Kind::Events {
            let count = self.add(label, "COUNT", []);
            return Ok((count.clone(), self.format("%s events".to_owned(), &count)));
        }
        let field = condition.require("field", "condition")?;
        let names = field.names()?;
        let fields: Vec<_> = names.iter().map(inputs.field).collect::<Parsed<_>>()?;
        let shown = Vec::from_iter(names.iter().map(|it| it.text.replace('%', "%%"))).join(" and ");
        let (value, template) = match (kind, &fields[..]) {
            (Kind::Number(function), [field]) => {
                let numbers = at.number(field.clone());
                let value = match function {
                    "MEDIAN" => self.add(label, "PERCENTILE", [numbers, at.int(50)]),
                    "PERCENTILE" => {
                        let percent = condition.require("percentile", "condition")?;
                        self.add(
                            label,
                            function,
                            [numbers, number(percent.text()?, &percent.span)?],
                        )
                    }
                    _ => self.add(label, function, [numbers]),
                };
                (value, format!("{} of {shown} is %s", function.to_lowercase()))
            }
            (Kind::Values, [first, others @ ..]) => {
                let has_all = at.all(fields.iter().map(|it| at.exists(it.clone())));
                let tuple = at.choice(vec![(has_all, at.list(fields.iter().cloned()))], None);
                let counted = if others.is_empty() { first.clone() } else { tuple };
                let count = self.add(label, "DISTINCT", [counted.clone()]);
                self.add("values", "VALUES", [counted]);
                (count, format!("%s values of {shown}"))
            }
            _ => return Err(invalid("expected the name of one field", &field.span)),
        };
        Ok((value.clone(), self.format(template, &value)))
    }

    fn temporal(
        &mut self,
        kind: Kind,
        condition: Option<&Node>,
        inputs: &Inputs<'_>,
    ) -> Parsed<(Expr, Expr)> {
        let at = self.at;
        let flag = |holds: &Expr| at.choice(vec![(holds.clone(), at.int(1))], Some(at.int(0)));
        let mut seen = Vec::new();
        for (name, holds) in &inputs.rules {
            if seen.iter().all(|(other, _)| other != name) {
                let count = self.add(&format!("{}_events", identifier(name)), "SUM", [flag(holds)]);
                seen.push((*name, at.compare(count, Comparison::Greater, at.int(0))));
            }
        }
        let named = seen
            .iter()
            .map(|(name, is_seen)| at.choice(vec![(is_seen.clone(), at.text(*name))], None));
        let separator = if kind == Kind::Ordered { ", then " } else { " and " };
        let description = at.call("JOIN", [at.list(named), at.text(separator)]);
        let steps: Vec<_> = inputs.rules.iter().map(|(_, holds)| (*holds).clone()).collect();
        let is_ordered = kind == Kind::Ordered && steps.len() > 1;
        let condition = match condition {
            None if is_ordered => self.add("in_order", "SEQUENCE", steps),
            None => at.all(seen.into_iter().map(|(_, is_seen)| is_seen)),
            Some(text @ Node { kind: NodeKind::Text(_), .. }) if !is_ordered => {
                let parsed = condition::parse(&text.name()?, &seen, "rule")?;
                let negation = walk::parts(&parsed).find(|it| matches!(it.kind, ExprKind::Not(_)));
                negation.map_or(Ok(()), |it| Err(needs_timer(&it.span)))?;
                parsed
            }
            Some(bounds) if is_ordered => {
                bounded(&self.longest_order(&steps, &bounds.span)?, bounds)?
            }
            Some(bounds) => {
                let flags = seen.iter().map(|(_, is_seen)| (Operator::Add, flag(is_seen)));
                bounded(&at.expr(ExprKind::Arithmetic(at.int(0).into(), flags.collect())), bounds)?
            }
        };
        Ok((condition, description))
    }

    /// The most of the steps that have come in their order, with any left out between them.
    fn longest_order(&mut self, steps: &[Expr], place: &Span) -> Parsed<Expr> {
        let at = self.at;
        let choices = 1_usize.unbounded_shl(steps.len() as u32).wrapping_sub(steps.len() + 1);
        if choices > MAX_SEQUENCES {
            return Err(invalid("with a condition, `temporal_ordered` takes up to 4 rules", place));
        }
        let mut chosen: Vec<Vec<_>> = (0_usize..1 << steps.len())
            .map(|bits| (0..steps.len()).filter(|step| bits >> step & 1 == 1).collect())
            .collect();
        chosen.retain(|positions| positions.len() > 1);
        chosen.sort_by_key(|positions| std::cmp::Reverse(positions.len()));
        let arms = chosen.iter().map(|positions| {
            let name = String::from_iter(positions.iter().map(|step| format!("_{}", step + 1)));
            let some = positions.iter().map(|step| steps[*step].clone());
            (self.add(&format!("in_order{name}"), "SEQUENCE", some), at.int(positions.len()))
        });
        Ok(at.choice(arms.collect(), Some(at.int(1))))
    }
}

/// Whether `value` lies within the bounds that `condition` gives.
fn bounded(value: &Expr, condition: &Node) -> Parsed<Expr> {
    let mut bounds = Vec::new();
    let mut has_floor = false;
    for (key, bound) in condition.entries()? {
        if !matches!(&*key.text, "field" | "percentile") {
            let comparison = one_of("a comparison", key, &COMPARISONS)?;
            has_floor |= matches!(
                comparison,
                Comparison::Greater | Comparison::GreaterOrEqual | Comparison::Equal
            );
            bounds.push(At(&key.span).compare(
                value.clone(),
                comparison,
                number(bound.text()?, &bound.span)?,
            ));
        }
    }
    if bounds.is_empty() {
        return Err(invalid("this condition has no bound, such as `gte: 10`", &condition.span));
    }
    has_floor.then(|| At(&condition.span).all(bounds)).ok_or_else(|| needs_timer(&condition.span))
}

fn needs_timer(place: &Span) -> Diagnostic {
    invalid("this holds until more events come, so it could be judged only by a timer at the end of the timespan", place)
        .help("a correlation is checked when an event comes; give it a lower bound with `gt` or `gte`, and no `not`")
}
