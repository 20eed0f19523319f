//! Choosing what to evaluate, binding parameters and counting steps.

use crate::eval::{Frame, Node, SlotId, Term};
use crate::value::{Error, Result, Value};

/// Handling this many bytes of a value counts as one step.
const BYTES_PER_STEP: usize = 128;

impl Term {
    /// The result beside the first true condition, else `otherwise`.
    pub fn choice(arms: Vec<(Term, Term)>, otherwise: Term) -> Self {
        Self::node(Choice { arms, otherwise })
    }

    /// Sets each slot in turn, then gives `body`.
    pub fn with(bindings: Vec<(SlotId, Term)>, body: Term) -> Self {
        if bindings.is_empty() { body } else { Self::node(With { bindings, body }) }
    }

    /// Charges the value of `inner` to the event's step budget.
    pub fn metered(inner: Term) -> Self {
        Self::node(Metered(inner))
    }

    /// A constant that failed, and so fails whenever it is reached.
    pub fn failure(error: Error) -> Self {
        Self::node(Failure(error))
    }
}

struct Choice {
    arms: Vec<(Term, Term)>,
    otherwise: Term,
}

impl Choice {
    #[inline(always)]
    fn choose<'a>(&'a self, frame: &'a Frame<'a>) -> Result<&'a Term> {
        for (condition, result) in &self.arms {
            if condition.test(frame)? {
                return Ok(result);
            }
        }
        Ok(&self.otherwise)
    }
}

impl Node for Choice {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        self.choose(frame)?.eval(frame)
    }

    fn assign<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        self.choose(frame)?.assign(slot, frame)
    }
}

struct With {
    bindings: Vec<(SlotId, Term)>,
    body: Term,
}

impl Node for With {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        for (slot, value) in &self.bindings {
            value.assign(*slot, frame)?;
        }
        self.body.eval(frame)
    }
}

struct Metered(Term);

impl Node for Metered {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let value = self.0.eval(frame)?;
        frame.arena.spend(1 + value.weight() / BYTES_PER_STEP)?;
        Ok(value)
    }
}

struct Failure(Error);

impl Node for Failure {
    fn eval<'a>(&'a self, _: &'a Frame<'a>) -> Result<Value<'a>> {
        Err(self.0.clone())
    }
}
