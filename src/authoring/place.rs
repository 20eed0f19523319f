//! Places in rule files, as reports show them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::Span;

/// A place in a rule file, shown as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Place {
    /// Where `span` starts.
    pub(super) fn of(span: &Span) -> Self {
        Self { file: span.source().name().to_owned(), line: span.line() }
    }
}

/// Tells spans apart without comparing the text of their files.
pub(super) type SpanId = (usize, Range<usize>);

pub(super) fn id(span: &Span) -> SpanId {
    (Arc::as_ptr(span.source()).addr(), span.range())
}
