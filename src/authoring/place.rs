//! Turning many spans into lines and columns.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::{Source, Span};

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

/// Finds the [`Place`]s of any number of spans, reading each file only once.
#[derive(Debug, Default)]
pub struct Locator {
    line_ends: HashMap<usize, (Arc<Source>, Vec<usize>)>,
}

impl Locator {
    /// Where `span` starts.
    pub fn place(&mut self, span: &Span) -> Place {
        let source = span.source();
        // Holding the source keeps its address from being used again.
        let (_, ends) = self.line_ends.entry(Arc::as_ptr(source).addr()).or_insert_with(|| {
            (Arc::clone(source), memchr::memchr_iter(b'\n', source.text().as_bytes()).collect())
        });
        let line = ends.partition_point(|end| *end < span.range().start) + 1;
        Place { file: source.name().to_owned(), line }
    }
}

/// Tells spans apart without comparing the text of their files.
pub(super) type SpanId = (usize, Range<usize>);

pub(super) fn id(span: &Span) -> SpanId {
    (Arc::as_ptr(span.source()).addr(), span.range())
}
