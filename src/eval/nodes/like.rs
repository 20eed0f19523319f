//! Tests of any value as text, which are true or false whatever its kind.

use std::sync::Arc;

use super::predicate::Predicate;
use crate::eval::{Frame, IndexKey, Node, Term};
use crate::value::glob::{GlobSet, fold_case};
use crate::value::{Arena, ListBuilder, Result, Value};

impl Term {
    /// The texts of a value: a number's digits, a map's JSON, and those of each item of a list.
    /// They come as a list, or alone unless `as_list`. Null has none, and stays null.
    pub fn texts(value: Term, folds: bool, as_list: bool) -> Self {
        Self::node(Texts { value, folds, as_list })
    }

    /// Whether any of the [`texts`](Self::texts) matches.
    pub fn like(texts: Term, patterns: Arc<GlobSet>) -> Self {
        Self::tested(texts, Like(patterns))
    }
}

struct Texts {
    value: Term,
    folds: bool,
    as_list: bool,
}

impl Texts {
    #[inline]
    fn text<'a>(&self, value: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let text = value.to_text(arena)?;
        Ok(Value::Text(if self.folds { fold_case(text, arena)? } else { text }))
    }

    fn gather<'a>(
        &self,
        value: Value<'a>,
        all: &mut ListBuilder<'a>,
        arena: &'a Arena,
    ) -> Result<()> {
        match value.items() {
            Some(items) => items.iter().try_for_each(|item| self.gather(*item, all, arena)),
            None if value.is_null() => Ok(()),
            None => all.push(self.text(value, arena)?),
        }
    }
}

impl Node for Texts {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let value = self.value.eval(frame)?;
        match value.items() {
            None if value.is_null() => Ok(value),
            None if !self.as_list => self.text(value, frame.arena),
            items => {
                let mut all = ListBuilder::with_capacity(frame.arena, items.map_or(1, <[_]>::len));
                self.gather(value, &mut all, frame.arena).and_then(|()| all.finish())
            }
        }
    }
}

struct Like(Arc<GlobSet>);

impl Predicate for Like {
    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        match subject {
            Value::Text(text) => Some(self.0.is_match(text)),
            Value::Null => Some(false),
            _ => None,
        }
    }

    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        let is_match =
            |item: &Value<'_>| matches!(item, Value::Text(text) if self.0.is_match(text));
        Ok(subject.items().unwrap_or_default().iter().any(is_match))
    }

    fn index_key(&self) -> Option<IndexKey> {
        Some(IndexKey::literals(self.0.literals(), false))
    }
}
