//! From source text to a syntax tree with spans.

pub(crate) mod ast;
mod blocks;
mod canonical;
pub(crate) mod concrete;
mod excerpt;
mod explain;
mod expression;
mod file;
pub(crate) mod items;
mod lines;
mod literal;
pub(crate) mod names;
mod tokens;
mod typos;
pub(crate) mod words;

use std::sync::Arc;

pub(crate) use excerpt::Excerpt;
pub(crate) use file::parse_items;
pub(crate) use grammar::Rule as Production;
pub(crate) use lines::placeholder;
pub(crate) use literal::{MAX_WINDOW_DAYS, check_length};
pub(crate) use tokens::{Token, tokens};
pub(crate) use words::{block_words, item_words};

use crate::diagnostic::{Diagnostic, Diagnostics, Source};

/// How deep an expression may nest.
pub(crate) const MAX_DEPTH: usize = 256;

/// A file with this many errors is read no further.
pub(crate) const MAX_ERRORS: usize = 100;

type Pair<'t> = pest::iterators::Pair<'t, Production>;
type Parsed<T> = Result<T, Diagnostic>;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "grammar/expression.pest"]
    #[grammar = "grammar/rules.pest"]
    pub(super) struct Grammar;
}

/// Runs `work`, which parses or compiles, with enough stack for the deepest expression, however
/// little the calling thread has.
pub(crate) fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(12 << 20, 16 << 20, work)
}

/// Parses a source that holds one expression.
pub(crate) fn parse_expression(source: &Arc<Source>) -> Result<ast::Expr, Diagnostics> {
    Ok(Excerpt::whole(source).expression()?)
}

#[cfg(test)]
mod tests;
