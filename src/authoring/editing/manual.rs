//! What there is to read about a word.

use std::ops::Range;

use super::symbols::Mention;
use super::{Document, SymbolKind, outline};
use crate::authoring::literal::signature;
use crate::authoring::testing::test_functions;
use crate::authoring::typing::{Lexeme, lexemes, open_call};
use crate::eval::Function;
use crate::functions::BUILTINS;
use crate::syntax::Production;
use crate::syntax::words::{self, CLAUSES, ITEMS, Word};
use crate::track::AGGREGATES;

/// A longer definition is cut short.
const MAX_LINES: usize = 30;

/// A description of a word.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hover {
    /// The word.
    pub range: Range<usize>,
    /// The description, in Markdown.
    pub markdown: String,
}

/// How a function is called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// Such as `SUBSTRING(text, from, to?)`.
    pub label: String,
    /// What it does, with examples, in Markdown.
    pub markdown: String,
}

impl Signature {
    fn of(function: &Function) -> Self {
        let examples = function.examples().iter().map(|example| match example.result {
            Ok(json) => format!("{} // {json}", example.source),
            Err(message) => format!("{} // fails: {message}", example.source),
        });
        let examples = examples.collect::<Vec<_>>().join("\n");
        let examples = if examples.is_empty() { examples } else { code(&examples) };
        Self { label: function.signature(), markdown: format!("{}\n\n{examples}", function.doc()) }
    }

    /// The name of the function.
    pub fn name(&self) -> &str {
        self.label.split('(').next().unwrap_or_default()
    }

    /// The bytes of each parameter in the label.
    pub fn parameters(&self) -> Vec<Range<usize>> {
        let mut start = self.name().len() + 1;
        let list = self.label.get(start..self.label.len() - 1).unwrap_or_default();
        let ranges = list.split_terminator(", ").map(|parameter| {
            let range = start..start + parameter.len();
            start = range.end + ", ".len();
            range
        });
        ranges.collect()
    }
}

pub(super) fn builtins() -> impl Iterator<Item = Signature> {
    BUILTINS.iter().flat_map(|(_, functions)| *functions).map(Signature::of)
}

pub(super) fn in_tests() -> impl Iterator<Item = Signature> {
    test_functions().map(|function| Signature::of(&function))
}

pub(super) fn aggregates() -> impl Iterator<Item = Signature> {
    AGGREGATES.iter().map(|aggregate| Signature {
        label: aggregate.signature.to_owned(),
        markdown: format!("{}\n\n{}", aggregate.doc, code(aggregate.example)),
    })
}

pub(super) fn function(name: &str) -> Option<Signature> {
    builtins().chain(in_tests()).find(|function| function.name() == name)
}

/// Whether a call at the end of `text` would be a tracker's aggregate.
pub(super) fn takes_aggregate(text: &str) -> bool {
    text.trim_end().ends_with(":=")
        && outline::split_items(text).last().is_some_and(|it| it.word.rule == Production::track)
}

pub(super) fn usage(word: &Word) -> String {
    code(&word.example.replace("` or `", "\n"))
}

impl Document<'_> {
    /// Describes the word at `offset`.
    pub fn hover(&self, offset: usize) -> Option<Hover> {
        let mut pieces = lexemes(self.text()).into_iter();
        let (lexeme, range) = pieces.find(|(_, range)| range.contains(&offset))?;
        let word = &self.text()[range.clone()];
        let definitions = self.index().definitions(self.mentions_at(offset));
        let markdown = match lexeme {
            Lexeme::Keyword => usage(words::find(ITEMS, word).or(words::find(CLAUSES, word))?),
            Lexeme::Function if definitions.is_empty() => {
                let Signature { label, markdown } = self.callee(word, range.start)?;
                format!("{}\n\n{markdown}", code(&label))
            }
            Lexeme::Symbol | Lexeme::Comment => return None,
            _ => definitions.into_iter().map(definition).collect::<Vec<_>>().join("\n\n"),
        };
        (!markdown.is_empty()).then_some(Hover { range, markdown })
    }

    /// The function whose call is open at `offset`, and which of its parameters is being given.
    pub fn signature(&self, offset: usize) -> Option<(Signature, usize)> {
        let before = self.text().get(..offset)?;
        let item = outline::split_items(before).pop()?;
        let (name, argument) = open_call(&before[item.tokens[0].1.start..])?;
        let signature = self.callee(name, name.as_ptr().addr() - before.as_ptr().addr())?;
        let parameters = signature.parameters();
        let rest = parameters.iter().position(|it| signature.label[it.clone()].ends_with("..."));
        Some((signature, argument.min(rest.unwrap_or(argument))))
    }

    /// The function that `name` calls, where it is written at `offset`.
    fn callee(&self, name: &str, offset: usize) -> Option<Signature> {
        let aggregates = takes_aggregate(&self.text()[..offset]).then(aggregates);
        let mut nearest = aggregates.into_iter().flatten().chain(self.defs());
        nearest.find(|it| it.name() == name).or_else(|| function(name))
    }

    /// The `def`s of the sensors that have this file.
    pub(super) fn defs(&self) -> impl Iterator<Item = Signature> {
        let sensors = self.sensors().into_iter().map(|sensor| &self.loaded.sensors[sensor]);
        sensors.flat_map(|sensor| &sensor.definitions).filter_map(|def| {
            let label = signature(def)?;
            let end = def.body.span.range().end;
            Some(Signature {
                label,
                markdown: excerpt(def.name.span.source().text(), def.name.span.range().start..end),
            })
        })
    }
}

pub(super) fn definition(mention: &Mention) -> String {
    let Range { start, end } = mention.span.range();
    match mention.symbol.kind {
        SymbolKind::Parameter => format!("parameter `{}`", mention.symbol.name),
        _ => excerpt(mention.span.source().text(), start..mention.definition_end.unwrap_or(end)),
    }
}

/// The lines that `range` touches, with the comments directly above them.
fn excerpt(text: &str, range: Range<usize>) -> String {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at);
    let is_comment = |line: &&str| line.trim_start().starts_with("//");
    let mut lines: Vec<_> = text[..start].lines().rev().take_while(is_comment).collect();
    lines.reverse();
    let mut body = text[start..end].lines();
    lines.extend(body.by_ref().take(MAX_LINES));
    lines.extend(body.next().map(|_| "…"));
    let indent = &text[start..end - text[start..end].trim_start().len()];
    let lines = lines.into_iter().map(|line| line.strip_prefix(indent).unwrap_or(line));
    code(&lines.collect::<Vec<_>>().join("\n"))
}

/// A block of code, fenced by more backticks than it has in a row.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}stellar\n{text}\n{fence}")
}
