//! Literals that stand at one end of a text.

use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

use wide::u8x16;

use super::literals::{Literal, Visit};
use crate::value::lanes::{self, LANES};

/// A Patricia trie. It looks only at the bytes in which its literals differ, so a long common
/// start costs nothing, and it compares in full those that it arrives at.
pub(super) struct Trie<const FROM_END: bool> {
    /// In the order of their bytes, read from the end that they stand at.
    literals: Vec<Literal>,
    nodes: Vec<Node>,
    /// The byte that leads to each node, and then padding.
    labels: Vec<u8>,
}

struct Node {
    /// How many bytes the literals under it have in common.
    depth: u32,
    /// Those that have no more.
    literals: Range<u32>,
    children: Range<u32>,
}

impl<const FROM_END: bool> Trie<FROM_END> {
    #[inline(always)]
    fn byte(text: &[u8], depth: usize) -> Option<u8> {
        let at = if FROM_END { text.len().checked_sub(depth + 1)? } else { depth };
        text.get(at).map(u8::to_ascii_lowercase)
    }

    fn bytes(literal: &Literal) -> impl Iterator<Item = u8> {
        (0..).map_while(|depth| Self::byte(&literal.bytes, depth))
    }

    pub fn new(mut literals: Vec<Literal>) -> Option<Self> {
        literals.first()?;
        literals.sort_by(|a, b| Self::bytes(a).cmp(Self::bytes(b)));
        // For each node, the literals under it.
        let mut under = Vec::from_iter(Some(0..literals.len()));
        let mut nodes = Vec::new();
        let mut labels = vec![0];
        while let Some(range) = under.get(nodes.len()).cloned() {
            let all = &literals[range.clone()];
            let pairs = Self::bytes(&all[0]).zip(Self::bytes(&all[all.len() - 1]));
            let depth = pairs.take_while(|(a, b)| a == b).count();
            let ended = all.partition_point(|literal| literal.bytes.len() == depth);
            let label = |literal: &Literal| Self::byte(&literal.bytes, depth);
            let first_child = under.len() as u32;
            let mut start = range.start + ended;
            for child in all[ended..].chunk_by(|a, b| label(a) == label(b)) {
                labels.extend(label(&child[0]));
                under.push(start..start + child.len());
                start += child.len();
            }
            nodes.push(Node {
                depth: depth as u32,
                literals: range.start as u32..(range.start + ended) as u32,
                children: first_child..under.len() as u32,
            });
        }
        labels.extend([0; LANES]);
        Some(Self { literals, nodes, labels })
    }

    pub fn search(&self, text: &[u8], visit: &mut Visit<'_>) -> ControlFlow<()> {
        let mut next = self.nodes.first();
        while let Some(node) = next {
            for position in node.literals.clone() {
                let literal = &self.literals[position as usize];
                let part = literal.anchor.part(text, literal.bytes.len());
                if part.is_some_and(|part| literal.is(part)) {
                    visit(literal.id as usize)?;
                }
            }
            next = Self::byte(text, node.depth as usize).and_then(|byte| self.child(node, byte));
        }
        Continue(())
    }

    #[inline(always)]
    fn child(&self, node: &Node, byte: u8) -> Option<&Node> {
        let mut at = node.children.start as usize;
        let end = node.children.end as usize;
        while at < end {
            let labels = u8x16::from_array(*self.labels[at..].first_chunk()?);
            match lanes::bits(labels.simd_eq(u8x16::splat(byte)).to_bitmask()).next() {
                Some(lane) => return self.nodes.get(at + lane).filter(|_| at + lane < end),
                None => at += LANES,
            }
        }
        None
    }
}
