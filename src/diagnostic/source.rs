//! Source text, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

/// A rule file, or an expression that was typed in.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
    /// Where each line starts.
    line_starts: Vec<u32>,
}

/// A place in a [`Source`], counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The character within the line.
    pub column: usize,
}

impl Source {
    /// `name` is what messages call it: usually a path.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let text = text.into();
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1);
        let line_starts = [0].into_iter().chain(breaks).collect();
        Arc::new(Self { name: name.into(), text, line_starts })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn line_of(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn position(&self, offset: u32) -> Position {
        let line = self.line_of(offset);
        let before = &self.text[self.line_starts[line - 1] as usize..offset as usize];
        Position { line, column: before.chars().count() + 1 }
    }
}

/// A stretch of a [`Source`].
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// `range` is in bytes, and lies on character boundaries.
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self { source: Arc::clone(source), start: range.start as u32, end: range.end as u32 }
    }

    /// The source that it lies in.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Its bytes within the source.
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The text that it covers.
    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_of(self.start)
    }

    /// Where it starts, and where the text after it starts.
    pub fn positions(&self) -> Range<Position> {
        self.source.position(self.start)..self.source.position(self.end)
    }
}

/// `file:line`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:?}", self.source.name, self.range())
    }
}
