//! Finding which of many literals a text holds.

use std::ops::ControlFlow::{self, Continue};

use super::grams::Grams;
use super::trie::Trie;

/// Literals of about one length are searched for together. These are where each range starts.
const LENGTHS: [usize; 3] = [1, 4, 9];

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
        let wanted = literal.as_bytes();
        let part = match self {
            Self::Whole => Some(text.as_bytes()).filter(|text| text.len() == wanted.len()),
            Self::Start => text.as_bytes().get(..wanted.len()),
            Self::End => text.len().checked_sub(wanted.len()).map(|at| &text.as_bytes()[at..]),
            Self::Anywhere => return text.contains(literal),
        };
        // Most differ in their first byte, which saves the call of `memcmp`.
        part.is_some_and(|part| part.first() == wanted.first() && part == wanted)
    }
}

pub(super) struct Literal {
    pub anchor: Anchor,
    pub text: Box<str>,
    /// Its position in the set.
    pub id: usize,
}

/// What is told of each literal that is found.
pub(super) type Visit<'v> = dyn FnMut(usize) -> ControlFlow<()> + 'v;

/// Literals that are searched for at once, in a time that hardly depends on their number.
pub(crate) struct LiteralSet {
    prefixes: Option<Trie<false>>,
    suffixes: Option<Trie<true>>,
    inside: Vec<Grams>,
}

impl LiteralSet {
    pub fn new<'l>(literals: impl IntoIterator<Item = (Anchor, &'l str)>) -> Self {
        let (mut prefixes, mut suffixes) = (Vec::new(), Vec::new());
        let mut inside = LENGTHS.map(|_| Vec::new());
        for (id, (anchor, text)) in literals.into_iter().enumerate() {
            let range = LENGTHS.iter().rposition(|shortest| *shortest <= text.len());
            let home = match (anchor, range) {
                (Anchor::Anywhere, Some(range)) => &mut inside[range],
                (Anchor::Anywhere | Anchor::Start, _) => &mut prefixes,
                // Paths and domains differ sooner at their ends.
                (Anchor::Whole | Anchor::End, _) => &mut suffixes,
            };
            home.push(Literal { anchor, text: text.into(), id });
        }
        Self {
            prefixes: Trie::new(prefixes),
            suffixes: Trie::new(suffixes),
            inside: inside.into_iter().filter_map(Grams::new).collect(),
        }
    }

    /// Visits the position of each literal that the text holds, once for each place where it does.
    #[inline]
    pub fn for_each(&self, text: &str, visit: &mut Visit<'_>) -> ControlFlow<()> {
        self.prefixes.iter().try_for_each(|trie| trie.search(text, visit))?;
        self.suffixes.iter().try_for_each(|trie| trie.search(text, visit))?;
        self.inside.iter().try_for_each(|grams| grams.search(text.as_bytes(), visit))?;
        Continue(())
    }
}
