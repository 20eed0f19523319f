//! Finding the few rules that may match an event, without running the rest.
//!
//! Each rule is filed under index keys of which one must hold if it is to match, such as text that a
//! field must contain. One pass over each field then finds all the index keys that hold. A rule is left
//! out only if it can neither match nor fail, so results stay those of running every rule.
//!
//! Rules that start with one shared condition, such as a logsource, are indexed apart. An event for
//! which that is false pays nothing for them.

mod bits;
mod cover;
mod filter;
mod subject;

use bits::{Positions, set};
use filter::Filter;
use foldhash::HashMap;
use indexmap::IndexMap;

use crate::eval::{CompileOptions, Frame, Layout, Shape, SlotId, Term};

/// With fewer rules than this, running them all is faster.
const MIN_INDEXED_RULES: usize = 32;

/// The same for a group among many rules, since those are seldom in the processor's cache.
const MIN_INDEXED_IN_GROUP: usize = 4;

/// With fewer rules than this, testing a flag for each is faster than grouping them.
const MIN_GROUP: usize = 4;

pub(crate) struct RuleIndex {
    /// Of the rules that are in no group.
    ungrouped: Filter,
    /// Of the groups' conditions.
    conditions: Filter,
    groups: Vec<Group>,
}

struct Group {
    condition: SlotId,
    /// The positions of its rules among all.
    rules: Vec<usize>,
    filter: Filter,
}

impl RuleIndex {
    pub fn new<'e>(
        conditions: impl ExactSizeIterator<Item = &'e Term>,
        layout: &Layout,
        options: CompileOptions,
    ) -> Self {
        let shape = |it: &Term| if options.unoptimised { Shape::Unknown } else { it.shape() };
        let shapes: Vec<_> = conditions.map(shape).collect();
        let mut starts = HashMap::<_, usize>::default();
        shapes
            .iter()
            .flat_map(Shape::first_flag)
            .for_each(|it| *starts.entry(it).or_default() += 1);

        let has_many = shapes.len() >= MIN_INDEXED_RULES;
        let mut ungrouped = Vec::new();
        let mut grouped = IndexMap::<SlotId, (Vec<usize>, Vec<Option<Shape>>)>::new();
        for (position, shape) in shapes.into_iter().enumerate() {
            let is_worth =
                |flag: &SlotId| starts[flag] >= MIN_GROUP || has_many && layout.is_derived(*flag);
            let Some(flag) = shape.first_flag().filter(is_worth) else {
                ungrouped.push(Some(shape));
                continue;
            };
            ungrouped.push(None);
            let (rules, shapes) = grouped.entry(flag).or_default();
            rules.push(position);
            shapes.push(Some(shape.after_first_flag()));
        }
        let flags = grouped.keys().map(|slot| Some(Shape::Flag(*slot))).collect();
        let least = if has_many { MIN_INDEXED_IN_GROUP } else { MIN_INDEXED_RULES };
        let group = |(condition, (rules, shapes))| Group {
            condition,
            rules,
            filter: Filter::new(shapes, least, layout),
        };
        Self {
            ungrouped: Filter::new(ungrouped, MIN_INDEXED_RULES, layout),
            conditions: Filter::new(flags, least, layout),
            groups: grouped.into_iter().map(group).collect(),
        }
    }

    /// Whether it leaves out no rule, as with few of them. It may then be left unasked.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ungrouped.is_empty() && self.groups.is_empty()
    }

    /// The positions of the rules that may match or fail, in order.
    #[inline]
    pub fn candidates<'a>(&'a self, frame: &'a Frame<'a>) -> impl Iterator<Item = usize> + use<'a> {
        Positions::of(if self.groups.is_empty() {
            self.ungrouped.search(frame)
        } else {
            self.search_groups(frame)
        })
    }

    fn search_groups<'a>(&'a self, frame: &'a Frame<'a>) -> &'a [u64] {
        let words = frame.arena.bump().alloc_slice_copy(self.ungrouped.search(frame));
        for position in Positions::of(self.conditions.search(frame)) {
            let Group { condition, rules, filter } = &self.groups[position];
            match frame.read(*condition) {
                Ok(holds) if holds.is_true() => {
                    Positions::of(filter.search(frame)).for_each(|rule| set(words, rules[rule]));
                }
                Ok(_) => {}
                Err(_) => rules.iter().for_each(|rule| set(words, *rule)),
            }
        }
        words
    }
}
