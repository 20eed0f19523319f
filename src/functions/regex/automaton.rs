//! The lazy DFA of `regex-automata`, which tells whether a pattern matches at a steady pace.
//!
//! It is used bare, because `Regex` would hand a text that makes too many states to an engine
//! that has no limit on its steps.

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_syntax::hir::{Class, Hir, Look, Repetition};

use super::tree::{Anchor, Node};

/// A pattern with more ranges of characters than this makes too large an automaton.
const MAX_RANGES: usize = 100_000;

/// A search is given up once it makes a new state more often than this.
const BYTES_PER_STATE: usize = 100;

pub(super) struct Automaton {
    dfa: DFA,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
    /// Whether it has anchors that mean the same to the library only on one line of ASCII.
    needs_plain_text: bool,
}

impl Automaton {
    pub fn new(tree: &Node) -> Option<Self> {
        if tree.size(&|set| set.ranges().len()) > MAX_RANGES {
            return None;
        }
        let nfa = NFA::compiler()
            .configure(NFA::config().which_captures(WhichCaptures::None))
            .build_from_hir(&translate(tree)?)
            .ok()?;
        let patience = DFA::config()
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(BYTES_PER_STATE));
        let dfa = DFA::builder().configure(patience).build_from_nfa(nfa).ok()?;
        let differs = |node: &Node| match node {
            Node::Anchor(anchor) => !matches!(anchor, Anchor::Start | Anchor::End),
            _ => false,
        };
        Some(Self {
            dfa: dfa.clone(),
            caches: Pool::new(Box::new(move || dfa.create_cache())),
            needs_plain_text: tree.any(&differs),
        })
    }

    /// `None` where it gives up, or where its answer could differ from Java's.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let is_plain = || {
            !text.is_empty()
                && text.is_ascii()
                && memchr::memchr2(b'\r', b'\n', text.as_bytes()).is_none()
        };
        if self.needs_plain_text && !is_plain() {
            return None;
        }
        let input = Input::new(text).earliest(true);
        self.dfa.try_search_fwd(&mut self.caches.get(), &input).ok().map(|end| end.is_some())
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
