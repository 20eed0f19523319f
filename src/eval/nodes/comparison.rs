//! `==`, `<` and their kin.

use std::cmp::Ordering;

use super::eval_by_test;
use crate::eval::{Clue, Expr, Frame, Kinds, Node, Shape};
use crate::syntax::ast::Comparison;
use crate::value::{Result, Value};

impl Expr {
    pub fn compare(left: Expr, comparison: Comparison, right: Expr) -> Self {
        let order = |less, equal, greater| Accepted([less, equal, greater]);
        let accepted = match comparison {
            Comparison::Equal if left.as_constant().is_some() => {
                return Self::node(Equal(right, left));
            }
            Comparison::Equal => return Self::node(Equal(left, right)),
            Comparison::NotEqual => {
                return Self::not(Self::compare(left, Comparison::Equal, right));
            }
            Comparison::Less => order(true, false, false),
            Comparison::LessOrEqual => order(true, true, false),
            Comparison::Greater => order(false, false, true),
            Comparison::GreaterOrEqual => order(false, true, true),
        };
        Self::node(Ordered { left, accepted, right })
    }
}

/// If either side is constant, it is the second.
struct Equal(Expr, Expr);

impl Node for Equal {
    eval_by_test!();

    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        Ok(self.0.eval(frame)? == self.1.eval(frame)?)
    }

    fn shape(&self) -> Shape {
        match self.1.as_constant() {
            Some(constant) => Shape::test(&self.0, Kinds::ALL, Clue::one_of(&[constant])),
            None => Shape::Unknown,
        }
    }
}

/// Whether less, equal and greater make the comparison true.
#[derive(Clone, Copy)]
struct Accepted([bool; 3]);

impl Accepted {
    #[inline]
    fn accepts(self, order: Ordering) -> bool {
        self.0[(order as isize + 1) as usize]
    }
}

struct Ordered {
    left: Expr,
    accepted: Accepted,
    right: Expr,
}

impl Node for Ordered {
    eval_by_test!();

    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        let order = self.left.eval(frame)?.order(self.right.eval(frame)?)?;
        Ok(order.is_some_and(|order| self.accepted.accepts(order)))
    }

    fn shape(&self) -> Shape {
        let bound = match self.right.as_constant() {
            Some(Value::Int(bound)) => bound as f64,
            Some(Value::Float(bound)) if !bound.is_nan() => bound,
            _ => return Shape::Unknown,
        };
        let rises = self.accepted.accepts(Ordering::Greater);
        let clue = if rises { Clue::AtLeast(bound) } else { Clue::AtMost(bound) };
        Shape::test(&self.left, Kinds::NULL | Kinds::NUMBER, Some(clue))
    }
}
