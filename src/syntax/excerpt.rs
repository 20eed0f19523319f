//! Text to be parsed, and where it lies in its file.

use std::ops::Range;
use std::sync::Arc;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pairs;

use super::ast::Expr;
use super::grammar::Grammar;
use super::tokens::tokens;
use super::{Pair, Parsed, Production};
use crate::diagnostic::{Source, Span};

/// A stretch of a rule file, or the decoded content of a string in a Metron config.
#[derive(Clone, Copy)]
pub(crate) struct Excerpt<'t> {
    pub text: &'t str,
    source: &'t Arc<Source>,
    /// Where `text` starts in the source, if there were no escapes.
    start: usize,
    /// For each JSON escape, where it ends (counted like `start`) and the bytes saved up to there.
    escapes: &'t [(usize, usize)],
    /// Whether the text was written for Metron, which reads a few things differently.
    pub(super) is_metron: bool,
}

impl<'t> Excerpt<'t> {
    pub(super) fn whole(source: &'t Arc<Source>) -> Self {
        Self { text: source.text(), source, start: 0, escapes: &[], is_metron: false }
    }

    /// The decoded `text` of the JSON string whose opening quote is at `quote`. `escapes` is
    /// working space.
    pub fn in_json(
        source: &'t Arc<Source>,
        quote: usize,
        text: &'t str,
        escapes: &'t mut Vec<(usize, usize)>,
    ) -> Self {
        let written = source.text().as_bytes();
        let start = quote + 1;
        let mut saved = 0;
        for (offset, character) in text.char_indices() {
            if let [b'\\', kind, ..] = written[start + offset + saved..] {
                let length = if kind == b'u' { 6 * character.len_utf16() } else { 2 };
                saved += length - character.len_utf8();
                escapes.push((start + offset + character.len_utf8(), saved));
            }
        }
        Self { text, source, start, escapes, is_metron: true }
    }

    /// The part that lies in `range`.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start, text: &self.text[range], ..self }
    }

    /// The part from `offset` on.
    pub fn skip(self, offset: usize) -> Self {
        self.slice(offset..self.text.len())
    }

    /// Where `range` of the text lies in the source.
    pub fn span(&self, range: Range<usize>) -> Span {
        let locate = |offset: usize| {
            let offset = self.start + offset;
            let passed = self.escapes.partition_point(|(end, _)| *end <= offset);
            offset + self.escapes[..passed].last().map_or(0, |(_, saved)| *saved)
        };
        Span::new(self.source, locate(range.start)..locate(range.end))
    }

    pub(super) fn span_of(&self, pair: &Pair) -> Span {
        self.span(range_of(pair))
    }

    /// Whether it holds nothing but white space and comments.
    pub fn is_blank(&self) -> bool {
        tokens(self.text, 0).next().is_none()
    }

    /// Parses all of the text as one expression.
    pub fn expression(&self) -> Parsed<Expr> {
        match self.parse(Production::lone_expression) {
            Ok(mut pairs) => self.tree(pairs.next().expect("the rule holds an expression")),
            Err(failure) => Err(self.explain(0, failure)),
        }
    }

    /// Matches `rule` at the start of the text.
    pub(super) fn parse(&self, rule: Production) -> Result<Pairs<'t, Production>, Failure> {
        Grammar::parse(rule, self.text).map_err(|error| match (error.variant, error.location) {
            (ErrorVariant::CustomError { .. }, _) => Failure::OutOfStack,
            (_, InputLocation::Pos(at) | InputLocation::Span((at, _))) => Failure::At(at),
        })
    }
}

/// Why a rule of the grammar did not match.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    /// This is the furthest that it got.
    At(usize),
    OutOfStack,
}

pub(super) fn range_of(pair: &Pair) -> Range<usize> {
    let span = pair.as_span();
    span.start()..span.end()
}
