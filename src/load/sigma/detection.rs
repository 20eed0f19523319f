//! From a `detection` to a condition, and to the reason that shows what matched.

use indexmap::IndexMap;

use super::binding::Binding;
use super::entry::Entry;
use super::modifiers::Modifiers;
use super::trees::At;
use super::yaml::{Kind, Node, joined};
use super::{Parsed, condition, invalid};
use crate::diagnostic::Code;
use crate::model::walk;
use crate::syntax::ast::{Expr, ExprKind, Name};

const MAX_SELECTIONS: usize = 1000;

/// How many characters of a value a reason shows.
const SHOWN: usize = 300;

pub(super) fn lower(detection: &Node, binding: &Binding<'_>) -> Parsed<Expr> {
    let conditions = detection.require("condition", "detection")?;
    let named = detection.entries()?.iter();
    if let Some((name, _)) = named.clone().nth(MAX_SELECTIONS + 1) {
        let message = format!("a rule has more than the limit of {MAX_SELECTIONS} selections");
        return Err(Code::Limit.error(message).at(&name.span));
    }
    let selections = named
        .filter(|(name, _)| !matches!(&*name.text, "condition" | "timeframe"))
        .map(|(name, node)| Ok((&*name.text, selection(name, node, binding)?)))
        .collect::<Parsed<Vec<_>>>()?;
    let each = |text: &Node| condition::parse(&text.name()?, &selections, "selection");
    let all: Vec<_> = conditions.items().iter().map(each).collect::<Parsed<_>>()?;
    if all.is_empty() {
        return Err(invalid("this list has no conditions", &conditions.span));
    }
    Ok(At(&conditions.span).only_or_any(all))
}

/// A map is the `and` of its entries, a list of maps is an `or`, and plain values are keywords.
fn selection(name: &Name, node: &Node, binding: &Binding<'_>) -> Parsed<Expr> {
    let at = At(&name.span);
    let is_map = |node: &Node| matches!(node.kind, Kind::Map(_));
    match &node.kind {
        Kind::Map(_) => Ok(at.all(entries(node, binding)?)),
        Kind::List(items) if items.iter().any(is_map) => {
            let each = |item: &Node| Ok(At(&item.span).all(entries(item, binding)?));
            Ok(at.any(items.iter().map(each).collect::<Parsed<Vec<_>>>()?))
        }
        Kind::Null => Err(invalid("this selection is empty", &name.span)),
        _ => Ok(at.all([Entry::new(&Modifiers::default(), &node.span, binding).lower(node)?])),
    }
}

fn entries(map: &Node, binding: &Binding<'_>) -> Parsed<Vec<Expr>> {
    let lower = |(key, values): &(Name, Node)| {
        Entry::new(&Modifiers::read(key)?, &joined(&key.span, &values.span), binding).lower(values)
    };
    match map.entries()? {
        [] => Err(invalid("this selection is empty", &map.span)),
        entries => entries.iter().map(lower).collect(),
    }
}

/// Names each field for which a test of `condition` holds, with its value.
pub(super) fn reason(condition: &Expr) -> Expr {
    let at = At(&condition.span);
    let mut by_field = IndexMap::<&str, (&Expr, Vec<Expr>)>::new();
    let mut keywords = Vec::new();
    let is_field = |it: &&Expr| matches!(it.kind, ExprKind::Name(_) | ExprKind::Shared(_));
    for test in tests(condition) {
        match &test.kind {
            ExprKind::Like { subject, .. } if matches!(subject.kind, ExprKind::EventValues) => {
                keywords.push(test);
            }
            _ if let Some(field) = walk::parts(test).take(3).find(is_field) => {
                by_field
                    .entry(field.span.text())
                    .or_insert((field, Vec::new()))
                    .1
                    .push(test.clone());
            }
            _ => {}
        }
    }
    let shown = |label: &str, value| {
        let template = format!("{}%.{SHOWN}s", label.replace('%', "%%"));
        at.call("FORMAT", [at.text(template), value])
    };
    let fields = by_field.into_iter().map(|(name, (field, tests))| {
        at.choice(vec![(at.any(tests), shown(&format!("{name}: "), field.clone()))], None)
    });
    let found = (!keywords.is_empty()).then(|| {
        let holds = at.lambda(|item| at.any(keywords.iter().map(|test| about(&item, test))));
        let values = at.call("FILTER", [at.expr(ExprKind::EventValues), holds]);
        let each = at.call("MAP", [values, at.lambda(|item| shown("", item))]);
        let first = at.call("GET_FIRST", [each]);
        at.choice(vec![(at.any(keywords.iter().copied().cloned()), first)], None)
    });
    at.call("JOIN", [at.list(fields.chain(found)), at.text(", ")])
}

/// The tests that are not under a `not`.
fn tests(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::And(parts) | ExprKind::Or(parts) => parts.iter().flat_map(tests).collect(),
        ExprKind::Not(_) => Vec::new(),
        _ => vec![condition],
    }
}

/// The same test of keywords, on one value.
fn about(value: &Expr, test: &Expr) -> Expr {
    let mut test = test.clone();
    if let ExprKind::Like { subject, .. } = &mut test.kind {
        **subject = value.clone();
    }
    test
}
