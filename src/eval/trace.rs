//! Recording the value of every part of an expression. Tracing is compiled in, so it costs
//! nothing when it is off.

use std::cell::{Cell, RefCell};

use super::{Frame, Node, Term};
use crate::diagnostic::Span;
use crate::value::{OwnedValue, Result, Value};

/// The value that one part of an expression had. Constant parts and the insides of lambdas are
/// not recorded.
#[derive(Clone, Debug)]
pub struct TraceStep {
    /// The part.
    pub span: Span,
    /// How many recorded parts it lies inside.
    pub depth: usize,
    /// What it gave.
    pub result: Result<OwnedValue>,
}

/// The steps so far, each before the steps inside it.
#[derive(Default)]
pub(crate) struct Trace {
    steps: RefCell<Vec<TraceStep>>,
    depth: Cell<usize>,
}

impl Trace {
    pub fn take(&self) -> Vec<TraceStep> {
        self.steps.take()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.steps.get_mut().clear();
    }
}

pub(super) struct Traced {
    pub inner: Term,
    pub span: Span,
}

impl Node for Traced {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let Some(trace) = frame.trace else { return self.inner.eval(frame) };
        let position = trace.steps.borrow().len();
        let depth = trace.depth.get();
        let pending =
            TraceStep { span: self.span.clone(), depth, result: Ok(OwnedValue::default()) };
        trace.steps.borrow_mut().push(pending);
        trace.depth.set(depth + 1);
        let result = self.inner.eval(frame);
        trace.depth.set(depth);
        trace.steps.borrow_mut()[position].result = result.clone().map(OwnedValue::new);
        result
    }
}
