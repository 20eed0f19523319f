//! A pattern that is ready to run, and the choice of engine for each text.

use std::ops::Range;
use std::sync::OnceLock;

use super::automaton::Automaton;
use super::backtrack::{Exhausted, Matcher};
use super::literals::{self, Prefilter};
use super::parse::{self, MAX_SIZE, Parsed};
use super::program::Program;
use super::tree::{Anchor, Node};
use crate::value::{Arena, Error, Result, Value};

/// The steps that a pattern which is not regular may take, besides those for each byte.
const STEP_LIMIT: usize = 10_000_000;

/// After this many, besides those for each byte, a regular pattern turns to a linear engine.
const STEP_ALLOWANCE: usize = 200;

const STEPS_PER_BYTE: usize = 8;

/// This many take about as long as one step of the event's budget.
const STEPS_PER_EVENT_STEP: usize = 128;

/// The size of an empty pattern.
const OVERHEAD: usize = 8;

/// Where a pattern must match. An enum cannot be a const parameter.
pub(super) type Kind = u8;
pub(super) const WHOLE: Kind = 0;
pub(super) const ANYWHERE: Kind = 1;

pub(super) struct Pattern {
    kind: Kind,
    /// For the automaton, which is rarely needed and is built from a fresh parse.
    source: String,
    groups: Vec<Option<String>>,
    size: usize,
    is_regular: bool,
    is_anchored: bool,
    literals: Option<Vec<String>>,
    prefilter: Option<Prefilter>,
    program: Program,
    automaton: OnceLock<Option<Automaton>>,
}

