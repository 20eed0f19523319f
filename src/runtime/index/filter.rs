//! The index of one list of conditions.

use std::collections::BTreeMap;

use super::bits::set;
use super::cover::Planner;
use super::subject::{Subject, SubjectBuilder};
use crate::eval::{Frame, Layout, Shape, SlotId};

/// A condition is filed under up to two covers, and is a candidate only if both are met: say, a
/// program's name and an argument. So it has a bit in each of two sets, one after the other.
pub(super) struct Filter {
    /// The bits of the covers that a condition lacks.
    always: Vec<u64>,
    subjects: Vec<(SlotId, Subject)>,
}

impl Filter {
    /// `None` is never a candidate. Fewer conditions than `least` always are.
    pub fn new(mut shapes: Vec<Option<Shape>>, least: usize, layout: &Layout) -> Self {
        shapes.iter_mut().flatten().for_each(|shape| shape.resolve_flags(layout));
        let present = shapes.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
        let (positions, present): (Vec<_>, Vec<_>) = present.unzip();
        let covers = match present.len() < least {
            true => present.iter().map(|_| [None, None]).collect(),
            false => Planner::covers(&present),
        };
        let words = shapes.len().div_ceil(64);
        let mut always = vec![0; 2 * words];
        let mut subjects = BTreeMap::<SlotId, SubjectBuilder>::new();
        for (position, covers) in positions.into_iter().zip(covers) {
            for (cover, bit) in covers.into_iter().zip([position, position + 64 * words]) {
                let Some(cover) = cover else {
                    set(&mut always, bit);
                    continue;
                };
                for (slot, kinds) in cover.guards {
                    subjects.entry(slot).or_default().guard(kinds, bit);
                }
                for (slot, index_key) in cover.index_keys {
                    subjects.entry(slot).or_default().file(index_key, bit);
                }
            }
        }
        let subjects = subjects.into_iter().map(|(slot, builder)| (slot, builder.finish()));
        Self { always, subjects: subjects.collect() }
    }

    /// Whether it watches no field.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty()
    }

    /// A bit for each condition that may hold or fail.
    #[inline]
    pub fn search<'a>(&'a self, frame: &'a Frame<'a>) -> &'a [u64] {
        if self.is_empty() { &self.always[..self.always.len() / 2] } else { self.look_up(frame) }
    }

    fn look_up<'a>(&'a self, frame: &'a Frame<'a>) -> &'a [u64] {
        let words = frame.arena.bump().alloc_slice_copy(&self.always);
        for (slot, subject) in &self.subjects {
            subject.search(frame.read(*slot).ok(), words);
        }
        let (first, second) = words.split_at_mut(self.always.len() / 2);
        first.iter_mut().zip(second).for_each(|(first, second)| *first &= *second);
        first
    }
}
