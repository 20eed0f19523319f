//! Finds the first of uap-core's patterns that matches a text.
//!
//! The build script works out which literals each pattern needs. One pass over the text finds
//! them all, and only the few patterns whose needs are met are compiled and tried.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use daachorse::DoubleArrayAhoCorasick;
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::interpolate;

use super::fold::fold;

struct Pattern {
    /// With its wide bounds on repetition lifted, which makes it small and quick.
    regex: &'static str,
    /// The least of those bounds, and the pattern that has them. Only a longer match can break one.
    bounded: Option<(usize, &'static str)>,
    /// Besides a literal that wakes the pattern, a match holds one that meets each of these clauses.
    also_needs: &'static [u16],
    /// The name, and then the parts of the version.
    parts: &'static [Part],
}

struct Part {
    /// Text in which `$1` stands for the first group.
    template: &'static str,
    trim: bool,
}

struct Literal {
    text: &'static str,
    wakes: &'static [u16],
    meets: &'static [u16],
}

include!(concat!(env!("OUT_DIR"), "/user_agent_patterns.rs"));

/// The start and end of `$0` to `$9`.
const SLOTS: usize = 20;

/// It takes half the time of `aho-corasick`'s automata that are as quick to build.
static SEARCHER: LazyLock<DoubleArrayAhoCorasick<u16>> = LazyLock::new(|| {
    let texts = LITERALS.iter().map(|literal| literal.text);
    DoubleArrayAhoCorasick::new(texts).expect("the literals are few")
});

/// Each pattern's `regex`, and its `bounded` form.
static COMPILED: [[OnceLock<Box<Regex>>; 2]; PATTERNS.len()] =
    [const { [OnceLock::new(), OnceLock::new()] }; _];

/// What a pattern made of a text. Either may be empty.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Product {
    pub name: String,
    pub version: String,
}

/// A text, and the literals in it.
pub(super) struct Scan<'t> {
    text: &'t str,
    met: Bits<{ CLAUSES.div_ceil(64) }>,
    awake: Bits<{ PATTERNS.len().div_ceil(64) }>,
}

impl<'t> Scan<'t> {
    pub fn new(text: &'t str) -> Self {
        let (mut met, mut awake) = (Bits([0; _]), Bits([0; _]));
        awake.set(ALWAYS_AWAKE);
        let folded = match text.is_ascii() {
            true => text.as_bytes().to_ascii_lowercase(),
            false => text.chars().map(fold).collect(),
        };
        for found in SEARCHER.find_overlapping_iter(&folded) {
            let literal = &LITERALS[usize::from(found.value())];
            met.set(literal.meets);
            awake.set(literal.wakes);
        }
        Self { text, met, awake }
    }

    /// Applies the first pattern of a list that matches.
    pub fn first(&self, list: Range<usize>) -> Product {
        let is_met = |clause: &u16| self.met.has((*clause).into());
        (self.awake.within(list))
            .filter(|number| PATTERNS[*number].also_needs.iter().all(is_met))
            .find_map(|number| apply(number, self.text))
            .unwrap_or_default()
    }
}

fn apply(number: usize, text: &str) -> Option<Product> {
    let pattern = &PATTERNS[number];
    let [quick, exact] = &COMPILED[number];
    let input = Input::new(text);
    let mut slots = [None; SLOTS];
    quick.get_or_init(|| compile(pattern.regex)).search_slots(&input, &mut slots)?;
    let length = slots[1]?.get() - slots[0]?.get();
    if let Some((_, bounded)) = pattern.bounded.filter(|(bound, _)| length > *bound) {
        slots = [None; SLOTS];
        exact.get_or_init(|| compile(bounded)).search_slots(&input, &mut slots)?;
    }

    let append_group = |group: usize, out: &mut String| {
        if let Some([Some(start), Some(end)]) = slots.get(2 * group..2 * group + 2) {
            out.push_str(&text[start.get()..end.get()]);
        }
    };
    let mut product = Product::default();
    let mut expanded = String::new();
    for (position, part) in pattern.parts.iter().enumerate() {
        expanded.clear();
        interpolate::string(part.template, append_group, |_| None, &mut expanded);
        let expanded = if part.trim { expanded.trim() } else { &expanded };
        let out = if position == 0 { &mut product.name } else { &mut product.version };
        if !out.is_empty() && !expanded.is_empty() {
            out.push('.');
        }
        out.push_str(expanded);
    }
    Some(product)
}

#[cold]
fn compile(pattern: &str) -> Box<Regex> {
    let config = Regex::config().dfa(false).nfa_size_limit(None);
    let regex = Regex::builder().configure(config).build(pattern);
    Box::new(regex.expect("the build script parsed it"))
}

struct Bits<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Bits<WORDS> {
    fn set(&mut self, bits: &[u16]) {
        bits.iter().for_each(|bit| self.0[usize::from(bit / 64)] |= 1 << (bit % 64));
    }

    fn has(&self, bit: usize) -> bool {
        self.0[bit / 64] & 1 << (bit % 64) != 0
    }

    /// The bits that are set in a range.
    fn within(&self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            while !range.is_empty() {
                let rest = self.0[range.start / 64] >> (range.start % 64);
                if rest != 0 {
                    return range.nth(rest.trailing_zeros() as usize);
                }
                range.start = (range.start + 1).next_multiple_of(64);
            }
            None
        })
    }
}
