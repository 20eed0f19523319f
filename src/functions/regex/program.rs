//! A pattern as instructions for the backtracker.

use std::collections::HashMap;
use std::sync::Arc;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::tree::{Anchor, Case, Node};

/// How many instructions are looked at to learn what can come next.
const FORESIGHT: usize = 32;

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// Two for each group, for its start and end, and one for each loop that can match nothing.
    pub slots: usize,
    /// How many instructions offer a choice. Each has a number below this.
    pub forks: usize,
    pub first: Next,
}

pub(super) enum Instruction {
    /// These bytes; with `ignore_case` they are in small letters.
    Text {
        bytes: Vec<u8>,
        ignore_case: bool,
    },
    /// As many members of the set as there are, given back one by one.
    Run {
        set: Arc<CharSet>,
        min: usize,
        max: usize,
        then: Next,
        fork: usize,
    },
    One(Arc<CharSet>),
    /// Goes to `first`, and to `second` if that fails.
    Fork {
        first: usize,
        second: usize,
        next: Box<[Next; 2]>,
        fork: usize,
    },
    Jump(usize),
    Save(usize),
    /// Leaves a loop whose round began, as the slot says, where it ended.
    LeaveIfEmpty {
        slot: usize,
        to: usize,
    },
    Anchor(Anchor),
    Backreference {
        group: usize,
        case: Case,
    },
    /// Runs what follows, up to its own `Match`, and goes on at `after`.
    Inner {
        kind: Inner,
        after: usize,
    },
    Match,
}

#[derive(Clone, Copy)]
pub(super) enum Inner {
    Atomic,
    Ahead {
        negated: bool,
    },
    /// With the fewest and most characters that it can match.
    Behind {
        negated: bool,
        lengths: (usize, usize),
    },
}

pub(super) struct CharSet {
    /// Whether a byte is sure to be, or be part of, a member.
    pub bytes: [bool; 256],
    ranges: Box<[ClassUnicodeRange]>,
    first: Next,
}

impl CharSet {
    fn new(set: &ClassUnicode) -> Self {
        let (mut bytes, mut first) = ([false; 256], Next::NOTHING);
        for range in set.iter() {
            for member in range.start()..=range.end().min('\x7f') {
                bytes[member as usize] = true;
                first.add(member as u8);
            }
            if range.start() <= '\u{80}' && range.end() == char::MAX {
                bytes[0x80..].fill(true);
            }
            if !range.end().is_ascii() {
                // Bytes from 0xc0 start a character, and those below them continue one.
                first.bytes[3] = u64::MAX;
            }
        }
        Self { bytes, ranges: set.ranges().into(), first }
    }

    /// The end of the character at `at`, if it is a member.
    #[inline]
    pub fn step(&self, text: &str, at: usize) -> Option<usize> {
        match *text.as_bytes().get(at)? {
            byte @ ..0x80 => self.bytes[byte as usize].then_some(at + 1),
            _ => self.step_beyond_ascii(text, at),
        }
    }

    fn step_beyond_ascii(&self, text: &str, at: usize) -> Option<usize> {
        let character = text[at..].chars().next()?;
        let range =
            self.ranges.get(self.ranges.partition_point(|range| range.end() < character))?;
        (range.start() <= character).then_some(at + character.len_utf8())
    }
}

/// The bytes with which a match can go on, and whether it can at the end of the text. It never
/// holds a byte from the middle of a character.
#[derive(Clone, Copy)]
pub(super) struct Next {
    bytes: [u64; 4],
    end: bool,
}

impl Next {
    const NOTHING: Self = Self { bytes: [0; 4], end: false };
    const ANYTHING: Self = Self { bytes: [u64::MAX, u64::MAX, 0, u64::MAX], end: true };

    #[inline(always)]
    pub fn admits(&self, text: &str, at: usize) -> bool {
        let has = |byte: &u8| self.bytes[usize::from(byte / 64)] >> (byte % 64) & 1 != 0;
        text.as_bytes().get(at).map_or(self.end, has)
    }

