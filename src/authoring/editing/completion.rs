//! What can be written at the cursor.

use std::collections::{BTreeSet, HashSet};

use super::manual::{self, Signature};
use super::outline::{ItemTokens, split_items};
use super::symbols::{Mention, Scope};
use super::{Document, SymbolKind, touches};
use crate::authoring::field_names::FieldNames;
use crate::authoring::literal::{quote, spelling};
use crate::authoring::reader::EventReader;
use crate::authoring::typing::{Expected, Lexeme, expected, open_call};
use crate::formats::Events;
use crate::syntax::words::{self, CLAUSES, ITEMS, Word};
use crate::syntax::{Production, tokens};

/// The words of expressions.
const KEYWORDS: [&str; 13] = [
    "and", "or", "not", "in", "if", "then", "else", "match", "default", "exists", "true", "false",
    "null",
];

/// The fields that the engine writes, and that rules most often read.
const VERDICT: [&str; 2] = ["is_alert", "threat.triage.score"];

/// What may take the place of the word before the cursor.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Completions {
    /// Where that word starts.
    pub start: usize,
    /// All that fits there, whatever has been typed of it.
    pub items: Vec<Completion>,
}

/// A word that fits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    /// The word as it must be written.
    pub text: String,
    /// What it is.
    pub kind: SymbolKind,
    /// A function's signature.
    pub detail: Option<String>,
    /// Its description, in Markdown.
    pub markdown: Option<String>,
}

impl Completion {
    fn new(text: impl Into<String>, kind: SymbolKind) -> Self {
        Self { text: text.into(), kind, detail: None, markdown: None }
    }

    fn keyword(word: &Word) -> Self {
        Self { markdown: Some(manual::usage(word)), ..Self::new(word.text, SymbolKind::Keyword) }
    }

    fn function(function: Signature) -> Self {
        let named = Self::new(function.name(), SymbolKind::Function);
        Self { detail: Some(function.label), markdown: Some(function.markdown), ..named }
    }
}

/// The dotted names of the fields of some events, for [`Document::completions`].
pub fn sample_fields(events: Events) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    let mut names = FieldNames::default();
    let mut reader = EventReader::new(events);
    while reader.next_batch(|records, _| {
        for event in records.iter().flat_map(|record| record.event) {
            names.gather(event, &mut fields);
        }
    }) {}
    fields
}

