//! Sets of rules, with a bit for each.

use smallvec::SmallVec;

#[inline]
pub(super) fn set(words: &mut [u64], position: usize) {
    words[position / 64] |= 1 << (position % 64);
}

/// A few bits of a long set: each word that has any, after its number.
#[derive(Default)]
pub(super) struct Posting(SmallVec<[(usize, u64); 1]>);

impl Posting {
    pub fn insert(&mut self, position: usize) {
        let (word, bit) = (position / 64, 1 << (position % 64));
        match self.0.binary_search_by_key(&word, |(word, _)| *word) {
            Ok(at) => self.0[at].1 |= bit,
            Err(at) => self.0.insert(at, (word, bit)),
        }
    }

    #[inline]
    pub fn add_to(&self, words: &mut [u64]) {
        self.0.iter().for_each(|(word, bits)| words[*word] |= bits);
    }
}

/// The positions of the bits that are set.
pub(super) struct Positions<'w> {
    words: std::slice::Iter<'w, u64>,
    /// What is left of the word that ends at the position `end`.
    word: u64,
    end: usize,
}

impl<'w> Positions<'w> {
    #[inline]
    pub fn of(words: &'w [u64]) -> Self {
        Self { words: words.iter(), word: 0, end: 0 }
    }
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
