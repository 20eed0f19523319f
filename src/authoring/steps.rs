//! The value of an expression, and of each part of it.

use std::collections::HashMap;
use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::constants::Constants;
use super::place::{SpanId, id};
use crate::diagnostic::Span;
use crate::eval::TraceStep;
use crate::model::walk::parts;
use crate::syntax::ast::{Expr, ExprKind};
use crate::value::{OwnedValue, Result};

/// What an expression gave.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// A value.
    Value(#[serde(serialize_with = "as_json")] OwnedValue),
    /// The message of a failure.
    Error(String),
}

/// An expression as it ran. Literals, the insides of lambdas and the parts that were never reached
/// have no step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The expression.
    #[serde(rename = "expression", serialize_with = "as_text")]
    pub span: Span,
    /// What it gave.
    #[serde(flatten)]
    pub answer: Answer,
    /// Its parts, and the body of a `def` that it calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Step>,
}

impl Answer {
    /// Whether it is a failure.
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }

    /// Whether it is a true value.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Value(value) if value.get().is_true())
    }
}

impl From<Result<OwnedValue>> for Answer {
    fn from(result: Result<OwnedValue>) -> Self {
        result.map_or_else(|error| Self::Error(error.to_string()), Self::Value)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Error(message) => write!(f, "failed: {message}"),
        }
    }
}

pub(super) fn as_json<S: Serializer>(value: &OwnedValue, out: S) -> Result<S::Ok, S::Error> {
    let mut json = Vec::new();
    let written = value.get().write_json(&mut json).ok();
    match written.and_then(|()| serde_json::from_slice::<&RawValue>(&json).ok()) {
        Some(json) => json.serialize(out),
        None => out.collect_str(value),
    }
}

pub(super) fn as_optional_json<S: Serializer>(
    value: &Option<OwnedValue>,
    out: S,
) -> Result<S::Ok, S::Error> {
    as_json(&value.clone().unwrap_or_default(), out)
}

fn as_text<S: Serializer>(span: &Span, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(span.text())
}

/// One event's trace, arranged for finding the step of an expression.
#[derive(Default)]
pub(super) struct Recording {
    steps: Vec<TraceStep>,
    /// By the step that each lies in, and with `None` for the first at any depth.
    positions: HashMap<(Option<usize>, SpanId), usize>,
}

impl Recording {
    pub fn new(steps: Vec<TraceStep>) -> Self {
        let mut positions = HashMap::new();
        let mut open = Vec::new();
        for (position, step) in steps.iter().enumerate() {
            open.truncate(step.depth);
            for parent in [None, open.last().copied()] {
                positions.entry((parent, id(&step.span))).or_insert(position);
            }
            open.push(position);
        }
        Self { steps, positions }
    }

    /// Whether an expression that is not constant has run.
    pub fn has(&self, expression: &Expr) -> bool {
        self.positions.contains_key(&(None, id(&expression.span)))
    }

    /// The step of an expression that ran or is constant.
    pub fn step(&self, expression: &Expr, constants: &mut Constants<'_>) -> Option<Step> {
        self.recorded(None, expression, constants).or_else(|| constant(expression, constants))
    }

    fn recorded(
        &self,
        parent: Option<usize>,
        expression: &Expr,
        constants: &mut Constants<'_>,
    ) -> Option<Step> {
        let position = *self.positions.get(&(parent, id(&expression.span)))?;
        Some(Step {
            span: expression.span.clone(),
            answer: self.steps[position].result.clone().into(),
            parts: self.inside(Some(position), expression, constants),
        })
    }

    fn inside(&self, at: Option<usize>, whole: &Expr, constants: &mut Constants<'_>) -> Vec<Step> {
        let mut children = whole.children();
        if let ExprKind::Call { function, .. } = &whole.kind {
            children.extend(
                constants.resolver.definitions.get(&function.text).map(|called| &called.body),
            );
        }
        // A constant leaves no trace, so nothing tells which arm of a choice was taken.
        let shows_constants = !matches!(whole.kind, ExprKind::Choice { .. });
        let is_shared = matches!(whole.kind, ExprKind::Shared(_));
        let mut steps = Vec::new();
        for child in children {
            match self.recorded(at, child, constants) {
                // `not in` is two operations in one place.
                Some(step) if step.span.range() == whole.span.range() => steps.extend(step.parts),
                // What joins the parts of a shared value has no text of its own.
                Some(step)
                    if is_shared
                        && matches!(child.kind, ExprKind::Or(_) | ExprKind::Choice { .. }) =>
                {
                    steps.extend(step.parts)
                }
                Some(step) => steps.push(step),
                None if shows_constants && !is_literal(child) => {
                    steps.extend(constant(child, constants));
                }
                None => {}
            }
        }
        steps
    }

    /// Like [`step`](Self::step), for an expression whose result is known.
    pub fn step_giving(&self, answer: Answer, whole: &Expr, constants: &mut Constants<'_>) -> Step {
        self.recorded(None, whole, constants).unwrap_or_else(|| Step {
            span: whole.span.clone(),
            answer,
            parts: self.inside(None, whole, constants),
        })
    }
}

fn constant(expression: &Expr, constants: &mut Constants<'_>) -> Option<Step> {
    let answer = Answer::Value(constants.value(expression)?);
    Some(Step { span: expression.span.clone(), answer, parts: Vec::new() })
}

fn is_literal(expression: &Expr) -> bool {
    let computes = |part: &Expr| {
        matches!(part.kind, ExprKind::Name(_) | ExprKind::Call { .. } | ExprKind::Arithmetic(..))
    };
    !parts(expression).any(computes)
}
