//! `==`, `<` and their kin.

use std::cmp::Ordering;

use super::eval_by_truth;
use super::predicate::Predicate;
use crate::eval::{Frame, IndexKey, Kinds, Node, Term, Truth};
use crate::syntax::ast::Comparison;
use crate::value::{OwnedValue, Result, Value};

impl Term {
    pub fn compare(left: Term, comparison: Comparison, right: Term) -> Self {
        let order = |less, equal, greater| Accepted([less, equal, greater]);
        let accepted = match comparison {
            Comparison::Equal => return Self::equal(left, right),
            Comparison::NotEqual => return Self::not(Self::equal(left, right)),
            Comparison::Less => order(true, false, false),
            Comparison::LessOrEqual => order(true, true, false),
            Comparison::Greater => order(false, false, true),
            Comparison::GreaterOrEqual => order(false, true, true),
        };
        match right.as_constant() {
            Some(Value::Int(bound)) => Self::tested(left, Bound(accepted, Value::Int(bound))),
            Some(Value::Float(bound)) if !bound.is_nan() => {
                Self::tested(left, Bound(accepted, Value::Float(bound)))
            }
            _ => Self::node(Ordered { left, accepted, right }),
        }
    }

    fn equal(left: Term, right: Term) -> Self {
        match (left, right) {
            (subject, Self::Constant(constant)) | (Self::Constant(constant), subject) => {
                match constant.get() {
                    Value::Text(text) => Self::tested(subject, IsText(text.into())),
                    _ => Self::tested(subject, Is(constant)),
                }
            }
            (left, right) => Self::node(Equal(left, right)),
        }
    }
}

struct Equal(Term, Term);

impl Node for Equal {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        self.0.eval(frame).and_then(|left| Ok(left == self.1.eval(frame)?)).into()
    }
}

/// `port == 443`
struct Is(OwnedValue);

impl Predicate for Is {
    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        match (subject, self.0.get()) {
            (Value::Int(number), Value::Int(constant)) => Some(number == constant),
            _ => None,
        }
    }

    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        Ok(subject == self.0.get())
    }

    fn index_key(&self) -> Option<IndexKey> {
        IndexKey::one_of(&[self.0.get()])
    }
}

/// `method == 'POST'`
struct IsText(Box<str>);

impl Predicate for IsText {
    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        matches!(subject, Value::Text(text) if text.len() != self.0.len()).then_some(false)
    }

    #[inline]
    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        Ok(subject == Value::Text(&self.0))
    }

    fn index_key(&self) -> Option<IndexKey> {
        IndexKey::one_of(&[Value::Text(&self.0)])
    }
}

/// Whether less, equal and greater make the comparison true.
#[derive(Clone, Copy)]
struct Accepted([bool; 3]);

impl Accepted {
    #[inline]
    fn accepts(&self, order: Ordering) -> bool {
        self.0[(order as isize + 1) as usize]
    }

    #[inline]
    fn between<'v>(&self, left: Value<'v>, right: Value<'v>) -> Result<bool> {
        Ok(left.order(right)?.is_some_and(|order| self.accepts(order)))
    }
}

struct Ordered {
    left: Term,
    accepted: Accepted,
    right: Term,
}

impl Node for Ordered {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let left = self.left.eval(frame);
        left.and_then(|left| self.accepted.between(left, self.right.eval(frame)?)).into()
    }
}

/// `bytes > 1000`
struct Bound(Accepted, Value<'static>);

impl Predicate for Bound {
    const KINDS: Kinds = Kinds::NULL.or(Kinds::NUMBER);

    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        match (subject, self.1) {
            (Value::Int(number), Value::Int(bound)) => Some(self.0.accepts(number.cmp(&bound))),
            _ => None,
        }
    }

    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        self.0.between(subject, self.1)
    }

    fn index_key(&self) -> Option<IndexKey> {
        let rises = self.0.accepts(Ordering::Greater);
        self.1.as_float().map(if rises { IndexKey::AtLeast } else { IndexKey::AtMost })
    }
}
