//! Finding which of many literals a text holds.

use std::ops::ControlFlow::{self, Continue};

use wide::u8x16;

use super::folded;
use super::grams::Grams;
use super::trie::Trie;
use crate::value::Needle;
use crate::value::lanes::{self, LANES};

/// Literals of about one length are searched for together. These are where each range starts.
const LENGTHS: [usize; 4] = [1, 2, 4, 9];

/// One pass over a text's grams takes about as long as searching it for this many literals.
const SEARCHES_PER_PASS: usize = 10;

/// Where in a text a literal must stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Anchor {
    Whole,
    Start,
    End,
    Anywhere,
}

impl Anchor {
    #[inline(always)]
    pub fn holds(self, literal: &str, text: &str) -> bool {
        if self == Self::Anywhere {
            return may_hold(text, literal) && (literal.len() <= SHORT || text.contains(literal));
        }
        let wanted = literal.as_bytes();
        // Most differ in their first byte, which saves the call of `memcmp`.
        let part = self.part(text.as_bytes(), wanted.len());
        part.is_some_and(|part| part.first() == wanted.first() && part == wanted)
    }

    /// The bytes that a literal of this length must be, if it stands first where it may.
    #[inline(always)]
    pub(super) fn part(self, text: &[u8], length: usize) -> Option<&[u8]> {
        match self {
            Self::Whole => (text.len() == length).then_some(text),
            Self::Start | Self::Anywhere => text.get(..length),
            Self::End => text.get(text.len().checked_sub(length)?..),
        }
    }
}

/// The standard library finds a literal this short with no set-up, which a longer one spends most on.
const SHORT: usize = 32;

/// Whether the text holds the end of the literal.
#[inline]
pub(super) fn may_hold(text: &str, literal: &str) -> bool {
    text.contains(&literal[literal.ceil_char_boundary(literal.len().saturating_sub(SHORT))..])
}

pub(super) struct Literal {
    /// The first sixteen bytes, which are all of most literals and lie in the same cache line.
    head: u8x16,
    /// With its ASCII letters in lowercase.
    pub bytes: Box<[u8]>,
    /// Its position in the set.
    pub id: u32,
    pub anchor: Anchor,
}

impl Literal {
    /// `part` has its length.
    #[inline(always)]
    pub fn is(&self, part: &[u8]) -> bool {
        let head = u8x16::from_array(lanes::load(part).to_le_bytes());
        head | (lanes::between(head, b'A', b'Z') & u8x16::splat(0x20)) == self.head
            && (part.len() <= LANES || part.eq_ignore_ascii_case(&self.bytes))
    }
}

/// What is told of each literal that is found.
pub(super) type Visit<'v> = dyn FnMut(usize) -> ControlFlow<()> + 'v;

/// Literals that are searched for at once, in a time that hardly depends on their number. Case is
/// ignored, so that one search serves all tests of a field, and its text needs no copy.
pub(crate) struct LiteralSet {
    prefixes: Option<Trie<false>>,
    suffixes: Option<Trie<true>>,
    many: Vec<Grams>,
    few: Vec<(Needle<true>, usize)>,
    is_ascii: bool,
}

impl LiteralSet {
    pub fn new<'l>(literals: impl IntoIterator<Item = (Anchor, &'l str)>) -> Self {
        let (mut prefixes, mut suffixes) = (Vec::new(), Vec::new());
        let mut inside = LENGTHS.map(|_| Vec::new());
        let mut is_ascii = true;
        for (id, (anchor, text)) in literals.into_iter().enumerate() {
            let text = folded(text);
            is_ascii &= text.is_ascii();
            let range = LENGTHS.iter().rposition(|shortest| *shortest <= text.len());
            let home = match (anchor, range) {
                (Anchor::Anywhere, Some(range)) => &mut inside[range],
                (Anchor::Anywhere | Anchor::Start, _) => &mut prefixes,
                // Paths and domains differ sooner at their ends.
                (Anchor::Whole | Anchor::End, _) => &mut suffixes,
            };
            let head = u8x16::from_array(lanes::load(text.as_bytes()).to_le_bytes());
            home.push(Literal { head, bytes: text.into_bytes().into(), id: id as u32, anchor });
        }
        let is_few = |all: &Vec<_>| all.len() * Grams::stride_for(all) <= SEARCHES_PER_PASS;
        let (few, many): (Vec<_>, Vec<_>) = inside.into_iter().partition(is_few);
        let needle = |literal: Literal| (Needle::new(&literal.bytes), literal.id as usize);
        Self {
            prefixes: Trie::new(prefixes),
            suffixes: Trie::new(suffixes),
            many: many.into_iter().map(Grams::new).collect(),
            few: few.into_iter().flatten().map(needle).collect(),
            is_ascii,
        }
    }

    /// Visits the position of each literal that the text holds, perhaps more than once.
    pub fn for_each(&self, text: &str, visit: &mut Visit<'_>) -> ControlFlow<()> {
        let copy = (!self.is_ascii && !text.is_ascii()).then(|| folded(text));
        let text = copy.as_deref().unwrap_or(text);
        if let Some(prefixes) = &self.prefixes {
            prefixes.search(text.as_bytes(), visit)?;
        }
        if let Some(suffixes) = &self.suffixes {
            suffixes.search(text.as_bytes(), visit)?;
        }
        for grams in &self.many {
            grams.search(text.as_bytes(), visit)?;
        }
        for (_, id) in self.few.iter().filter(|(needle, _)| needle.is_in(text)) {
            visit(*id)?;
        }
        Continue(())
    }
}
