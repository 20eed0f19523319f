//! A pattern as instructions for the backtracker.

use std::sync::Arc;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::tree::{Anchor, Case};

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
    /// These bytes; with `ignore_case` they are in lowercase.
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
    pub fn new(set: &ClassUnicode) -> Self {
        let mut bytes = [false; 256];
        let mut first = Next::NOTHING;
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
    pub const ANYTHING: Self = Self { bytes: [u64::MAX, u64::MAX, 0, u64::MAX], end: true };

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

    /// What the instructions from `start` on can begin with.
    pub fn at(instructions: &[Instruction], start: usize) -> Self {
        let mut next = Self::NOTHING;
        let mut pending = vec![start];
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
