//! Putting the results of statements into the event.

use super::report::PartId;
use crate::eval::{Frame, SlotId};
use crate::event::{Rewriter, Target};
use crate::value::{Result, Value};

/// One field that a group of statements writes.
#[derive(Clone)]
pub(super) struct Write {
    pub target: Target,
    /// The statements that assign it, in order. The last one that did not fail counts.
    pub slots: Vec<SlotId>,
    /// One of them is the literal `null`, which removes the event's own field.
    pub removes_input: bool,
    pub part: PartId,
}

impl Write {
    pub fn last_slot(&self) -> SlotId {
        *self.slots.last().expect("a write has a statement")
    }

    #[inline(always)]
    pub fn value<'a>(&self, frame: &Frame<'a>) -> Value<'a> {
        self.slots.iter().rev().find_map(|slot| frame.assigned(*slot)).into()
    }

    #[inline(always)]
    pub fn apply<'a>(&'a self, value: Value<'a>, out: &mut Rewriter<'a, '_>) -> Result<()> {
        if is_plain(value) { out.set(&self.target, value) } else { self.apply_other(value, out) }
    }

    fn apply_other<'a>(&'a self, value: Value<'a>, out: &mut Rewriter<'a, '_>) -> Result<()> {
        match value {
            Value::Text("") => out.remove(&self.target),
            Value::Map(map) => {
                self.remove_input(out)?;
                // One entry that cannot be written does not take the others with it.
                map.iter()
                    .map(|(key, value)| self.unfold(key, *value, out))
                    .fold(Ok(()), Result::and)
            }
            _ if is_nothing(value) => self.remove_input(out),
            _ => out.set(&self.target, value),
        }
    }

    #[inline]
    fn unfold<'a>(&self, key: &'a str, value: Value<'a>, out: &mut Rewriter<'a, '_>) -> Result<()> {
        match value {
            Value::Text("") => out.remove_under(&self.target, key),
            _ if is_nothing(value) => Ok(()),
            _ => out.set_under(&self.target, key, value),
        }
    }

    #[inline]
    fn remove_input<'a>(&'a self, out: &mut Rewriter<'a, '_>) -> Result<()> {
        if self.removes_input { out.remove(&self.target) } else { Ok(()) }
    }
}

/// Whether the value becomes the field just as it is.
#[inline(always)]
pub(super) fn is_plain(value: Value<'_>) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_))
        || matches!(value, Value::Text(text) if !text.is_empty())
}

#[inline]
fn is_nothing(value: Value<'_>) -> bool {
    match value {
        Value::Float(number) => !number.is_finite(),
        _ => value.is_null(),
    }
}
