//! The slots of a program, and where each gets its value.

use std::collections::HashMap;

use super::{Operand, Term};
use crate::event::FieldId;
use crate::value::Value;

/// A place in a [`Frame`](super::Frame).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SlotId(u32);

impl SlotId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) enum Origin {
    /// Set by a statement before anything reads it. The name is for messages.
    Assigned(String),
    /// A parameter of a lambda or a `def`, set anew for each call.
    Local,
    /// Decoded from the event: at once if that is cheap, or else when first read.
    Field(FieldId),
    /// Computed when first read.
    Derived(Term),
}

/// What identifies a slot that is filled on demand, so that all of its readers share it.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Field(FieldId),
    Path(SlotId, String),
    Call(&'static str, SlotId),
    Local(usize),
}

/// The slots that a program's expressions refer to.
#[derive(Default)]
pub(crate) struct Layout {
    origins: Vec<Origin>,
    shared: HashMap<Identity, SlotId>,
    by_field: Vec<Option<SlotId>>,
    /// The slots for an event that has no fields.
    blank: Vec<Option<Value<'static>>>,
}

impl Layout {
    /// A slot that the program sets itself.
    pub fn assigned(&mut self, name: &str) -> SlotId {
        self.push(Origin::Assigned(name.to_owned()))
    }

    /// An operand that computes `value` at most once for each event. Whatever `value` reads
    /// must not change after that.
    pub fn once(&mut self, value: Term) -> Operand {
        match value {
            Term::Node(_) => Operand::Slot(self.push(Origin::Derived(value))),
            Term::Slot(slot) => Operand::Slot(slot),
            Term::Constant(constant) => Operand::Constant(constant),
        }
    }

    pub(super) fn share(&mut self, identity: Identity, origin: Origin) -> SlotId {
        if let Some(slot) = self.shared.get(&identity) {
            return *slot;
        }
        let slot = self.push(origin);
        if let Identity::Field(field) = identity {
            self.by_field.resize(self.by_field.len().max(field.index() + 1), None);
            self.by_field[field.index()] = Some(slot);
        }
        self.shared.insert(identity, slot);
        slot
    }

    /// The slot behind `value`, if it holds one value for the whole event.
    pub(super) fn stable(&self, value: &Term) -> Option<SlotId> {
        match value {
            Term::Slot(slot) if !matches!(self.origin(*slot), Origin::Local) => Some(*slot),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn slot_of(&self, field: FieldId) -> Option<SlotId> {
        *self.by_field.get(field.index())?
    }

    #[inline]
    pub(super) fn origin(&self, slot: SlotId) -> &Origin {
        &self.origins[slot.index()]
    }

    #[inline]
    pub(super) fn blank(&self) -> &[Option<Value<'static>>] {
        &self.blank
    }

    fn push(&mut self, origin: Origin) -> SlotId {
        self.blank.push(matches!(origin, Origin::Field(_)).then_some(Value::Null));
        self.origins.push(origin);
        SlotId(self.origins.len() as u32 - 1)
    }
}
