//! Literals that may stand anywhere in a text.
//!
//! Each is filed under its rarest few bytes, a *gram*, and the text's grams are looked up in a
//! filter. Unlike the steps of an automaton, these look-ups do not wait for each other, and long
//! literals let most of them be skipped.

use std::ops::ControlFlow::{self, Continue};

use foldhash::HashMap;

use super::literals::{Literal, Visit};
use crate::value::lanes;

/// With more literals than this, narrow grams would pass the filter too often.
const MAX_NARROW: usize = 64;

const MAX_STRIDE: usize = 12;

/// At most this many grams share a word of the filter, on average.
const GRAMS_PER_WORD: usize = 2;

pub(super) struct Grams {
    width: usize,
    /// Keeps the bytes of a gram, of eight, without the bit that tells a letter's cases apart.
    mask: u64,
    /// The text is sampled this often. Each literal has as many neighbouring grams, so one is met.
    stride: usize,
    /// Takes a hash to its word of the filter.
    shift: u32,
    filter: Box<[u64]>,
    /// For each word of the filter, where its entries start.
    starts: Box<[u32]>,
    entries: Box<[Entry]>,
    literals: Vec<Literal>,
}

struct Entry {
    gram: u64,
    literal: u32,
    /// Where the literal has the gram.
    offset: u32,
}

/// The eight bytes from `at`, with zeros for those that are missing.
#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    match (text.get(at..at + 8), text.last_chunk()) {
        (Some(bytes), _) => u64::from_le_bytes(bytes.as_chunks().0[0]),
        (None, Some(last)) => u64::from_le_bytes(*last) >> (8 * (at + 8 - text.len())),
        (None, None) => lanes::load(text) as u64 >> (8 * at),
    }
}

/// A gram's word of the filter, and its two bits in that.
#[inline(always)]
fn place(gram: u64, shift: u32) -> (usize, u64) {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = gram.wrapping_mul(GOLDEN_RATIO);
    ((hash >> shift) as usize, 1 << ((hash >> 38) % 64) | 1 << ((hash >> 32) % 64))
}

impl Grams {
    fn width_and_stride(literals: &[Literal]) -> (usize, usize) {
        let shortest = literals.iter().map(|literal| literal.bytes.len()).min().unwrap_or(1);
        let wide = shortest.saturating_sub(3).clamp(4, 8);
        let width = shortest.min(if literals.len() > MAX_NARROW { wide } else { 4 });
        (width, MAX_STRIDE.min(shortest - width + 1))
    }

    pub fn stride_for(literals: &[Literal]) -> usize {
        Self::width_and_stride(literals).1
    }

    /// No literal may be empty.
    pub fn new(literals: Vec<Literal>) -> Self {
        let (width, stride) = Self::width_and_stride(&literals);
        let mask = u64::from_le_bytes([!0x20; 8]) >> (64 - 8 * width);
        let mut entries = rarest_grams(&literals, width, stride, mask);
        let words = (entries.len() / GRAMS_PER_WORD).next_power_of_two().max(64);
        let shift = 64 - words.ilog2();
        entries.sort_by_key(|entry| place(entry.gram, shift).0);
        let mut filter = vec![0; words];
        for (at, bits) in entries.iter().map(|entry| place(entry.gram, shift)) {
            filter[at] |= bits;
        }
        let start = |word| entries.partition_point(|it| place(it.gram, shift).0 < word) as u32;
        let starts = (0..=filter.len()).map(start).collect();
        Self {
            width,
            mask,
            stride,
            shift,
            filter: filter.into(),
            starts,
            entries: entries.into(),
            literals,
        }
    }

    pub fn search(&self, text: &[u8], visit: &mut Visit<'_>) -> ControlFlow<()> {
        let mut at = 0;
        while let Some(passed) = self.next_passing(text, at) {
            self.compare(text, passed, visit)?;
            at = passed + self.stride;
        }
        Continue(())
    }

    /// The first sample from `at` on that passes the filter. Its loop must stay in registers.
    #[inline(never)]
    fn next_passing(&self, text: &[u8], mut at: usize) -> Option<usize> {
        let Self { width, mask, stride, shift, .. } = *self;
        let filter = &*self.filter;
        let passes = |word: u64| {
            let (at, bits) = place(word & mask, shift);
            filter[at] & bits == bits
        };
        while let Some(bytes) = text.get(at..at + 8) {
            if passes(u64::from_le_bytes(bytes.as_chunks().0[0])) {
                return Some(at);
            }
            at += stride;
        }
        while at + width <= text.len() {
            if passes(word(text, at)) {
                return Some(at);
            }
            at += stride;
        }
        None
    }

    fn compare(&self, text: &[u8], at: usize, visit: &mut Visit<'_>) -> ControlFlow<()> {
        let gram = word(text, at) & self.mask;
        let bucket = place(gram, self.shift).0;
        let entries = &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
        for entry in entries.iter().filter(|entry| entry.gram == gram) {
            let literal = &self.literals[entry.literal as usize];
            let start = at.checked_sub(entry.offset as usize);
            let part = start.and_then(|start| text[start..].get(..literal.bytes.len()));
            if part.is_some_and(|part| literal.is(part)) {
                visit(literal.id as usize)?;
            }
        }
        Continue(())
    }
}

/// For each literal, the run of `stride` grams that the fewest others have. What many rules look
/// for, such as `\windows\`, is common in events too.
fn rarest_grams(literals: &[Literal], width: usize, stride: usize, mask: u64) -> Vec<Entry> {
    let grams = |literal: &Literal| -> Vec<u64> {
        let text = &literal.bytes;
        (0..=text.len() - width).map(|at| word(text, at) & mask).collect()
    };
    let mut uses = HashMap::<u64, usize>::default();
    literals.iter().flat_map(grams).for_each(|gram| *uses.entry(gram).or_default() += 1);
    let mut entries = Vec::with_capacity(literals.len() * stride);
    for (literal, grams) in (0..).zip(literals.iter().map(grams)) {
        let counts: Vec<_> = grams.iter().map(|gram| uses[gram]).collect();
        let runs = counts.windows(stride).map(|run| run.iter().sum::<usize>()).zip(0..);
        let (_, first) = runs.min().expect("the stride fits the shortest literal");
        let run = first..first + stride;
        entries.extend(run.map(|at| Entry { gram: grams[at], literal, offset: at as u32 }));
    }
    entries
}
