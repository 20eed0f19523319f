//! All the index keys about one field, searched for at once.

use std::ops::ControlFlow::Continue;

use foldhash::HashMap;
use indexmap::IndexMap;
use ipnet::IpNet;

use super::bits::{Posting, set};
use crate::eval::{IndexKey, Kinds};
use crate::value::glob::{Anchor, LiteralSet, folded};
use crate::value::{Value, spelled};

#[derive(Default)]
pub(super) struct Subject {
    /// The rules that must run when the value is of none of the kinds.
    guards: Vec<(Kinds, Posting)>,
    present: Posting,
    texts: HashMap<String, Posting>,
    scalars: HashMap<u64, Posting>,
    literals: Option<(LiteralSet, Vec<Posting>)>,

    subnets: HashMap<IpNet, Posting>,
    prefix_lengths: Vec<u8>,
    /// Ascending bounds. Those of `at_most` are negated.
    at_least: Vec<(f64, usize)>,
    at_most: Vec<(f64, usize)>,
}

#[derive(Default)]
pub(super) struct SubjectBuilder {
    subject: Subject,
    literals: IndexMap<(Anchor, String), Posting, foldhash::fast::RandomState>,
}

/// The same for all numbers or booleans that are equal, and for text that spells them.
#[inline]
fn scalar_key(value: Value<'_>) -> Option<u64> {
    match value {
        Value::Text(text) => spelled(text).and_then(scalar_key),
        Value::Bool(flag) => Some(flag.into()),
        // Adding zero makes -0.0 into 0.0.
        _ => value.as_float().map(|number| (number + 0.0).to_bits()),
    }
}

impl SubjectBuilder {
    pub fn guard(&mut self, kinds: Kinds, rule: usize) {
        let guards = &mut self.subject.guards;
        let position = guards.iter().position(|(other, _)| *other == kinds).unwrap_or_else(|| {
            guards.push((kinds, Posting::default()));
            guards.len() - 1
        });
        guards[position].1.insert(rule);
    }

    pub fn file(&mut self, index_key: &IndexKey, rule: usize) {
        let subject = &mut self.subject;
        match index_key {
            IndexKey::Present => subject.present.insert(rule),
            IndexKey::AtLeast(bound) => subject.at_least.push((*bound, rule)),
            IndexKey::AtMost(bound) => subject.at_most.push((-bound, rule)),
            IndexKey::OneOf(values) => {
                for value in values {
                    if let Value::Text(text) = value.get() {
                        subject.texts.entry(text.to_owned()).or_default().insert(rule);
                    }
                    if let Some(key) = scalar_key(value.get()) {
                        subject.scalars.entry(key).or_default().insert(rule);
                    }
                }
            }
            IndexKey::Literals(literals) => {
                for (anchor, text) in literals {
                    self.literals.entry((*anchor, folded(text))).or_default().insert(rule);
                }
            }
            IndexKey::InSubnet(subnets) => {
                subnets
                    .iter()
                    .for_each(|net| subject.subnets.entry(*net).or_default().insert(rule));
            }
        }
    }

    pub fn finish(self) -> Subject {
        let Self { mut subject, literals } = self;
        for bounds in [&mut subject.at_least, &mut subject.at_most] {
            bounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        subject.prefix_lengths = subject.subnets.keys().map(IpNet::prefix_len).collect();
        subject.prefix_lengths.sort_unstable();
        subject.prefix_lengths.dedup();
        subject.literals = (!literals.is_empty()).then(|| {
            let set = LiteralSet::new(literals.keys().map(|(anchor, text)| (*anchor, &**text)));
            (set, literals.into_values().collect())
        });
        subject
    }
}

impl Subject {
    /// Adds the rules that `value` calls for. It is `None` if reading it fails.
    #[inline]
    pub fn search(&self, value: Option<Value<'_>>, rules: &mut [u64]) {
        let kind = value.map(Kinds::of);
        for (kinds, guarded) in &self.guards {
            if !kind.is_some_and(|kind| kinds.includes(kind)) {
                guarded.add_to(rules);
            }
        }
        let Some(value) = value.filter(|value| !value.is_null()) else { return };
        self.present.add_to(rules);
        if !self.scalars.is_empty()
            && let Some(equal) = scalar_key(value).and_then(|key| self.scalars.get(&key))
        {
            equal.add_to(rules);
        }
        match value {
            Value::Text(text) => {
                self.texts.get(text).inspect(|equal| equal.add_to(rules));
                self.search_item(value, rules);
            }
            Value::List(items) => items.iter().for_each(|item| self.search_item(*item, rules)),
            _ => {
                match value {
                    _ if self.literals.is_none() => {}
                    Value::Int(number) => {
                        self.search_item(itoa::Buffer::new().format(number).into(), rules)
                    }
                    // Sigma also reads `4688.0` as `4688`.
                    _ => [value, value.as_int().map_or(Value::Null, Value::Int)]
                        .iter()
                        .filter_map(|it| it.scalar_text())
                        .for_each(|it| self.search_item((*it).into(), rules)),
                }
                let Some(number) = value.as_float() else { return };
                for (bounds, number) in [(&self.at_least, number), (&self.at_most, -number)] {
                    let met = bounds.iter().take_while(|(bound, _)| *bound <= number);
                    met.for_each(|(_, rule)| set(rules, *rule));
                }
            }
        }
    }

    #[inline]
    fn search_item(&self, value: Value<'_>, rules: &mut [u64]) {
        if let (Value::Text(text), Some((literals, postings))) = (value, &self.literals) {
            _ = literals.for_each(text, &mut |literal| {
                postings[literal].add_to(rules);
                Continue(())
            });
        }
        if !self.subnets.is_empty()
            && let Some(address) = value.as_ip()
        {
            let around = self.prefix_lengths.iter().map_while(|it| IpNet::new(address, *it).ok());
            around.filter_map(|net| self.subnets.get(&net.trunc())).for_each(|it| it.add_to(rules));
        }
    }
}
