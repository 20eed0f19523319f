//! One spelling for all expressions that have the same syntax tree.

use std::fmt::Write;

use super::ast::{Comparison, Expr, ExprKind, Operator};

impl Expr {
    /// The same whatever the spacing, comments, brackets and quotes. Trackers' saved state is tied
    /// to it, so its form must never change.
    pub(crate) fn canonical(&self) -> String {
        let mut out = String::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            let children = match part.kind {
                ExprKind::Shared(_) => Vec::new(),
                _ => part.children(),
            };
            write!(out, "{}/{} ", head(&part.kind), children.len()).expect("it is memory");
            pending.extend(children.into_iter().rev());
        }
        out
    }
}

fn head(kind: &ExprKind) -> String {
    let sized = |what: &str, text: &str| format!("{what}{}:{text}", text.len());
    let word = match kind {
        ExprKind::Bool(flag) => return flag.to_string(),
        ExprKind::Int(number) => return format!("int{number}"),
        ExprKind::Float(number) => return format!("float{:x}", number.to_bits()),
        ExprKind::Text(text) => return sized("text", text),
        ExprKind::Name(name) => return sized("name", name),
        ExprKind::Path { path, .. } => return sized("path", path),
        ExprKind::Call { function, .. } => return sized("call", &function.text),
        ExprKind::Lambda { parameters, .. } => {
            return parameters.iter().map(|name| sized("->", &name.text)).collect();
        }
        ExprKind::Arithmetic(_, rest) => return rest.iter().map(|(it, _)| sign(*it)).collect(),
        ExprKind::Shared(shared) => return sized("shared", &shared.label),
        ExprKind::GivenAsNull(path) => return sized("null", path),
        ExprKind::Like { patterns, ignores_case, .. } => {
            return sized("like", &format!("{ignores_case}{patterns:?}"));
        }
        ExprKind::Texts(_) => "texts",
        ExprKind::EventValues => "values",
        ExprKind::Null => "null",
        ExprKind::WholeEvent => "_",
        ExprKind::List(_) => "list",
        ExprKind::Map(_) => "map",
        ExprKind::Not(_) => "not",
        ExprKind::Negate(_) => "negate",
        ExprKind::Exists(_) => "exists",
        ExprKind::And(_) => "and",
        ExprKind::Or(_) => "or",
        ExprKind::In { .. } => "in",
        ExprKind::Choice { .. } => "if",
        ExprKind::Index { .. } => "index",
        ExprKind::Compare(_, comparison, _) => match comparison {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        },
    };
    word.to_owned()
}

fn sign(operator: Operator) -> char {
    match operator {
        Operator::Add => '+',
        Operator::Subtract => '-',
        Operator::Multiply => '*',
        Operator::Divide => '/',
        Operator::Remainder => '%',
    }
}
