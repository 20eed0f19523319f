//! Choosing the index keys under which a rule is filed.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::eval::{IndexKey, Kinds, Shape, SlotId, Test};
use crate::value::glob::Anchor;

/// What it costs to read one more field for every event. The rules that test the field share it.
const FIELD_COST: f64 = 2000.0;

/// The cost of an index key that hardly rules anything out.
const USELESS: f64 = 10_000.0;

/// A condition can be true, or fail, only if one of the index keys holds or a guard is broken.
#[derive(Default)]
pub(super) struct Cover<'s> {
    pub index_keys: Vec<(SlotId, &'s IndexKey)>,
    /// The kinds of value that each slot is expected to hold.
    pub guards: Vec<(SlotId, Kinds)>,
    /// A guess at how often the index keys hold.
    cost: f64,
}

/// What an index key costs, unless it may not be used.
type Price<'p> = dyn Fn(SlotId, &IndexKey) -> Option<f64> + 'p;

/// Guesses how often index keys hold from the rules alone: one that many rules share, such as
/// `method == 'POST'`, is common in events too.
#[derive(Default)]
pub(super) struct Planner {
    /// By the hash of a literal.
    uses: HashMap<(SlotId, u64), u32>,
    tests: HashMap<SlotId, u32>,
}

impl Planner {
    /// For each shape its best cover, and another among the fields that are read anyway or that a
    /// quarter of the shapes test.
    pub fn covers<'s>(shapes: &[&'s Shape]) -> Vec<[Option<Cover<'s>>; 2]> {
        let planner = Self::new(shapes);
        let price = |slot, key: &IndexKey| {
            Some(planner.cost(slot, key) + FIELD_COST / f64::from(planner.tests[&slot]))
        };
        let firsts: Vec<_> = shapes.iter().map(|shape| cover(shape, &price)).collect();
        let guards = firsts.iter().flatten().flat_map(|cover| &cover.guards);
        let popular =
            planner.tests.iter().filter(|(_, tests)| **tests as usize * 4 >= shapes.len());
        let read: HashSet<_> =
            guards.map(|(slot, _)| *slot).chain(popular.map(|(slot, _)| *slot)).collect();
        let both = |(shape, first): (&&'s Shape, Option<Cover<'s>>)| {
            let keys = first.iter().flat_map(|cover| &cover.index_keys);
            let used: HashSet<_> = keys.map(|(_, key)| &raw const **key).collect();
            let is_used = |key: &IndexKey| used.contains(&&raw const *key);
            // One branch of an `or` may have no other key, while another branch has.
            let price = |slot, key: &IndexKey| {
                if is_used(key) {
                    return Some(1e3 * USELESS);
                }
                (read.contains(&slot) && !is_slow(key)).then(|| planner.cost(slot, key))
            };
            let second = cover(shape, &price).filter(|second| {
                second.index_keys.iter().any(|(_, key)| !is_used(key))
                    && second.guards.iter().all(|(slot, _)| read.contains(slot))
            });
            [first, second]
        };
        shapes.iter().zip(firsts).map(both).collect()
    }

    fn new(shapes: &[&Shape]) -> Self {
        let mut planner = Self::default();
        let mut pending = shapes.to_vec();
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::All(parts) | Shape::Any(parts) => pending.extend(parts),
                Shape::Test(Test { subject, index_key: Some(index_key), .. }) => {
                    *planner.tests.entry(*subject).or_default() += 1;
                    for (literal, _) in literals(index_key) {
                        *planner.uses.entry((*subject, literal)).or_default() += 1;
                    }
                }
                _ => {}
            }
        }
        planner
    }

    fn cost(&self, subject: SlotId, index_key: &IndexKey) -> f64 {
        let cost = |(literal, length): (u64, usize)| {
            let commonness = 1.0 + 4096.0 / (length as f64 + 1.0).powi(4);
            commonness * f64::from(self.uses[&(subject, literal)])
        };
        match index_key {
            IndexKey::AtLeast(_) | IndexKey::AtMost(_) => 30.0,
            IndexKey::Present => USELESS,
            _ if is_slow(index_key) => USELESS / 2.0,
            _ => literals(index_key).into_iter().map(cost).sum(),
        }
    }
}

/// A very short literal takes a pass of its own over the text, and rules little out.
fn is_slow(index_key: &IndexKey) -> bool {
    let is_short =
        |(anchor, text): &(Anchor, String)| *anchor == Anchor::Anywhere && text.len() < 4;
    matches!(index_key, IndexKey::Literals(literals) if literals.iter().any(is_short))
}

fn cover<'s>(shape: &'s Shape, price: &Price<'_>) -> Option<Cover<'s>> {
    match shape {
        Shape::Test(Test { subject, kinds, index_key: Some(index_key) }) => Some(Cover {
            cost: price(*subject, index_key)?,
            index_keys: vec![(*subject, index_key)],
            guards: vec![(*subject, *kinds)],
        }),
        Shape::Any(parts) => parts.iter().try_fold(Cover::default(), |mut all, part| {
            let cover = cover(part, price)?;
            all.index_keys.extend(cover.index_keys);
            all.guards.extend(cover.guards);
            all.cost += cover.cost;
            Some(all)
        }),
        Shape::All(parts) => cheapest(parts, price),
        _ => None,
    }
}

/// Any part of an `and` covers the whole, provided that no part before it can fail.
fn cheapest<'s>(parts: &'s [Shape], price: &Price<'_>) -> Option<Cover<'s>> {
    let mut guards = Vec::new();
    let mut best: Option<(Cover, usize)> = None;
    for part in parts {
        if let Some(cover) = cover(part, price)
            && best.as_ref().is_none_or(|(best, _)| cover.cost < best.cost)
        {
            best = Some((cover, guards.len()));
        }
        if !cannot_fail(part, &mut guards) {
            break;
        }
    }
    let (mut cover, guards_before) = best?;
    cover.guards.extend(&guards[..guards_before]);
    Some(cover)
}

/// The hash of each value that an index key names, and about how many bytes must fit for it to hold.
fn literals(index_key: &IndexKey) -> Vec<(u64, usize)> {
    let hasher = FixedState::default();
    match index_key {
        IndexKey::OneOf(values) => {
            let texts = values.iter().filter_map(|value| value.get().scalar_text());
            texts.map(|text| (hasher.hash_one(&text), text.len() + 2)).collect()
        }
        IndexKey::Literals(literals) => {
            let length = |(anchor, text): &(Anchor, String)| match anchor {
                Anchor::Whole => text.len() + 2,
                _ => text.len(),
            };
            literals.iter().map(|literal| (hasher.hash_one(literal), length(literal))).collect()
        }
        IndexKey::InSubnet(subnets) => subnets
            .iter()
            .map(|it| (hasher.hash_one(it), usize::from(it.prefix_len()) / 4))
            .collect(),
        IndexKey::AtLeast(_) | IndexKey::AtMost(_) | IndexKey::Present => Vec::new(),
    }
}

/// Tells whether the condition cannot fail while the guards that this adds hold.
fn cannot_fail(shape: &Shape, guards: &mut Vec<(SlotId, Kinds)>) -> bool {
    match shape {
        Shape::All(parts) | Shape::Any(parts) => parts.iter().all(|part| cannot_fail(part, guards)),
        Shape::Not(inner) => cannot_fail(inner, guards),
        Shape::Test(test) => {
            guards.push((test.subject, test.kinds));
            true
        }
        Shape::Flag(_) | Shape::Unknown => false,
    }
}
