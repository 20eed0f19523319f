//! Rules that repeat another, or whose outcome is settled before any event comes.

use std::collections::HashMap;

use crate::authoring::constants::Constants;
use crate::authoring::place::Place;
use crate::compile::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::walk;
use crate::model::{SensorModel, StatementKind};
use crate::syntax::ast::{Comparison, Expr, ExprKind};
use crate::syntax::items::{Rule, TestStep};
use crate::value::Value;

/// Rules with the name or the condition of an earlier one.
pub(super) fn duplicates(model: &SensorModel) -> Vec<Diagnostic> {
    let mut names = HashMap::new();
    let mut conditions = HashMap::new();
    let mut warnings = Vec::new();
    for (label, rule) in walk::rule_names(model).zip(&model.rules) {
        if let Some(name) = &rule.name
            && let Some(earlier) = names.insert(&name.text, &name.span)
        {
            let warning = Code::Duplicate.warning(format_args!("two rules are named `{label}`"));
            let other = Place::of(earlier);
            warnings.push(warning.at(&name.span).help(format_args!("the other is at {other}")));
        }
        let key = (rule.raises_alert, rule.when.canonical());
        if !scores_every_alert(rule)
            && let Some((other, earlier)) = conditions.insert(key, (label.clone(), &rule.when.span))
        {
            let warning = Code::SameCondition
                .warning(format_args!("`{label}` has the same condition as `{other}`"));
            let help = format!("both will fire; the other is at {}", Place::of(earlier));
            warnings.push(warning.at(&rule.when.span).help(help));
        }
    }
    warnings
}

/// A `triage` rule that says `when true` gives every alert a base score, on purpose.
fn scores_every_alert(rule: &Rule) -> bool {
    !rule.raises_alert && matches!(rule.when.kind, ExprKind::Bool(true))
}

/// Conditions, and parts of them, that are the same for every event.
pub(super) fn constants(model: &SensorModel, config: &Config) -> Vec<Diagnostic> {
    let rules = model.rules.iter().filter(|rule| !scores_every_alert(rule));
    // `when true` is how a sensor takes, and a tracker counts, everything.
    let catch_alls = (model.when.iter())
        .chain(model.trackers.iter().flat_map(|it| it.when.iter().chain([&it.emit_when])))
        .filter(|condition| !matches!(condition.kind, ExprKind::Bool(true)));
    let conditions = (rules.map(|rule| &rule.when))
        .chain(model.suppressions.iter().map(|suppression| &suppression.when))
        .chain(catch_alls);
    let mut warnings: Vec<_> = Constants::of(model, config, |constants| {
        let settled = conditions.filter_map(|condition| {
            let truth = constants.value(condition)?.get().is_true();
            Some(always(truth).at(&condition.span).help("it reads nothing from the event"))
        });
        settled.collect()
    });
    for part in walk::outside_tests(model).flat_map(walk::parts) {
        match &part.kind {
            ExprKind::And(operands) => warnings.extend(settled_chain(part, operands, false)),
            ExprKind::Or(operands) => warnings.extend(settled_chain(part, operands, true)),
            _ => {}
        }
    }
    warnings
}

/// Finds `port == 22 or 23`, `port != 22 or port != 23` and `port == 22 and port == 23`. One
/// operand whose truth is `decisive` settles the chain.
fn settled_chain(chain: &Expr, operands: &[Expr], decisive: bool) -> Option<Diagnostic> {
    let warning = || always(decisive);
    let mut compared = HashMap::new();
    for operand in operands {
        match literal(operand) {
            Some(value @ (Value::Bool(_) | Value::Null)) if value.is_true() == decisive => {
                return Some(warning().at(&operand.span).help("this part settles it"));
            }
            None | Some(Value::Bool(_) | Value::Null) => {}
            // In `port == 22 or 23 and x` it settles nothing, and is still a mistake.
            Some(value) => {
                let help = "a value alone is no comparison; for a choice, write `x in [a, b]`";
                return Some(always(value.is_true()).at(&operand.span).help(help));
            }
        }
        let exclusive = if decisive { Comparison::NotEqual } else { Comparison::Equal };
        if let ExprKind::Compare(left, comparison, right) = &operand.kind
            && let (ExprKind::Name(name), Some(value)) = (&left.kind, literal(right))
            && *comparison == exclusive
            && compared.insert(name, value).is_some_and(|earlier| excludes(earlier, value))
        {
            let test = if decisive { "not in" } else { "in" };
            let help = format!("`{name}` has one value; did you mean `{name} {test} [...]`?");
            return Some(warning().at(&chain.span).help(help));
        }
    }
    None
}

fn always(truth: bool) -> Diagnostic {
    Code::ConstantCondition.warning(format_args!("this condition is always {truth}"))
}

/// Whether nothing equals both. The number 1 equals the texts `'1'` and `'1.0'`, which differ.
fn excludes(one: Value<'_>, other: Value<'_>) -> bool {
    one != other && (one.as_number().is_none() || one.as_number() != other.as_number())
}

fn literal(expression: &Expr) -> Option<Value<'_>> {
    match &expression.kind {
        ExprKind::Null => Some(Value::Null),
        ExprKind::Bool(flag) => Some(Value::Bool(*flag)),
        ExprKind::Int(number) => Some(Value::Int(*number)),
        ExprKind::Float(number) => Some(Value::Float(*number)),
        ExprKind::Text(text) => Some(Value::Text(text)),
        _ => None,
    }
}

/// Triage rules in a sensor that nothing can make an alert.
pub(super) fn idle_triage(model: &SensorModel, all: &[SensorModel]) -> Option<Diagnostic> {
    let first = model.rules.first()?;
    // A Metron statement with no name unfolds a map, which may hold anything.
    let raises = walk::statements(model).any(|statement| {
        statement.is_mark()
            || (statement.kind == StatementKind::Field
                && ["is_alert", "threatintels", ""].contains(&&*statement.name.text))
    });
    let takes_alerts = (all.iter().flat_map(|other| &other.trackers))
        .any(|tracker| tracker.name.text == model.name.text && tracker.scoring.score.is_some());
    if raises || takes_alerts || model.rules.iter().any(|rule| rule.raises_alert) {
        return None;
    }
    let warning = Code::NoEffect.warning(format_args!(
        "nothing in the sensor `{}` raises an alert for its triage rules to score",
        model.name.text
    ));
    let span = first.name.as_ref().map_or(&first.when.span, |name| &name.span);
    Some(warning.at(span).help("they run only for events that come with `is_alert` already true"))
}

pub(super) fn empty_tests(model: &SensorModel) -> impl Iterator<Item = Diagnostic> {
    let is_expect = |step: &TestStep| matches!(step, TestStep::Expect(_));
    let empty = model.tests.iter().filter(move |test| !test.steps.iter().any(is_expect));
    empty.map(|test| {
        Code::NoEffect.warning("this test expects nothing, so it cannot fail").at(&test.name.span)
    })
}
