//! The lazy DFA of `regex-automata`, which tells whether a pattern matches at a steady pace.

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::{Class, Hir, Look, Repetition};

use super::tree::{Anchor, Node};

/// A pattern with more ranges of characters than this makes too large an automaton.
const MAX_RANGES: usize = 100_000;

pub(super) struct Automaton {
    regex: Regex,
    /// Whether it has anchors that mean the same to the library only on one line of ASCII.
    needs_plain_text: bool,
}

impl Automaton {
    pub fn new(tree: &Node) -> Option<Self> {
        if tree.size(&|set| set.ranges().len()) > MAX_RANGES {
            return None;
        }
        let config = Regex::config().which_captures(WhichCaptures::Implicit);
        let regex = Regex::builder().configure(config).build_from_hir(&translate(tree)?).ok()?;
        let differs = |node: &Node| matches!(node, Node::Anchor(anchor) if !matches!(anchor, Anchor::Start | Anchor::End));
        Some(Self { regex, needs_plain_text: tree.any(&differs) })
    }

    /// `None` where its answer could differ from Java's.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let is_plain = || {
            !text.is_empty()
                && text.is_ascii()
                && memchr::memchr2(b'\r', b'\n', text.as_bytes()).is_none()
        };
        (!self.needs_plain_text || is_plain()).then(|| self.regex.is_match(text))
    }
}

fn translate(node: &Node) -> Option<Hir> {
    let all = |nodes: &[Node]| nodes.iter().map(translate).collect::<Option<_>>();
    Some(match node {
        Node::Set(set) => Hir::class(Class::Unicode(set.clone())),
        Node::Sequence(nodes) => Hir::concat(all(nodes)?),
        Node::Choice(nodes) => Hir::alternation(all(nodes)?),
        Node::Group(_, body) => translate(body)?,
        Node::Repeat { body, min, max, greedy } => Hir::repetition(Repetition {
            min: (*min).try_into().ok()?,
            max: max.map(u32::try_from).transpose().ok()?,
            greedy: *greedy,
            sub: translate(body)?.into(),
        }),
        Node::Anchor(anchor) => Hir::look(match anchor {
            Anchor::Start | Anchor::LineStart { .. } => Look::Start,
            Anchor::End | Anchor::LastLineEnd { .. } | Anchor::LineEnd { .. } => Look::End,
            Anchor::WordEdge { negated: false } => Look::WordAscii,
            Anchor::WordEdge { negated: true } => Look::WordAsciiNegate,
            Anchor::SearchStart => return None,
        }),
        Node::Atomic(_) | Node::Look { .. } | Node::Backreference { .. } => return None,
    })
}
