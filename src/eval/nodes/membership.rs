//! `in`.

use memchr::memmem::Finder;

use super::eval_by_test;
use crate::eval::{Clue, Expr, Frame, Kinds, Node, Shape};
use crate::value::{OwnedValue, Result, Value, ValueIndex};

impl Expr {
    pub fn is_in(item: Expr, collection: Expr) -> Self {
        if let Self::Constant(constant) = &collection
            && let Some(items) = constant.get().items()
        {
            let index = ValueIndex::of(items);
            return Self::node(InConstant { item, items: constant.clone(), index });
        }
        match item.as_constant() {
            Some(Value::Text(text)) => {
                let finder = Finder::new(text).into_owned();
                Self::node(HoldsText { text: text.to_owned(), finder, collection })
            }
            _ => Self::node(In { item, collection }),
        }
    }
}

struct In {
    item: Expr,
    collection: Expr,
}

impl Node for In {
    eval_by_test!();

    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        let item = self.item.eval(frame)?;
        self.collection.eval(frame)?.contains(item)
    }
}

/// `port in [22, 443]`
struct InConstant {
    item: Expr,
    items: OwnedValue,
    index: ValueIndex,
}

impl InConstant {
    #[inline]
    fn items(&self) -> &[Value<'_>] {
        self.items.get().items().unwrap_or_default()
    }
}

impl Node for InConstant {
    eval_by_test!();

    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        Ok(self.index.contains(self.items(), self.item.eval(frame)?))
    }

    fn shape(&self) -> Shape {
        Shape::test(&self.item, Kinds::ALL, Clue::one_of(self.items()))
    }
}

/// `'../' in uri`
struct HoldsText {
    text: String,
    finder: Finder<'static>,
    collection: Expr,
}

impl Node for HoldsText {
    eval_by_test!();

    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        match self.collection.eval(frame)? {
            Value::Text(text) => Ok(self.finder.find(text.as_bytes()).is_some()),
            other => other.contains(Value::Text(&self.text)),
        }
    }

    fn shape(&self) -> Shape {
        let clue = Clue::Contains(vec![self.text.clone()]);
        Shape::test(&self.collection, Kinds::NULL | Kinds::TEXT | Kinds::TEXTS, Some(clue))
    }
}
