//! Answers about rule files that are being edited, and so need be neither saved nor valid.
//!
//! Places are bytes of [`Document::text`], in which every line ends in a line feed.

mod completion;
mod manual;
mod outline;
mod rename;
mod symbols;
mod workspace;

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use completion::{Completion, Completions, sample_fields};
pub use manual::{Hover, Signature};
pub(super) use outline::sections;
pub use outline::{Runnable, Section};
pub use symbols::SymbolKind;
use symbols::{Index, Mention};
pub use workspace::Workspace;

use super::typing::{Lexeme, lexemes};
use crate::compile::Config;
use crate::diagnostic::{Source, Span};
use crate::load::{LoadedRules, has_extension};
use crate::syntax::items::Item;
use crate::syntax::{parse_items, with_deep_stack};

/// An open file, with the rules that it is a part of.
pub struct Document<'w> {
    workspace: &'w Workspace,
    file: PathBuf,
    source: Arc<Source>,
    config: Config,
    loaded: LoadedRules,
    /// What messages call this file. It has more than one name if it is reached in several ways.
    names: Vec<String>,
    index: OnceCell<Index>,
}

impl Document<'_> {
    /// Its text.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// What loads its rules as they are being edited, for [`check`](super::check),
    /// [`Tests`](super::Tests) or an [`Engine`](crate::Engine).
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Whether it is written in Stellar. Of any other rule file, only the problems are known.
    pub fn is_stellar(&self) -> bool {
        has_extension(&self.file, "stellar")
    }

    /// The pieces of its text, with what each name stands for where that is known.
    pub fn tokens(&self) -> Vec<(Lexeme, Option<SymbolKind>, Range<usize>)> {
        let mut mentions: Vec<_> = self.mentions().collect();
        mentions.sort_by_key(|mention| mention.span.range().start);
        let pieces = lexemes(self.text()).into_iter().map(|(lexeme, range)| {
            let next = mentions.partition_point(|it| it.span.range().start < range.start);
            let mention = mentions.get(next).filter(|it| it.span.range().start < range.end);
            (lexeme, mention.map(|it| it.symbol.kind), range)
        });
        pieces.collect()
    }

    /// Where the name at `offset` is defined. In a file that sensors share, each may define it.
    pub fn definitions(&self, offset: usize) -> Vec<Span> {
        let import = self.items().into_iter().find_map(|item| match item {
            Item::Import { file, .. } if touches(&file.span, offset) => Some(file.text),
            _ => None,
        });
        if let Some(import) = import {
            let file = self.file.with_file_name(import).display().to_string();
            return vec![Span::new(&Source::new(file, ""), 0..0)];
        }
        let definitions = self.index().definitions(self.mentions_at(offset));
        definitions.into_iter().map(|mention| mention.span.clone()).collect()
    }

    /// Where the name at `offset` is used, in any file.
    pub fn references(&self, offset: usize, with_definitions: bool) -> Vec<Span> {
        let mut related = self.index().related(self.mentions_at(offset));
        related.retain(|mention| with_definitions || mention.definition_end.is_none());
        symbols::distinct(related).into_iter().map(|mention| mention.span.clone()).collect()
    }

    fn items(&self) -> Vec<Item> {
        with_deep_stack(|| parse_items(&self.source).0)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| with_deep_stack(|| Index::new(&self.loaded.sensors)))
    }

    fn holds(&self, span: &Span) -> bool {
        self.names.iter().any(|name| name == span.source().name())
    }

    fn mentions(&self) -> impl Iterator<Item = &Mention> {
        self.index().mentions.iter().filter(|mention| self.holds(&mention.span))
    }

    /// One for each sensor that has this file, and each meaning that the name has there.
    fn mentions_at(&self, offset: usize) -> impl Iterator<Item = &Mention> {
        self.mentions().filter(move |mention| touches(&mention.span, offset))
    }

    /// Its path.
    pub fn file(&self) -> &Path {
        &self.file
    }
}

/// A cursor at the end of a word is still on it.
fn touches(span: &Span, offset: usize) -> bool {
    (span.range().start..=span.range().end).contains(&offset)
}

impl fmt::Debug for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Document").field(&self.file).finish()
    }
}
