//! Conditions such as `selection and not 1 of filter_*`.

use std::ops::Range;

use super::trees::At;
use super::yaml::within;
use super::{Parsed, invalid};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::model::walk;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::value::glob::{Glob, Piece};

const MAX_DEPTH: usize = 64;

/// The most parts in a condition once its names are written out.
const MAX_PARTS: usize = 200_000;

/// `named` is what the condition may name, and `kind` says what those are.
pub(super) fn parse(text: &Name, named: &[(&str, Expr)], kind: &str) -> Parsed<Expr> {
    if text.text.contains('|') {
        return Err(invalid("`| count()` and `| near` are no longer Sigma", &text.span)
            .help("write a correlation rule"));
    }
    let mut parser = Parser { text, named, kind, end: 0, depth: 0, parts: 0 };
    let condition = parser.or()?;
    match parser.peek() {
        None => Ok(condition),
        Some(_) => Err(parser.expected("`and` or `or`")),
    }
}

struct Parser<'p> {
    text: &'p Name,
    named: &'p [(&'p str, Expr)],
    kind: &'p str,
    /// Of the last word that was taken.
    end: usize,
    depth: usize,
    parts: usize,
}

impl<'p> Parser<'p> {
    /// The place of the next word or bracket.
    fn peek(&self) -> Option<Range<usize>> {
        let rest = self.text.text[self.end..].trim_start();
        let start = self.text.text.len() - rest.len();
        let length = rest.find(|it: char| it.is_whitespace() || matches!(it, '(' | ')'));
        (!rest.is_empty()).then(|| start..start + length.unwrap_or(rest.len()).max(1))
    }

    fn take(&mut self) -> Option<&'p str> {
        let word = self.peek()?;
        self.end = word.end;
        Some(&self.text.text[word])
    }

    fn take_if(&mut self, wanted: &str) -> bool {
        let is_next = self.peek().is_some_and(|it| self.text.text[it].eq_ignore_ascii_case(wanted));
        is_next && self.take().is_some()
    }

    fn start(&self) -> usize {
        self.peek().map_or(self.end, |word| word.start)
    }

    fn span_from(&self, start: usize) -> Span {
        within(self.text, start..self.end)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let place = self.peek().map_or_else(|| self.text.span.clone(), |it| within(self.text, it));
        Code::Syntax.error(format_args!("expected {what} in this condition")).at(&place)
    }

    fn or(&mut self) -> Parsed<Expr> {
        self.chain("or", Self::and, ExprKind::Or)
    }

    fn and(&mut self) -> Parsed<Expr> {
        self.chain("and", Self::operand, ExprKind::And)
    }

    fn chain(
        &mut self,
        operator: &str,
        operand: fn(&mut Self) -> Parsed<Expr>,
        join: fn(Vec<Expr>) -> ExprKind,
    ) -> Parsed<Expr> {
        let start = self.start();
        let mut parts = vec![operand(self)?];
        while self.take_if(operator) {
            parts.push(operand(self)?);
        }
        let chain = |parts| Expr { kind: join(parts), span: self.span_from(start) };
        Ok(<[_; 1]>::try_from(parts).map_or_else(chain, |[only]| only))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        if self.depth == MAX_DEPTH || self.parts > MAX_PARTS {
            let limits = format!("the limit of {MAX_DEPTH} levels or {MAX_PARTS} parts");
            let problem = Code::Limit.error(format_args!("this condition is beyond {limits}"));
            return Err(problem.at(&self.text.span));
        }
        let start = self.start();
        self.depth += 1;
        let operand = if self.take_if("not") {
            let inner = self.operand()?;
            At(&self.span_from(start)).not(inner)
        } else if self.take_if("(") {
            let inner = self.or()?;
            self.take_if(")").then_some(inner).ok_or_else(|| self.expected("`)`"))?
        } else {
            let named = self.named(start)?;
            self.parts += walk::parts(&named).count();
            named
        };
        self.depth -= 1;
        Ok(operand)
    }

    /// A name, or `1 of` or `all of` several.
    fn named(&mut self, start: usize) -> Parsed<Expr> {
        let kind = self.kind;
        let word = self.take().ok_or_else(|| self.expected(&format!("the name of a {kind}")))?;
        if !self.take_if("of") {
            let found = self.named.iter().find(|(name, _)| *name == word);
            return found.map(|(_, condition)| condition.clone()).ok_or_else(|| {
                let problem = Code::UnknownName.error(format_args!("there is no {kind} `{word}`"));
                problem
                    .at(&self.span_from(start))
                    .did_you_mean(word, self.named.iter().map(|it| it.0))
            });
        }
        let pattern = self.take().ok_or_else(|| self.expected("`them` or a name with `*`"))?;
        let span = self.span_from(start);
        let piece = |character| if character == '*' { Piece::Star } else { Piece::Char(character) };
        let glob = Glob::new(if pattern == "them" { "*" } else { pattern }.chars().map(piece));
        let is_chosen = |name: &str| {
            glob.is_match(name) && (!name.starts_with('_') || pattern.starts_with('_'))
        };
        let chosen = self.named.iter().filter(|(name, _)| is_chosen(name));
        let chosen: Vec<_> = chosen.map(|(_, condition)| condition.clone()).collect();
        match &*word.to_lowercase() {
            _ if chosen.is_empty() => {
                Err(Code::UnknownName.error(format_args!("no {kind} fits `{pattern}`")).at(&span))
            }
            "1" | "any" => Ok(At(&span).any(chosen)),
            "all" => Ok(At(&span).all(chosen)),
            _ => Err(invalid("only `1 of` and `all of` can choose", &span)),
        }
    }
}
