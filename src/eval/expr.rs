//! A compiled expression.

use std::sync::Arc;

use super::{Frame, Shape, SlotId};
use crate::value::{OwnedValue, Result, Value};

/// A compiled expression. Constants and slots, the commonest operands, cost no call.
#[derive(Clone)]
// A tag of its own is quicker to test than one hidden in the constant.
#[repr(u8)]
pub(crate) enum Expr {
    Slot(SlotId),
    Constant(OwnedValue),
    Node(Arc<dyn Node>),
}

/// An operation in a compiled expression.
pub(crate) trait Node: Send + Sync {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>>;

    /// The truth of the result.
    fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        self.eval(frame).map(Value::is_true)
    }

    /// Puts the result into a slot. This is compiled anew for each node, so that the value is built
    /// where it stays.
    fn assign<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        self.eval(frame).map(|value| frame.set(slot, value))
    }

    /// What the rule index may assume.
    fn shape(&self) -> Shape {
        Shape::Unknown
    }
}

impl Expr {
    pub fn node(node: impl Node + 'static) -> Self {
        Self::Node(Arc::new(node))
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
            Self::Node(node) => node.eval(frame),
        }
    }

    #[inline(always)]
    pub fn test<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        match self {
            Self::Node(node) => node.test(frame),
            Self::Slot(slot) if let Some(Value::Bool(flag)) = frame.assigned(*slot) => Ok(flag),
            _ => self.test_value(frame),
        }
    }

    #[inline(never)]
    fn test_value<'a>(&'a self, frame: &'a Frame<'a>) -> Result<bool> {
        self.eval(frame).map(Value::is_true)
    }

    #[inline(always)]
    pub fn assign<'a>(&'a self, slot: SlotId, frame: &'a Frame<'a>) -> Result<()> {
        match self {
            Self::Node(node) => node.assign(slot, frame),
            _ => self.eval(frame).map(|value| frame.set(slot, value)),
        }
    }
}
