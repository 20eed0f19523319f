//! All the index keys about one field, searched for at once.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::Candidates;
use crate::eval::{IndexKey, Kinds};
use crate::value::{Value, spelled};

/// The start of a longer literal is rare enough, and keeps the automaton small.
const MAX_LITERAL_BYTES: usize = 16;

/// Beyond this many bytes of literals, a DFA takes too long to build and no longer fits the cache.
const MAX_DFA_BYTES: usize = 64 << 10;

type Rules = Vec<u32>;

#[derive(Default)]
pub(super) struct Subject {
    /// The rules that must run when the value is of none of the kinds.
    guards: Vec<(Kinds, Rules)>,
    present: Rules,
    texts: HashMap<String, Rules>,
    scalars: HashMap<u64, Rules>,
    substrings: Option<(AhoCorasick, Vec<Rules>)>,
    /// Ascending bounds. Those of `at_most` are negated.
    at_least: Vec<(f64, u32)>,
    at_most: Vec<(f64, u32)>,
}

#[derive(Default)]
pub(super) struct SubjectBuilder {
    subject: Subject,
    substrings: IndexMap<Vec<u8>, Rules>,
}

/// Rules are filed in order, so a repeat can only be the last.
fn file(rules: &mut Rules, rule: u32) {
    if rules.last() != Some(&rule) {
        rules.push(rule);
    }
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
    pub fn guard(&mut self, kinds: Kinds, rule: u32) {
        let guards = &mut self.subject.guards;
        match guards.iter_mut().find(|(other, _)| *other == kinds) {
            Some((_, rules)) => file(rules, rule),
            None => guards.push((kinds, vec![rule])),
        }
    }

    pub fn file(&mut self, index_key: &IndexKey, rule: u32) {
        let subject = &mut self.subject;
        match index_key {
            IndexKey::Present => file(&mut subject.present, rule),
            IndexKey::AtLeast(bound) => subject.at_least.push((*bound, rule)),
            IndexKey::AtMost(bound) => subject.at_most.push((-bound, rule)),
            IndexKey::OneOf(values) => {
                for value in values {
                    if let Value::Text(text) = value.get() {
                        file(subject.texts.entry(text.to_owned()).or_default(), rule);
                    }
                    if let Some(key) = scalar_key(value.get()) {
                        file(subject.scalars.entry(key).or_default(), rule);
                    }
                }
            }
            IndexKey::Contains(literals) if literals.iter().any(String::is_empty) => {
                file(&mut subject.present, rule)
            }
            IndexKey::Contains(literals) => {
                for literal in literals {
                    let start = literal.as_bytes()[..literal.len().min(MAX_LITERAL_BYTES)]
                        .to_ascii_lowercase();
                    file(self.substrings.entry(start).or_default(), rule);
                }
            }
        }
    }

    pub fn finish(self) -> Subject {
        let Self { mut subject, substrings } = self;
        for bounds in [&mut subject.at_least, &mut subject.at_most] {
            bounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        if substrings.is_empty() {
            return subject;
        }
        let small = substrings.keys().map(Vec::len).sum::<usize>() <= MAX_DFA_BYTES;
        let kind = if small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        match AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(kind))
            .build(substrings.keys())
        {
            Ok(automaton) => {
                subject.substrings = Some((automaton, substrings.into_values().collect()))
            }
            Err(_too_large) => subject.present.extend(substrings.into_values().flatten()),
        }
        subject
    }
}

impl Subject {
    /// Adds the rules that `value` calls for. It is `None` if reading it fails.
    #[inline]
    pub fn search(&self, value: Option<Value<'_>>, candidates: &mut Candidates<'_>) {
        let kind = value.map(Kinds::of);
        for (kinds, rules) in &self.guards {
            if !kind.is_some_and(|kind| kinds.includes(kind)) {
                candidates.add(rules);
            }
        }
        let Some(value) = value.filter(|value| !value.is_null()) else { return };
        candidates.add(&self.present);
        if !self.scalars.is_empty()
            && let Some(rules) = scalar_key(value).and_then(|key| self.scalars.get(&key))
        {
            candidates.add(rules);
        }
        match value {
            Value::Text(text) => {
                candidates.add(self.texts.get(text).map_or(&[], |rules| rules));
                self.search_text(value, candidates);
            }
            Value::List(items) => items.iter().for_each(|item| self.search_text(*item, candidates)),
            _ => {
                let Some(number) = value.as_float() else { return };
                for (bounds, number) in [(&self.at_least, number), (&self.at_most, -number)] {
                    bounds
                        .iter()
                        .take_while(|(bound, _)| *bound <= number)
                        .for_each(|(_, rule)| candidates.add(&[*rule]));
                }
            }
        }
    }

    #[inline]
    fn search_text(&self, value: Value<'_>, candidates: &mut Candidates<'_>) {
        if let (Value::Text(text), Some((automaton, rules))) = (value, &self.substrings) {
            for found in automaton.find_overlapping_iter(text) {
                candidates.add(&rules[found.pattern().as_usize()]);
            }
        }
    }
}
