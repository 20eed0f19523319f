//! From source text to a syntax tree with spans.

pub(crate) mod ast;
pub(crate) mod items;

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Source};

/// Parses a source that holds one expression.
pub(crate) fn parse_expression(_source: &Arc<Source>) -> Result<ast::Expr, Diagnostics> {
    Err(Diagnostic::error("there is no parser yet").into())
}
