//! A compiled expression.

use std::hint::cold_path;

use super::{Frame, Shape, SlotId};
use crate::value::{Error, OwnedValue, Result, Value};

/// A compiled expression. Constants and slots, the commonest operands, cost no call.
// A tag of its own is quicker to test than one hidden in the constant.
#[repr(u8)]
pub(crate) enum Term {
    Node(Box<dyn Node>),
    Slot(SlotId),
    Constant(OwnedValue),
}

/// An expression that is no work to read, so any number of others may hold a copy.
#[derive(Clone)]
pub(crate) enum Operand {
    Slot(SlotId),
    Constant(OwnedValue),
}

impl From<Operand> for Term {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Slot(slot) => Self::Slot(slot),
            Operand::Constant(constant) => Self::Constant(constant),
        }
    }
}

/// A `Result<bool>` that is returned in registers.
pub(crate) enum Truth {
    False,
    True,
    Failed(Error),
}

impl From<Result<bool>> for Truth {
    #[inline(always)]
    fn from(result: Result<bool>) -> Self {
        match result {
            Ok(false) => Self::False,
            Ok(true) => Self::True,
            Err(error) => Self::Failed(error),
        }
    }
}

impl Truth {
    #[inline(always)]
    pub fn result(self) -> Result<bool> {
        match self {
            Self::False => Ok(false),
            Self::True => Ok(true),
            Self::Failed(error) => rarely_failing(Err(error)),
        }
    }
}

/// Keeps the handling of a failure out of the way of the usual code.
#[inline(always)]
fn rarely_failing<T>(result: Result<T>) -> Result<T> {
    result.inspect_err(|_| cold_path())
}

/// An operation in a compiled expression. The provided methods are compiled anew for each, with
/// its own `eval` inside.
pub(crate) trait Node: Send + Sync {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>>;

    /// The truth of the result.
    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        self.eval(frame).map(Value::is_true).into()
    }

    /// Puts the result into a slot, building it where it stays.
    fn assign<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        self.eval(frame).map(|value| frame.set(slot, value))
    }

    /// What the rule index may assume.
    fn shape(&self) -> Shape {
        Shape::Unknown
    }
}

impl Term {
    pub fn node(node: impl Node + 'static) -> Self {
        Self::Node(Box::new(node))
    }

    pub fn constant<'v>(value: impl Into<Value<'v>>) -> Self {
        Self::Constant(OwnedValue::new(value.into()))
    }

    pub fn null() -> Self {
        Self::constant(Value::Null)
    }

    pub fn as_constant(&self) -> Option<Value<'_>> {
        match self {
            Self::Constant(constant) => Some(constant.get()),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        match self {
            Self::Slot(slot) => frame.read(*slot),
            Self::Constant(constant) => Ok(constant.get()),
            Self::Node(node) => rarely_failing(node.eval(frame)),
        }
    }

    #[inline(always)]
    pub fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        self.truth(frame).result()
    }

    #[inline(always)]
    pub fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        match self {
            Self::Node(node) => node.truth(frame),
            _ => self.truth_of_operand(frame),
        }
    }

    /// Most operands that are tested are flags which `enrich` has set. Gain: 1.3%.
    #[inline(never)]
    fn truth_of_operand<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        match self {
            Self::Slot(slot) if let Some(Value::Bool(flag)) = frame.assigned(*slot) => {
                Ok(flag).into()
            }
            _ => self.truth_of_value(frame),
        }
    }

    #[inline(never)]
    fn truth_of_value<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        self.eval(frame).map(Value::is_true).into()
    }

    #[inline(always)]
    pub fn assign<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        rarely_failing(match self {
            Self::Node(node) => node.assign(slot, frame),
            _ => self.assign_operand(slot, frame),
        })
    }

    #[inline(never)]
    fn assign_operand<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        // Text that is built in place spares a stall, in which the processor waits for its own stores.
        self.eval(frame).map(|value| match value {
            Value::Text(text) => frame.set(slot, Value::Text(text)),
            Value::Bool(flag) => frame.set(slot, Value::Bool(flag)),
            _ => frame.set(slot, value),
        })
    }
}
