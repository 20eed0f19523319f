//! Putting the results of statements into the event.

use super::report::PartId;
use crate::eval::{Frame, SlotId};
use crate::event::{Rewriter, Target};
use crate::value::{Result, Value};

/// One field that a group of statements writes.
#[derive(Clone)]
pub(crate) struct Write {
    pub target: Target,
    /// The last statement that assigns it.
    pub slot: SlotId,
    /// Those before, in order. The last one that did not fail counts.
    pub earlier: Vec<SlotId>,
    /// One of them is the literal `null`, which removes the event's own field.
    pub removes_input: bool,
    pub part: PartId,
}

impl Write {
    #[inline(always)]
    pub fn value<'a>(&self, frame: &Frame<'a>) -> Value<'a> {
        let earlier = || self.earlier.iter().rev().find_map(|slot| frame.assigned(*slot));
        frame.assigned(self.slot).or_else(earlier).into()
    }

    /// Writes what the statements assigned.
    #[inline(always)]
    pub fn run<'a>(&'a self, frame: &Frame<'a>, out: &mut Rewriter<'a, '_>) -> Result<()> {
        match frame.assigned(self.slot) {
            // Each arm gets code for its own kind of value. Gain: 2%.
            Some(Value::Text(text)) if !text.is_empty() => out.set(&self.target, text.into()),
            Some(Value::Bool(flag)) => out.set(&self.target, flag.into()),
            Some(Value::Int(number)) => out.set(&self.target, number.into()),
            Some(Value::Null) if !self.removes_input => Ok(()),
            _ => self.apply(self.value(frame), out),
        }
    }

    #[inline(never)]
    pub fn apply<'a>(&'a self, value: Value<'a>, out: &mut Rewriter<'a, '_>) -> Result<()> {
        match value {
            Value::Text("") => out.remove(&self.target),
            Value::Map(map) => {
                self.remove_input(out)?;
                // One entry that cannot be written does not take the others with it.
                let mut outcome = Ok(());
                for (key, value) in map.iter() {
                    if let Err(error) = self.unfold(key, *value, out) {
                        outcome = outcome.and(Err(error));
                    }
                }
                outcome
            }
            _ if is_nothing(value) => self.remove_input(out),
            _ => out.set(&self.target, value),
        }
    }

    #[inline(always)]
    fn unfold<'a>(
        &'a self,
        key: &'a str,
        value: Value<'a>,
        out: &mut Rewriter<'a, '_>,
    ) -> Result<()> {
        match value {
            Value::Text("") => out.remove_under(&self.target, key),
            Value::Text(text) => out.set_under(&self.target, key, text.into()),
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
pub(crate) fn is_plain(value: Value<'_>) -> bool {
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
