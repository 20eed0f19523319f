//! Building the syntax trees that Sigma is lowered to.

use std::sync::Arc;

use crate::diagnostic::Span;
use crate::syntax::ast::{Comparison, Expr, ExprKind, Name, Shared};

/// Makes trees whose place is one line of YAML.
#[derive(Clone, Copy)]
pub(super) struct At<'s>(pub &'s Span);

pub(super) fn text(text: &Name) -> Expr {
    At(&text.span).text(&text.text)
}

impl At<'_> {
    pub fn expr(self, kind: ExprKind) -> Expr {
        Expr { kind, span: self.0.clone() }
    }

    pub fn text(self, text: impl Into<String>) -> Expr {
        self.expr(ExprKind::Text(text.into()))
    }

    pub fn int(self, number: usize) -> Expr {
        self.expr(ExprKind::Int(number as i64))
    }

    pub fn name(self, name: impl Into<String>) -> Expr {
        self.expr(ExprKind::Name(name.into()))
    }

    pub fn list(self, items: impl IntoIterator<Item = Expr>) -> Expr {
        self.expr(ExprKind::List(items.into_iter().collect()))
    }

    pub fn all(self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        self.expr(ExprKind::And(parts.into_iter().collect()))
    }

    pub fn any(self, parts: impl IntoIterator<Item = Expr>) -> Expr {
        self.expr(ExprKind::Or(parts.into_iter().collect()))
    }

    pub fn only_or_any(self, parts: Vec<Expr>) -> Expr {
        <[_; 1]>::try_from(parts).map_or_else(|parts| self.any(parts), |[only]| only)
    }

    pub fn not(self, inner: Expr) -> Expr {
        self.expr(ExprKind::Not(inner.into()))
    }

    pub fn exists(self, inner: Expr) -> Expr {
        self.expr(ExprKind::Exists(inner.into()))
    }

    pub fn compare(self, left: Expr, comparison: Comparison, right: Expr) -> Expr {
        self.expr(ExprKind::Compare(left.into(), comparison, right.into()))
    }

    pub fn choice(self, arms: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
        self.expr(ExprKind::Choice { arms, otherwise: otherwise.map(Box::new) })
    }

    pub fn call(self, function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        let function = Name { text: function.to_owned(), span: self.0.clone() };
        self.expr(ExprKind::Call { function, arguments: arguments.into_iter().collect() })
    }

    /// A lambda, whose body is made from its parameter.
    pub fn lambda(self, body: impl FnOnce(Expr) -> Expr) -> Expr {
        let parameter = Name { text: "item".to_owned(), span: self.0.clone() };
        let body = body(self.name(&parameter.text)).into();
        self.expr(ExprKind::Lambda { parameters: vec![parameter], body })
    }

    /// The number that a text spells, or null. A large integer keeps its digits.
    pub fn number(self, text: Expr) -> Expr {
        self.call("COALESCE", ["TO_INTEGER", "TO_DOUBLE"].map(|it| self.call(it, [text.clone()])))
    }

    pub fn shared(self, label: String, value: Expr) -> Expr {
        self.expr(ExprKind::Shared(Arc::new(Shared { label, value })))
    }

    /// A copy of `tree` in this place.
    pub fn moved(self, tree: &Expr) -> Expr {
        self.expr(tree.kind.clone())
    }
}
