//! Finding the few rules that may match an event, without running the rest.
//!
//! Each rule is filed under index keys of which one must hold if it is to match, such as text that a
//! field must contain. One pass over each field then finds all the index keys that hold. A rule is left
//! out only if it can neither match nor fail, so results stay those of running every rule.

mod cover;
mod subject;

use std::collections::BTreeMap;

use cover::Planner;
use subject::{Subject, SubjectBuilder};

use crate::eval::{CompileOptions, Frame, SlotId, Term};

/// With fewer rules than this, running them all is faster.
const MIN_INDEXED_RULES: usize = 32;

pub(crate) struct RuleIndex {
    /// A bit for each rule that has no index key.
    always: Vec<u64>,
    subjects: Vec<(SlotId, Subject)>,
}

impl RuleIndex {
    pub fn new<'e>(
        conditions: impl ExactSizeIterator<Item = &'e Term>,
        options: CompileOptions,
    ) -> Self {
        let count = conditions.len();
        let mut always = vec![0; count.div_ceil(64)];
        let mut unindexed = Candidates(&mut always);
        let mut subjects: BTreeMap<SlotId, SubjectBuilder> = BTreeMap::new();
        if count < MIN_INDEXED_RULES || options.unoptimised {
            (0..count as u32).for_each(|rule| unindexed.add(&[rule]));
        } else {
            let shapes: Vec<_> = conditions.map(Term::shape).collect();
            let planner = Planner::new(&shapes);
            for (shape, rule) in shapes.iter().zip(0..) {
                let Some(cover) = planner.cover(shape) else {
                    unindexed.add(&[rule]);
                    continue;
                };
                for (slot, kinds) in cover.guards {
                    subjects.entry(slot).or_default().guard(kinds, rule);
                }
                for (slot, index_key) in cover.index_keys {
                    subjects.entry(slot).or_default().file(index_key, rule);
                }
            }
        }
        Self {
            always,
            subjects: subjects
                .into_iter()
                .map(|(slot, builder)| (slot, builder.finish()))
                .collect(),
        }
    }

    /// Whether it watches no field, as with few rules. It may then be left unasked.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty()
    }

    /// The positions of the rules that may match or fail, in order.
    #[inline]
    pub fn candidates<'a>(&'a self, frame: &'a Frame<'a>) -> impl Iterator<Item = usize> + use<'a> {
        let words = if self.subjects.is_empty() { &self.always } else { self.search(frame) };
        Positions { words: words.iter(), word: 0, end: 0 }
    }

    fn search<'a>(&'a self, frame: &'a Frame<'a>) -> &'a [u64] {
        let words = frame.arena.bump().alloc_slice_copy(&self.always);
        for (slot, subject) in &self.subjects {
            subject.search(frame.read(*slot).ok(), &mut Candidates(words));
        }
        words
    }
}

/// The positions of the bits that are set.
struct Positions<'w> {
    words: std::slice::Iter<'w, u64>,
    /// What is left of the word that ends at the position `end`.
    word: u64,
    end: usize,
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            self.word = *self.words.next()?;
            self.end += 64;
        }
        let bit = self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        Some(self.end - 64 + bit)
    }
}

/// A set of rules, a bit for each.
struct Candidates<'w>(&'w mut [u64]);

impl Candidates<'_> {
    #[inline]
    fn add(&mut self, rules: &[u32]) {
        for rule in rules {
            self.0[*rule as usize / 64] |= 1 << (rule % 64);
        }
    }
}
