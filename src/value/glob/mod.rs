//! The one text matcher: exact, prefix, suffix, contains and wildcard tests. It never backtracks.
//!
//! A pattern compares bytes. To ignore case, both it and the text are [folded](fold_case) first.

mod fold;
mod grams;
mod literals;
mod pattern;
#[cfg(test)]
mod tests;
mod trie;

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::OnceLock;

pub(crate) use fold::{fold_case, fold_char, folded};
pub(crate) use literals::{Anchor, LiteralSet};
pub(crate) use pattern::{Glob, Piece};
use smallvec::SmallVec;

/// Up to this many patterns are tried one by one.
const FEW: usize = 8;

/// Patterns of which any may match.
pub struct GlobSet {
    globs: Box<[Glob]>,
    /// Built at first use, since most of a large set of rules never runs.
    literals: OnceLock<Box<LiteralSet>>,
}

impl GlobSet {
    pub(crate) fn new(globs: impl IntoIterator<Item = Glob>) -> Self {
        Self { globs: globs.into_iter().collect(), literals: OnceLock::new() }
    }

    pub(crate) fn globs(&self) -> &[Glob] {
        &self.globs
    }

    /// A text that matches holds one of these.
    pub(crate) fn literals(&self) -> impl Iterator<Item = (Anchor, &str)> {
        self.globs.iter().map(Glob::literal)
    }

    #[inline]
    pub(crate) fn is_match(&self, text: &str) -> bool {
        if self.globs.len() > FEW {
            return self.search(text);
        }
        self.globs.iter().any(|glob| glob.is_match(text))
    }

    fn search(&self, text: &str) -> bool {
        let literals = self.literals.get_or_init(|| Box::new(LiteralSet::new(self.literals())));
        // A literal may occur many times and in any case, and its pattern is tried once.
        let mut tried = SmallVec::<[u64; 4]>::new();
        let found = literals.for_each(text, &mut |position| {
            let glob = &self.globs[position];

            tried.resize(self.globs.len().div_ceil(64), 0);
            let bit = 1 << (position % 64);
            let is_new = tried[position / 64] & bit == 0;
            tried[position / 64] |= bit;
            if is_new && glob.is_match(text) { Break(()) } else { Continue(()) }
        });
        found.is_break()
    }
}

impl fmt::Debug for GlobSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.globs.fmt(f)
    }
}
