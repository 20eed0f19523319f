//! `in`.

use foldhash::HashSet;

use super::eval_by_truth;
use super::predicate::Predicate;
use crate::eval::{Frame, IndexKey, Kinds, Node, Term, Truth};
use crate::value::glob::Anchor;
use crate::value::{Needle, OwnedValue, Result, Value, ValueIndex};

impl Term {
    pub fn is_in(item: Term, collection: Term) -> Self {
        if let Self::Constant(constant) = &collection
            && constant.get().items().is_some()
        {
            return Self::tested(item, Among::new(constant.clone()));
        }
        match item.as_constant() {
            Some(Value::Text(text)) => {
                let needle = Needle::new(text);
                Self::tested(collection, HoldsText { text: text.to_owned(), needle })
            }
            _ => Self::node(In { item, collection }),
        }
    }
}

struct In {
    item: Term,
    collection: Term,
}

impl Node for In {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        self.item.eval(frame).and_then(|item| self.collection.eval(frame)?.contains(item)).into()
    }
}

/// `port in [22, 443]`
struct Among {
    list: OwnedValue,
    index: ValueIndex,
    /// The items, if all are text. Events choose none of them, so a fast hash is safe. Gain: 1.3%.
    texts: Option<HashSet<Box<str>>>,
    /// A bit for each length, modulo 64, that text can have and equal an item. Gain: 2%.
    lengths: u64,
}

#[inline(always)]
fn length_bit(text: &str) -> u64 {
    1 << (text.len() % 64)
}

impl Among {
    fn new(list: OwnedValue) -> Self {
        let items = list.get().items().unwrap_or_default();
        let text = |item: &Value<'_>| match item {
            Value::Text(text) => Some(Box::from(*text)),
            _ => None,
        };
        let texts: Option<HashSet<_>> = items.iter().map(text).collect();
        let lengths = texts.as_ref().map_or(u64::MAX, |texts| {
            texts.iter().fold(0, |lengths, text| lengths | length_bit(text))
        });
        Self { index: ValueIndex::of(items), texts, lengths, list }
    }

    #[inline]
    fn items(&self) -> &[Value<'_>] {
        self.list.get().items().unwrap_or_default()
    }
}

impl Predicate for Among {
    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        match subject {
            Value::Text(text) if self.lengths & length_bit(text) == 0 => Some(false),
            Value::Null if self.texts.is_some() => Some(false),
            _ => None,
        }
    }

    #[inline]
    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        Ok(match (subject, &self.texts) {
            (Value::Text(text), Some(texts)) => texts.contains(text),
            _ => self.index.contains(self.items(), subject),
        })
    }

    fn index_key(&self) -> Option<IndexKey> {
        IndexKey::one_of(self.items())
    }
}

/// `'../' in uri`
struct HoldsText {
    text: String,
    needle: Needle<false>,
}

impl Predicate for HoldsText {
    const KINDS: Kinds = Kinds::TEXTUAL;

    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        match subject {
            Value::Text(text) => Some(self.needle.is_in(text)),
            _ => None,
        }
    }

    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        subject.contains(Value::Text(&self.text))
    }

    fn index_key(&self) -> Option<IndexKey> {
        Some(IndexKey::literals([(Anchor::Anywhere, &*self.text)]))
    }
}