impl Pattern {
    pub fn new(source: Value<'_>, kind: Kind) -> Result<Self> {
        let text = source.scalar_text().ok_or_else(|| Error::expected("a pattern", source))?;
        let Parsed { tree, groups } = read(&text, kind).map_err(|error| {
            Error::new(format_args!("{} is not a valid pattern: {error}", source.brief()))
        })?;
        let literals = literals::required(&tree);
        Ok(Self {
            kind,
            source: text.into_owned(),
            size: OVERHEAD + tree.size(&|set| set.ranges().len().div_ceil(16)),
            is_regular: tree.is_regular(),
            is_anchored: is_anchored(&tree),
            prefilter: literals.as_deref().and_then(Prefilter::new),
            literals,
            program: Program::new(&tree, groups.len()),
            groups,
            automaton: OnceLock::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    /// About its memory, in elements of some 100 bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_regular(&self) -> bool {
        self.is_regular
    }

    /// A text that it matches holds one of these, ignoring ASCII case.
    pub fn literals(&self) -> Option<&[String]> {
        self.literals.as_deref()
    }

    /// How many groups it has, counting the whole match as group 0.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The number and the name of each group that has one.
    pub fn named_groups(&self) -> impl Iterator<Item = (usize, &str)> {
        self.groups.iter().enumerate().filter_map(|(number, name)| Some((number, name.as_deref()?)))
    }

    pub fn group_named(&self, name: &str) -> Result<usize> {
        let number = self.groups.iter().position(|known| known.as_deref() == Some(name));
        number.ok_or_else(|| Error::expected("the name of a group", name.into()))
    }

    #[inline]
    pub fn is_match(&self, text: &str, arena: &Arena) -> Result<bool> {
        if self.may_match(text) { self.decide(text, arena) } else { Ok(false) }
    }

    /// Calls `visit` with each match and its groups, from left to right, while it returns true.
    #[inline]
    pub fn for_each_match<'t>(
        &self,
        text: &'t str,
        arena: &Arena,
        mut visit: impl FnMut(Range<usize>, &Matcher<'_, 't>) -> Result<bool>,
    ) -> Result<()> {
        if !self.may_match(text) {
            return Ok(());
        }
        self.search(text, arena, |matcher| {
            let mut starts = self.starts(text);
            while !starts.is_empty() {
                let found = match matcher.find(starts.clone()) {
                    Err(Exhausted) if self.ask_automaton(text) == Some(false) => None,
                    Err(Exhausted) => self.find_remembering(matcher, starts.clone())?,
                    Ok(found) => found,
                };
                let Some(found) = found else { break };
                starts.start = found.end + usize::from(found.is_empty());
                if !visit(found, matcher)? {
                    break;
                }
            }
            Ok(())
        })
    }

    #[inline]
    fn may_match(&self, text: &str) -> bool {
        self.prefilter.as_ref().is_none_or(|prefilter| prefilter.passes(text))
    }

    fn decide(&self, text: &str, arena: &Arena) -> Result<bool> {
        // A pattern that needed its automaton once is likely to again.
        if let Some(Some(automaton)) = self.automaton.get()
            && let Some(answer) = automaton.is_match(text)
        {
            return Ok(answer);
        }
        self.search(text, arena, |matcher| match matcher.find(self.starts(text)) {
            Ok(found) => Ok(found.is_some()),
            Err(Exhausted) => match self.ask_automaton(text) {
                Some(answer) => Ok(answer),
                None => Ok(self.find_remembering(matcher, self.starts(text))?.is_some()),
            },
        })
    }

    #[cold]
    fn ask_automaton(&self, text: &str) -> Option<bool> {
        let build = || Automaton::new(&read(&self.source, self.kind).ok()?.tree);
        self.automaton.get_or_init(build).as_ref()?.is_match(text)
    }

    #[cold]
    fn find_remembering(
        &self,
        matcher: &mut Matcher<'_, '_>,
        starts: Range<usize>,
    ) -> Result<Option<Range<usize>>> {
        if !self.is_regular {
            return Err(Error::new(format_args!(
                "the pattern reached its limit of {STEP_LIMIT} steps on this text"
            )));
        }
        let found = matcher.remember().and_then(|()| matcher.find(starts));
        found.map_err(|Exhausted| {
            Error::new("the pattern reached its limit of 256 MiB or a billion steps on this text")
        })
    }

    /// Work beyond the usual also counts against the event, or a lambda could multiply the limits.
    #[inline]
    fn search<'t, T>(
        &self,
        text: &'t str,
        arena: &Arena,
        search: impl FnOnce(&mut Matcher<'_, 't>) -> Result<T>,
    ) -> Result<T> {
        let usual = STEPS_PER_BYTE * text.len() + STEP_ALLOWANCE;
        let allowed = usual + if self.is_regular { 0 } else { STEP_LIMIT };
        Matcher::with(&self.program, text, allowed, |matcher| {
            let found = search(matcher)?;
            match matcher.steps_taken(allowed).saturating_sub(usual) / STEPS_PER_EVENT_STEP {
                0 => Ok(found),
                steps => arena.spend(steps).map(|()| found),
            }
        })
    }

    fn starts(&self, text: &str) -> Range<usize> {
        0..if self.is_anchored { 1 } else { text.len() + 1 }
    }
}

pub(super) fn read(source: &str, kind: Kind) -> Result<Parsed> {
    let Parsed { tree, groups } = parse::java(source)?;
    if tree.size(&|_| 1) > MAX_SIZE {
        return Err(parse::too_large());
    }
    if tree.any(&|node| matches!(node, Node::Backreference { group, .. } if *group >= groups.len()))
    {
        return Err(Error::new(r"it refers back to a group that it lacks; a backslash is `\\`"));
    }
    let tree = match kind {
        ANYWHERE => tree,
        _ => Node::Sequence(vec![Node::Anchor(Anchor::Start), tree, Node::Anchor(Anchor::End)]),
    };
    Ok(Parsed { tree, groups })
}

fn is_anchored(node: &Node) -> bool {
    match node {
        Node::Anchor(anchor) => *anchor == Anchor::Start,
        Node::Sequence(_) | Node::Group(..) => node.children().first().is_some_and(is_anchored),
        Node::Choice(branches) => branches.iter().all(is_anchored),
        _ => false,
    }
}
