//! The language's own operations. Each file adds constructors to [`Term`](super::Term), which
//! choose the fastest node for the operands that they are given.

mod arithmetic;
mod collections;
mod comparison;
mod control;
mod event;
mod like;
mod logic;
mod membership;
mod predicate;

/// Implements `Node::eval` through `Node::truth`, for a node that gives a boolean.
macro_rules! eval_by_truth {
    () => {
        #[inline]
        fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
            self.truth(frame).result().map(Value::Bool)
        }
    };
}
use eval_by_truth;
