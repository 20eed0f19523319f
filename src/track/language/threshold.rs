//! The plain bound that most conditions start with, such as `targets > 250`.

use std::cmp::Ordering;

use super::definition::{FieldSource, TrackerDefinition};
use crate::eval::Term;
use crate::syntax::ast::{Comparison, Expr, ExprKind};
use crate::track::Window;
use crate::track::aggregate::Kind;
use crate::value::{Arena, Value};

/// Nearly every window falls short of it, and then needs no frame and no other aggregate.
pub(super) struct Threshold {
    /// That of a `DISTINCT` or a `SUM`, or else it is on `COUNT()`.
    column: Option<usize>,
    bound: Value<'static>,
    /// The lowest order against the bound that meets it.
    least: Ordering,
    /// Whether the condition asks nothing else.
    is_all: bool,
}

impl Threshold {
    pub fn of(
        definition: &TrackerDefinition<'_>,
        compile: impl FnOnce(&Expr) -> Term,
    ) -> Option<Self> {
        let condition = &definition.block.emit_when;
        let (first, is_all) = match &condition.kind {
            ExprKind::And(parts) => (parts.first()?, false),
            _ => (condition, true),
        };
        let ExprKind::Compare(left, comparison, right) = &first.kind else { return None };
        let ExprKind::Name(name) = &left.kind else { return None };
        let column = match definition.fields.iter().find(|field| field.name == *name)?.source {
            FieldSource::Count => None,
            FieldSource::Aggregate(column)
                if matches!(definition.aggregates[column].0, Kind::Distinct | Kind::Sum) =>
            {
                Some(column)
            }
            _ => return None,
        };
        let least = match comparison {
            Comparison::Greater => Ordering::Greater,
            Comparison::GreaterOrEqual => Ordering::Equal,
            _ => return None,
        };
        Some(Self { column, bound: compile(right).as_constant()?.as_number()?, least, is_all })
    }

    /// Whether the whole condition holds, if this settles that.
    #[inline]
    pub fn decides(&self, window: Window<'_>, arena: &Arena) -> Option<bool> {
        let value = match self.column {
            Some(column) => window.aggregate(column, arena).ok()?,
            None => window.count().into(),
        };
        let order = match (value, self.bound) {
            (Value::Int(value), Value::Int(bound)) => value.cmp(&bound),
            _ => value.order(self.bound).ok()??,
        };
        let is_met = order >= self.least;
        (self.is_all || !is_met).then_some(is_met)
    }
}