    fn add(&mut self, byte: u8) {
        self.bytes[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    fn join(&mut self, other: &Self) {
        self.bytes = std::array::from_fn(|word| self.bytes[word] | other.bytes[word]);
        self.end |= other.end;
    }

    fn at(instructions: &[Instruction], start: usize) -> Self {
        let (mut next, mut pending) = (Self::NOTHING, vec![start]);
        for _ in 0..FORESIGHT {
            let Some(at) = pending.pop() else { return next };
            match &instructions[at] {
                Instruction::Text { bytes, ignore_case } => {
                    next.add(bytes[0]);
                    next.add(if *ignore_case { bytes[0].to_ascii_uppercase() } else { bytes[0] });
                }
                Instruction::One(set) => next.join(&set.first),
                Instruction::Run { set, min, .. } => {
                    next.join(&set.first);
                    pending.extend((*min == 0).then_some(at + 1));
                }
                Instruction::Anchor(Anchor::End) => next.end = true,
                Instruction::Anchor(_) | Instruction::Save(_) => pending.push(at + 1),
                Instruction::Fork { first, second, .. } => pending.extend([first, second]),
                Instruction::LeaveIfEmpty { to, .. } => pending.extend([at + 1, *to]),
                Instruction::Jump(to) => pending.push(*to),
                Instruction::Backreference { .. }
                | Instruction::Inner { .. }
                | Instruction::Match => break,
            }
        }
        Self::ANYTHING
    }
}

impl Program {
    pub fn new(tree: &Node, groups: usize) -> Self {
        let program =
            Self { instructions: Vec::new(), slots: 2 * groups, forks: 0, first: Next::ANYTHING };
        let mut compiler = Compiler { program, sets: HashMap::new() };
        compiler.node(tree);
        compiler.push(Instruction::Match);
        let mut program = compiler.program;
        program.look_ahead();
        program
    }

    /// Tells each choice what can follow it, so that hopeless ways are never tried.
    fn look_ahead(&mut self) {
        self.first = Next::at(&self.instructions, 0);
        for at in 0..self.instructions.len() {
            let targets = match self.instructions[at] {
                Instruction::Run { .. } => [at + 1; 2],
                Instruction::Fork { first, second, .. } => [first, second],
                _ => continue,
            };
            let found = targets.map(|target| Next::at(&self.instructions, target));
            match &mut self.instructions[at] {
                Instruction::Run { then, .. } => *then = found[0],
                Instruction::Fork { next, .. } => **next = found,
                _ => unreachable!("all others were skipped"),
            }
        }
    }
}

struct Compiler {
    program: Program,
    /// By the address of their node, so that the copies of a counted repeat share them.
    sets: HashMap<*const ClassUnicode, Arc<CharSet>>,
}

impl Compiler {
    fn node(&mut self, node: &Node) {
        match node {
            Node::Set(_) => self.sequence(std::slice::from_ref(node)),
            Node::Sequence(nodes) => self.sequence(nodes),
            Node::Choice(branches) => self.choice(branches),
            Node::Repeat { body, min, max, greedy } => self.repeat(body, *min, *max, *greedy),
            Node::Group(number, body) => {
                self.push(Instruction::Save(2 * number));
                self.node(body);
                self.push(Instruction::Save(2 * number + 1));
            }
            Node::Anchor(anchor) => self.push(Instruction::Anchor(*anchor)),
            Node::Atomic(body) => self.inner(Inner::Atomic, body),
            &Node::Look { ref body, behind: false, negated } => {
                self.inner(Inner::Ahead { negated }, body)
            }
            &Node::Look { ref body, negated, .. } => {
                self.inner(Inner::Behind { negated, lengths: body.lengths() }, body);
            }
            &Node::Backreference { group, case } => {
                self.push(Instruction::Backreference { group, case })
            }
        }
    }

    fn sequence(&mut self, nodes: &[Node]) {
        let mut in_text = false;
        for node in nodes {
            let literal = if let Node::Set(set) = node { as_literal(set) } else { None };
            match (node, literal) {
                (_, Some((character, either_case))) => {
                    self.character(character, either_case, in_text)
                }
                (Node::Set(set), _) => {
                    let set = self.set(set);
                    self.push(Instruction::One(set));
                }
                _ => self.node(node),
            }
            in_text = literal.is_some();
        }
    }

    fn character(&mut self, character: char, either_case: bool, in_text: bool) {
        let encoded = character.encode_utf8(&mut [0; 4]).as_bytes().to_vec();
        match self.program.instructions.last_mut() {
            Some(Instruction::Text { bytes, ignore_case })
                if in_text && (*ignore_case == either_case || !character.is_ascii_alphabetic()) =>
            {
                bytes.extend(encoded);
            }
            _ => self.push(Instruction::Text { bytes: encoded, ignore_case: either_case }),
        }
    }

    fn choice(&mut self, branches: &[Node]) {
        let Some((last, others)) = branches.split_last() else { return };
        let mut jumps = Vec::new();
        for branch in others {
            let fork = self.reserve();
            self.node(branch);
            jumps.push(self.reserve());
            self.fork_at(fork, true);
        }
        self.node(last);
        for jump in jumps {
            self.program.instructions[jump] = Instruction::Jump(self.here());
        }
    }

    fn repeat(&mut self, body: &Node, min: usize, max: Option<usize>, greedy: bool) {
        if let Node::Set(set) = body
            && greedy
        {
            let (set, max, fork) = (self.set(set), max.unwrap_or(usize::MAX), self.new_fork());
            return self.push(Instruction::Run { set, min, max, then: Next::ANYTHING, fork });
        }
        // The last round that is required also serves as the loop's body.
        let loops_back = max.is_none();
        let required = if loops_back { min.saturating_sub(1) } else { min };
        (0..required).for_each(|_| self.node(body));
        let slot = (body.lengths().0 == 0).then(|| {
            self.program.slots += 1;
            self.program.slots - 1
        });
        if loops_back && min > 0 {
            self.push(Instruction::Jump(self.here() + 2));
        }
        let (mut forks, mut leaves) = (Vec::new(), Vec::new());
        for _ in 0..max.map_or(1, |max| max - min) {
            forks.push(self.reserve());
            self.program.instructions.extend(slot.map(Instruction::Save));
            self.node(body);
            leaves.extend(slot.map(|slot| (self.reserve(), slot)));
        }
        if loops_back {
            self.push(Instruction::Jump(forks[0]));
        }
        forks.into_iter().for_each(|fork| self.fork_at(fork, greedy));
        for (leave, slot) in leaves {
            self.program.instructions[leave] = Instruction::LeaveIfEmpty { slot, to: self.here() };
        }
    }

    fn inner(&mut self, kind: Inner, body: &Node) {
        let start = self.reserve();
        self.node(body);
        self.push(Instruction::Match);
        self.program.instructions[start] = Instruction::Inner { kind, after: self.here() };
    }

    /// Puts a choice at `at` between going on and skipping to here.
    fn fork_at(&mut self, at: usize, prefers_going_on: bool) {
        let (first, second) =
            if prefers_going_on { (at + 1, self.here()) } else { (self.here(), at + 1) };
        let (next, fork) = (Box::new([Next::ANYTHING; 2]), self.new_fork());
        self.program.instructions[at] = Instruction::Fork { first, second, next, fork };
    }

    fn new_fork(&mut self) -> usize {
        self.program.forks += 1;
        self.program.forks - 1
    }

    fn set(&mut self, set: &ClassUnicode) -> Arc<CharSet> {
        Arc::clone(self.sets.entry(set).or_insert_with(|| Arc::new(CharSet::new(set))))
    }

    /// Leaves room for an instruction whose target is not yet known.
    fn reserve(&mut self) -> usize {
        self.push(Instruction::Match);
        self.here() - 1
    }

    fn push(&mut self, instruction: Instruction) {
        self.program.instructions.push(instruction);
    }

    fn here(&self) -> usize {
        self.program.instructions.len()
    }
}

/// The one character of a set, or its one ASCII letter in both cases.
fn as_literal(set: &ClassUnicode) -> Option<(char, bool)> {
    let single = |range: &ClassUnicodeRange| (range.len() == 1).then_some(range.start());
    match set.ranges() {
        [only] => Some((single(only)?, false)),
        [upper, lower] => {
            let (upper, lower) = (single(upper)?, single(lower)?);
            (upper.to_ascii_lowercase() == lower).then_some((lower, true))
        }
        _ => None,
    }
}
