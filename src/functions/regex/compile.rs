//! From a tree to a program.

use std::collections::HashMap;
use std::sync::Arc;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::program::{CharSet, Inner, Instruction, Next, Program};
use super::tree::Node;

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
            let set = self.set(set);
            let max = max.unwrap_or(usize::MAX);
            let fork = self.new_fork();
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
        let next = Box::new([Next::ANYTHING; 2]);
        let fork = self.new_fork();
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
            let upper = single(upper)?;
            let lower = single(lower)?;
            (upper.to_ascii_lowercase() == lower).then_some((lower, true))
        }
        _ => None,
    }
}