impl Document<'_> {
    /// What can be written at `offset`, where events have these `fields`.
    pub fn completions(&self, offset: usize, fields: &BTreeSet<String>) -> Completions {
        let before = self.text().get(..offset).unwrap_or_default();
        let item = split_items(before).pop();
        // A bracket or a call that an earlier item has left open is not this one's.
        let base = item.as_ref().map_or(0, |item| item.tokens[0].1.start);
        let Some((start, expected)) = expected(&before[base..]) else {
            return Completions::default();
        };
        let mut start = base + start;
        // The `from` of a shape names objects of the event.
        let is_shape = item.as_ref().is_some_and(|item| item.word.rule == Production::shape);
        let expected =
            if is_shape && expected == Expected::Tracker { Expected::Value } else { expected };
        let mut items = match expected {
            Expected::Value => match opening_words(before, start, item.as_ref()) {
                Some(words) => words,
                None => self.values(before, start, item.as_ref(), fields),
            },
            Expected::Table => self.tables(),
            Expected::Rule => self.defined(SymbolKind::Rule),
            Expected::Tracker => self.defined(SymbolKind::Tracker),
        };
        if expected != Expected::Value {
            let typed = before[start..].chars().next().filter(|first| matches!(first, '\'' | '"'));
            let needs_quotes = expected == Expected::Rule || open_call(&before[base..]).is_some();
            let usual = if expected == Expected::Rule { '"' } else { '\'' };
            for Completion { text, .. } in &mut items {
                let literal = quote(text, typed.unwrap_or(usual));
                if typed.is_some() {
                    // Editors add the closing quote by themselves.
                    *text = literal[1..literal.len() - 1].to_owned();
                } else if needs_quotes || spelling(text) != *text {
                    *text = literal;
                }
            }
            start += usize::from(typed.is_some());
        }
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.text.clone()));
        Completions { start, items }
    }

    fn values(
        &self,
        before: &str,
        start: usize,
        item: Option<&ItemTokens>,
        fields: &BTreeSet<String>,
    ) -> Vec<Completion> {
        if manual::takes_aggregate(&before[..start]) {
            return manual::aggregates().map(Completion::function).collect();
        }
        let is_test = item.is_some_and(|item| item.word.rule == Production::test);
        let functions = self.defs().chain(manual::builtins());
        let functions = functions.chain(manual::in_tests().filter(|_| is_test));
        let mut found: Vec<_> = functions.map(Completion::function).collect();

        let is_typed = |it: &Mention| self.holds(&it.span) && touches(&it.span, before.len());
        for mention in self.in_sight().filter(|mention| !is_typed(mention)) {
            use SymbolKind::{Constant, Field, Output, Variable};
            if let kind @ (Constant | Variable | Output | Field) = mention.symbol.kind
                && (kind == Field || mention.definition_end.is_some())
            {
                let markdown = (kind != Field).then(|| manual::definition(mention));
                let name = Completion::new(spelling(&mention.symbol.name), kind);
                found.push(Completion { markdown, ..name });
            }
        }
        // What is defined says more than a read of the same name.
        found.sort_by_key(|completion| completion.kind == SymbolKind::Field);
        for sensor in self.sensors().into_iter().map(|it| &self.loaded.sensors[it]) {
            let shaped = fields.iter().flat_map(|path| sensor.shaped_names(path));
            found.extend(shaped.map(|it| Completion::new(spelling(&it), SymbolKind::Field)));
        }
        found.extend(fields.iter().map(|it| Completion::new(spelling(it), SymbolKind::Field)));
        found.extend(VERDICT.map(|name| Completion::new(name, SymbolKind::Output)));
        found.extend(KEYWORDS.map(|word| Completion::new(word, SymbolKind::Keyword)));
        // Parameters and aggregates, from a line that may not parse yet.
        let nearby = item.into_iter().flat_map(|item| item.tokens.iter().skip(2));
        let nearby = nearby.filter(|(lexeme, range)| *lexeme == Lexeme::Name && range.end < start);
        found.extend(nearby.map(|it| Completion::new(&before[it.1.clone()], SymbolKind::Variable)));
        found
    }

    fn tables(&self) -> Vec<Completion> {
        let store = self.config.settings.table_store();
        let stored = store.and_then(|store| store.list()).unwrap_or_default();
        let mut tables = self.defined(SymbolKind::Table);
        tables.extend(stored.into_iter().map(|it| Completion::new(it.name, SymbolKind::Table)));
        tables
    }

    fn defined(&self, kind: SymbolKind) -> Vec<Completion> {
        let definitions = self.in_sight().filter(|it| it.definition_end.is_some());
        let found = definitions.filter(|it| it.symbol.kind == kind).map(|mention| Completion {
            markdown: Some(manual::definition(mention)),
            ..Completion::new(&mention.symbol.name, kind)
        });
        found.collect()
    }

    /// The mentions of all that this file can name, other than parameters and aggregates.
    fn in_sight(&self) -> impl Iterator<Item = &Mention> {
        let sensors = self.sensors();
        self.index().mentions.iter().filter(move |mention| match mention.symbol.scope {
            Scope::AllSensors => true,
            Scope::Sensor(sensor) => sensors.contains(&sensor),
            Scope::Local(_) => false,
        })
    }

    /// The positions of the sensors that have this file.
    pub(super) fn sensors(&self) -> BTreeSet<usize> {
        let all = 0..self.loaded.sensors.len();
        let own = all.filter(|it| self.holds(&self.loaded.sensors[*it].name.span));
        own.chain(self.mentions().map(|it| it.sensor)).collect()
    }
}

/// The words that can open an item or a clause, if the word at `start` opens one.
fn opening_words(text: &str, start: usize, item: Option<&ItemTokens>) -> Option<Vec<Completion>> {
    let items = || ITEMS.iter().map(Completion::keyword).collect();
    let Some(ItemTokens { word, tokens: pieces, depth }) = item else { return Some(items()) };
    let (_, last) = pieces.iter().rfind(|(_, range)| range.end <= start)?;
    let previous = tokens(text, last.start).next()?;
    let is_in_block = *depth == 1 && word.example.contains('{');
    let starts_line = !previous.continues() && text[last.end..start].contains('\n');
    if is_in_block && (starts_line || previous.is("{")) {
        let allowed = words::allowed_in(word.rule);
        let clauses = CLAUSES.iter().filter(|clause| allowed.contains(&clause.rule));
        return Some(clauses.map(Completion::keyword).collect());
    }
    (*depth == 0 && starts_line).then(items)
}
