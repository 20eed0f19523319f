//! Thresholds that a tracker's aggregates can never meet.

use std::ops::RangeInclusive;

use crate::authoring::constants::Constants;
use crate::compile::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{SensorModel, walk};
use crate::syntax::ast::{Comparison, Expr, ExprKind};
use crate::syntax::items::Tracker;
use crate::track::{MAX_DISTINCT, MAX_GAPS, MAX_HISTORY, MAX_VALUES};

pub(super) fn unreachable(model: &SensorModel, config: &Config) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    Constants::of(model, config, |constants| {
        for tracker in &model.trackers {
            for part in walk::parts(&tracker.emit_when) {
                warnings.extend(never_true(part, tracker, constants));
            }
        }
    });
    warnings
}

fn never_true(part: &Expr, tracker: &Tracker, constants: &mut Constants<'_>) -> Option<Diagnostic> {
    let ExprKind::Compare(left, comparison, right) = &part.kind else { return None };
    let is_left = bounds(left, tracker).is_some();
    let (subject, threshold) = if is_left { (left, right) } else { (right, left) };
    let (range, why) = bounds(subject, tracker)?;
    let threshold = constants.value(threshold)?.get().as_float()?;
    let can_hold = match (comparison, is_left) {
        (Comparison::Equal, _) => range.contains(&threshold),
        (Comparison::NotEqual, _) => true,
        (Comparison::Greater, true) | (Comparison::Less, false) => *range.end() > threshold,
        (Comparison::Less, true) | (Comparison::Greater, false) => *range.start() < threshold,
        (Comparison::GreaterOrEqual, true) | (Comparison::LessOrEqual, false) => {
            *range.end() >= threshold
        }
        (Comparison::LessOrEqual, true) | (Comparison::GreaterOrEqual, false) => {
            *range.start() <= threshold
        }
    };
    let warning = Code::ConstantCondition.warning("this threshold can never be met");
    (!can_hold).then(|| warning.at(&part.span).help(why))
}

/// The values that an expression can have, and why.
fn bounds(subject: &Expr, tracker: &Tracker) -> Option<(RangeInclusive<f64>, String)> {
    let aggregate = |name: &Expr| {
        let ExprKind::Name(name) = &name.kind else { return None };
        call(&tracker.aggregates.iter().find(|it| it.name.text == *name)?.value).map(|it| it.0)
    };
    match (aggregate(subject), call(subject)) {
        (Some("COUNT"), _) => Some((
            1.0..=f64::INFINITY,
            "a window is checked only when an event is added to it".into(),
        )),
        (Some("DISTINCT"), _) => {
            Some((0.0..=MAX_DISTINCT as f64, format!("DISTINCT stops counting at {MAX_DISTINCT}")))
        }
        (_, Some(("LENGTH", [list]))) => {
            let (most, why) = match aggregate(list)? {
                "VALUES" => {
                    (MAX_VALUES, format!("VALUES keeps {MAX_VALUES} examples; count with DISTINCT"))
                }
                "GAPS" => (MAX_GAPS, format!("GAPS keeps the newest {MAX_GAPS}; count with COUNT")),
                "HISTORY" => (MAX_HISTORY, format!("HISTORY keeps {MAX_HISTORY} windows")),
                _ => return None,
            };
            Some((0.0..=most as f64, why))
        }
        _ => None,
    }
}

fn call(expression: &Expr) -> Option<(&str, &[Expr])> {
    let ExprKind::Call { function, arguments } = &expression.kind else { return None };
    Some((&function.text, arguments))
}
