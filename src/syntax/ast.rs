//! The syntax tree of an expression.

use std::sync::Arc;

use crate::diagnostic::Span;
use crate::value::glob::GlobSet;

/// A name as it was written, without backticks or quotes.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// An expression. The parser bounds its depth, so walks over it may recurse.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// Chains of one precedence are flat, so that a long one is not a deep tree.
#[derive(Clone, Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A field, variable, constant or parameter, with all of its dots.
    Name(String),
    /// `_`
    WholeEvent,
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Exists(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Compare(Box<Expr>, Comparison, Box<Expr>),
    /// `item in collection`; `not in` is a `Not` around this.
    In {
        item: Box<Expr>,
        collection: Box<Expr>,
    },
    /// The first operand and the operations that follow, applied from the left.
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    /// `if`, `? :` and `match`: the result of the first true condition, else `otherwise`, else null.
    Choice {
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `collection[key]`
    Index {
        collection: Box<Expr>,
        key: Box<Expr>,
    },
    /// `value.path`, where the value is more than a name.
    Path {
        value: Box<Expr>,
        path: String,
    },
    Call {
        function: Name,
        arguments: Vec<Expr>,
    },
    Lambda {
        parameters: Vec<Name>,
        body: Box<Expr>,
    },

    // The rest have no spelling in a rule file. They are what Sigma needs besides.
    /// Whether any of the subject's [texts](Self::Texts) matches.
    Like {
        subject: Box<Expr>,
        patterns: Arc<GlobSet>,
        ignores_case: bool,
    },
    /// A list of the value as text, or of each of its items. Null stays null.
    Texts(Box<Expr>),
    /// A list of every value in the event as it came.
    EventValues,
    /// Whether the event has this field, and it is null.
    GivenAsNull(String),
    Shared(Arc<Shared>),
}

/// A part of many expressions, which is computed at most once for an event.
#[derive(Debug)]
pub struct Shared {
    /// Stands for the value wherever expressions are compared.
    pub label: String,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Expr {
    /// The expressions directly inside this one, in source order.
    pub fn children(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Null | Bool(_) | Int(_) | Float(_) | Text(_) | Name(_) | WholeEvent => Vec::new(),
            EventValues | GivenAsNull(_) => Vec::new(),
            Shared(shared) => vec![&shared.value],
            List(parts) | And(parts) | Or(parts) | Call { arguments: parts, .. } => {
                parts.iter().collect()
            }
            Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Not(inner)
            | Negate(inner)
            | Exists(inner)
            | Texts(inner)
            | Like { subject: inner, .. }
            | Path { value: inner, .. }
            | Lambda { body: inner, .. } => vec![inner],
            Compare(left, _, right)
            | In { item: left, collection: right }
            | Index { collection: left, key: right } => vec![left, right],
            Arithmetic(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)).collect()
            }
            Choice { arms, otherwise } => {
                let arms = arms.iter().flat_map(|(condition, result)| [condition, result]);
                arms.chain(otherwise.as_deref()).collect()
            }
        }
    }
}
