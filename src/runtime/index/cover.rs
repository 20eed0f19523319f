//! Choosing the index keys under which a rule is filed.

use foldhash::HashMap;

use crate::eval::{IndexKey, Kinds, Shape, SlotId, Test};

/// A condition can be true, or fail, only if one of the index keys holds or a guard is broken.
#[derive(Default)]
pub(super) struct Cover<'s> {
    pub index_keys: Vec<(SlotId, &'s IndexKey)>,
    /// The kinds of value that each slot is expected to hold.
    pub guards: Vec<(SlotId, Kinds)>,
    /// A guess at how often the index keys hold.
    cost: f64,
}

/// Guesses how often index keys hold from the rules alone: one that many rules share, such as
/// `method == 'POST'`, is common in events too.
pub(super) struct Planner {
    uses: HashMap<(SlotId, String), u32>,
}

impl Planner {
    pub fn new(shapes: &[Shape]) -> Self {
        let mut uses = HashMap::default();
        let mut pending: Vec<_> = shapes.iter().collect();
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::All(parts) | Shape::Any(parts) => pending.extend(parts),
                Shape::Test(Test { subject, index_key: Some(index_key), .. }) => {
                    literals(index_key)
                        .into_iter()
                        .for_each(|literal| *uses.entry((*subject, literal)).or_default() += 1);
                }
                Shape::Test(_) | Shape::Not(_) | Shape::Unknown => {}
            }
        }
        Self { uses }
    }

    pub fn cover<'s>(&self, shape: &'s Shape) -> Option<Cover<'s>> {
        match shape {
            Shape::Test(Test { subject, kinds, index_key }) => {
                index_key.as_ref().map(|index_key| Cover {
                    index_keys: vec![(*subject, index_key)],
                    guards: vec![(*subject, *kinds)],
                    cost: self.cost(*subject, index_key),
                })
            }
            Shape::Any(parts) => parts.iter().try_fold(Cover::default(), |mut all, part| {
                let cover = self.cover(part)?;
                all.index_keys.extend(cover.index_keys);
                all.guards.extend(cover.guards);
                all.cost += cover.cost;
                Some(all)
            }),
            Shape::All(parts) => self.cheapest(parts),
            Shape::Not(_) | Shape::Unknown => None,
        }
    }

    /// Any part of an `and` covers the whole, provided that no part before it can fail.
    fn cheapest<'s>(&self, parts: &'s [Shape]) -> Option<Cover<'s>> {
        let mut guards = Vec::new();
        let mut best: Option<(Cover, usize)> = None;
        for part in parts {
            if let Some(cover) = self.cover(part)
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

    fn cost(&self, subject: SlotId, index_key: &IndexKey) -> f64 {
        let cost = |literal: String| {
            let commonness = 1.0 + 4096.0 / (literal.len() as f64 + 1.0).powi(4);
            commonness * f64::from(self.uses[&(subject, literal)])
        };
        match index_key {
            IndexKey::OneOf(_) | IndexKey::Contains(_) => {
                literals(index_key).into_iter().map(cost).sum()
            }
            IndexKey::AtLeast(_) | IndexKey::AtMost(_) => 30.0,
            IndexKey::Present => 10_000.0,
        }
    }
}

fn literals(index_key: &IndexKey) -> Vec<String> {
    match index_key {
        IndexKey::OneOf(values) => {
            values.iter().filter_map(|value| value.get().scalar_text().map(String::from)).collect()
        }
        IndexKey::Contains(texts) => texts.clone(),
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
        Shape::Unknown => false,
    }
}
