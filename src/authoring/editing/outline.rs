//! The items of a file, found from its tokens so that a syntax error hides none of them.

use std::ops::Range;

use super::{Document, SymbolKind};
use crate::authoring::typing::{Lexeme, lexemes};
use crate::syntax::Production;
use crate::syntax::ast::Name;
use crate::syntax::items::Item;
use crate::syntax::words::{self, ITEMS, Word};

/// An item of a file, or an assignment in one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// Its name, or its first word if it has none.
    pub name: String,
    /// The word that opens it; empty for an assignment.
    pub word: &'static str,
    /// What it defines.
    pub kind: SymbolKind,
    /// All of it.
    pub range: Range<usize>,
    /// Its name alone.
    pub name_range: Range<usize>,
    /// Its assignments.
    pub children: Vec<Section>,
}

/// A test, or something that can fire: a rule, a threat mark, a suppression or a tracker.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Runnable {
    /// Its name, as reports give it.
    pub name: String,
    /// Where that is written.
    pub range: Range<usize>,
    /// Whether it is a test.
    pub is_test: bool,
}

/// The tokens of one item, without comments.
pub(super) struct ItemTokens {
    pub word: &'static Word,
    pub tokens: Vec<(Lexeme, Range<usize>)>,
    /// How many brackets are open at its end.
    pub depth: usize,
}

pub(super) fn split_items(text: &str) -> Vec<ItemTokens> {
    let mut items: Vec<ItemTokens> = Vec::new();
    for (lexeme, range) in lexemes(text).into_iter().filter(|it| it.0 != Lexeme::Comment) {
        let spelling = &text[range.clone()];
        // A bracket that is never closed must not swallow the rest of the file.
        let is_outside =
            items.last().is_none_or(|item| item.depth == 0) || text[..range.start].ends_with('\n');
        let word = words::find(ITEMS, spelling).filter(|_| lexeme == Lexeme::Keyword && is_outside);
        items.extend(word.map(|word| ItemTokens { word, tokens: Vec::new(), depth: 0 }));
        let Some(item) = items.last_mut() else { continue };
        match spelling {
            "(" | "[" | "{" => item.depth += 1,
            ")" | "]" | "}" => item.depth = item.depth.saturating_sub(1),
            _ => {}
        }
        item.tokens.push((lexeme, range));
    }
    items
}

impl Document<'_> {
    /// Its items, in order.
    pub fn outline(&self) -> Vec<Section> {
        sections(self.text())
    }

    /// Its tests and rules, in order.
    pub fn runnables(&self) -> Vec<Runnable> {
        let mut found = Vec::new();
        for item in self.items() {
            let is_test = matches!(item, Item::Test(_));
            let names = match item {
                Item::Test(test) => vec![test.name],
                Item::Rule(rule) => Vec::from_iter(rule.name),
                Item::Suppression(suppression) => vec![suppression.name],
                Item::Tracker(tracker) => vec![tracker.name],
                Item::Threat(marks) => {
                    marks.into_iter().filter(|it| !it.is_let).map(|it| it.name).collect()
                }
                _ => continue,
            };
            let runnable = |it: Name| Runnable { name: it.text, range: it.span.range(), is_test };
            found.extend(names.into_iter().map(runnable));
        }
        found
    }
}

pub(crate) fn sections(text: &str) -> Vec<Section> {
    split_items(text).iter().map(|item| section(text, item)).collect()
}

fn section(text: &str, ItemTokens { word, tokens, .. }: &ItemTokens) -> Section {
    let kind = match word.rule {
        Production::const_ => SymbolKind::Constant,
        Production::def => SymbolKind::Function,
        Production::table => SymbolKind::Table,
        Production::alert | Production::triage | Production::suppress => SymbolKind::Rule,
        Production::track => SymbolKind::Tracker,
        _ => SymbolKind::Keyword,
    };
    let is_name = |it: &&(Lexeme, _)| !matches!(it.0, Lexeme::Symbol | Lexeme::Unclosed);
    let name = tokens
        .get(1)
        .filter(is_name)
        .filter(|_| !matches!(word.rule, Production::time | Production::entity));
    let name_range = name.unwrap_or(&tokens[0]).1.clone();
    let assignments =
        tokens.array_windows().filter_map(|[(_, before), (lexeme, name), (_, sign)]| {
            let kind = match &text[before.clone()] {
                "let" => SymbolKind::Variable,
                _ => SymbolKind::Output,
            };
            let is_own =
                *lexeme == Lexeme::Name && &text[sign.clone()] == ":=" && *name != name_range;
            is_own.then(|| named(text, name.clone(), kind))
        });
    Section {
        word: word.text,
        range: tokens[0].1.start..tokens[tokens.len() - 1].1.end,
        children: assignments.collect(),
        ..named(text, name_range.clone(), kind)
    }
}

fn named(text: &str, range: Range<usize>, kind: SymbolKind) -> Section {
    let written = &text[range.clone()];
    let quotes = ['"', '\'', '`'];
    let inside = written.strip_prefix(quotes).and_then(|rest| rest.strip_suffix(quotes));
    // Editors refuse an outline with a blank name in it.
    let name = inside.filter(|name| !name.trim().is_empty()).unwrap_or(written).to_owned();
    Section { name, word: "", kind, name_range: range.clone(), range, children: Vec::new() }
}
