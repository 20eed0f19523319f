//! `and`, `or`, `not` and `exists`.

use super::eval_by_truth;
use super::predicate::Predicate;
use crate::eval::{Frame, IndexKey, Node, Shape, Term, Truth};
use crate::value::{Result, Value};

impl Term {
    pub fn all(parts: Vec<Term>) -> Self {
        Self::chain::<false>(parts)
    }

    pub fn any(parts: Vec<Term>) -> Self {
        Self::chain::<true>(parts)
    }

    /// Two parts, the usual number, are tested with no loop.
    fn chain<const DECISIVE: bool>(parts: Vec<Term>) -> Self {
        match <[_; 2]>::try_from(parts) {
            Ok(pair) => Self::node(Chain::<_, DECISIVE>(pair)),
            Err(mut only) if only.len() == 1 => only.remove(0),
            Err(parts) => Self::node(Chain::<_, DECISIVE>(parts)),
        }
    }

    pub fn not(inner: Term) -> Self {
        Self::node(Not(inner))
    }

    pub fn exists(inner: Term) -> Self {
        Self::tested(inner, Exists)
    }
}

/// Stops at the first part whose truth is `DECISIVE`.
struct Chain<Parts, const DECISIVE: bool>(Parts);

impl<Parts: AsRef<[Term]> + Send + Sync, const DECISIVE: bool> Node for Chain<Parts, DECISIVE> {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let Some((last, others)) = self.0.as_ref().split_last() else {
            return Ok(!DECISIVE).into();
        };
        for part in others {
            match (part.truth(frame), DECISIVE) {
                (Truth::False, true) | (Truth::True, false) => {}
                (decided, _) => return decided,
            }
        }
        last.truth(frame)
    }

    fn shape(&self) -> Shape {
        let parts = self.0.as_ref().iter().map(Term::shape).collect();
        if DECISIVE { Shape::Any(parts) } else { Shape::All(parts) }
    }
}

struct Not(Term);

impl Node for Not {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        self.0.test(frame).map(|holds| !holds).into()
    }

    fn shape(&self) -> Shape {
        Shape::Not(Box::new(self.0.shape()))
    }
}

struct Exists;

impl Predicate for Exists {
    #[inline(always)]
    fn usually(&self, subject: Value<'_>) -> Option<bool> {
        Some(!subject.is_null())
    }

    fn holds(&self, subject: Value<'_>) -> Result<bool> {
        Ok(!subject.is_null())
    }

    fn index_key(&self) -> Option<IndexKey> {
        Some(IndexKey::Present)
    }
}
