//! Tests of any value as text, which are true or false whatever its kind.

use std::sync::Arc;

use super::eval_by_truth;
use crate::eval::{Frame, IndexKey, Kinds, Node, Shape, SlotId, Term, Test, Truth};
use crate::value::glob::{GlobSet, fold_case};
use crate::value::{Arena, ListBuilder, Result, Value};

impl Term {
    /// The texts of a value: a number's digits, a map's JSON, and those of each item of a list.
    /// They come as a list, or alone unless `as_list`. Null has none, and stays null.
    pub fn texts(value: Term, folds: bool, as_list: bool) -> Self {
        Self::node(Texts { value, folds, as_list })
    }

    /// Whether any of the [`texts`](Self::texts) matches. They are those of the slot `value`, if any.
    pub fn like(texts: Term, value: Option<SlotId>, patterns: Arc<GlobSet>) -> Self {
        Self::node(Like { texts, value, patterns })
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
            None => {
                // An export through a data frame writes `4688.0`.
                if let Value::Float(_) = value {
                    all.push(value.to_key(arena)?.into())?;
                }
                all.push(self.text(value, arena)?)
            }
        }
    }
}

impl Node for Texts {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let value = self.value.eval(frame)?;
        match value.items() {
            None if value.is_null() => Ok(value),
            None if !self.as_list && !matches!(value, Value::Float(_)) => {
                self.text(value, frame.arena)
            }
            items => {
                let mut all = ListBuilder::with_capacity(frame.arena, items.map_or(1, <[_]>::len));
                self.gather(value, &mut all, frame.arena).and_then(|()| all.finish())
            }
        }
    }
}

struct Like {
    texts: Term,
    value: Option<SlotId>,
    patterns: Arc<GlobSet>,
}

impl Node for Like {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let is_match =
            |it: &Value<'_>| matches!(it, Value::Text(text) if self.patterns.is_match(text));
        let holds = |texts: Value<'_>| texts.items().unwrap_or(&[texts]).iter().any(is_match);
        self.texts.eval(frame).map(holds).into()
    }

    fn shape(&self) -> Shape {
        let index_key = Some(IndexKey::literals(self.patterns.literals()));
        let test = |subject| Shape::Test(Test { subject, kinds: Kinds::SEARCHABLE, index_key });
        self.value.map_or(Shape::Unknown, test)
    }
}
