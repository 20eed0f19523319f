//! From source text to a syntax tree with spans.

pub(crate) mod ast;
mod excerpt;
mod explain;
mod expression;
pub(crate) mod items;
mod literal;
mod tokens;

use std::sync::Arc;

pub(crate) use excerpt::Excerpt;
use grammar::Rule;

use crate::diagnostic::{Diagnostic, Diagnostics, Source};

/// How deep an expression may nest.
const MAX_DEPTH: usize = 256;

type Pair<'t> = pest::iterators::Pair<'t, Rule>;
type Parsed<T> = Result<T, Diagnostic>;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "grammar/expression.pest"]
    pub(super) struct Grammar;
}

/// Parses a source that holds one expression.
pub(crate) fn parse_expression(source: &Arc<Source>) -> Result<ast::Expr, Diagnostics> {
    Ok(Excerpt::whole(source).expression()?)
}

#[cfg(test)]
mod tests;
