//! The slots of a program, and where each gets its value.

use std::collections::HashMap;

use super::{Operand, Term};
use crate::event::FieldId;
use crate::value::Value;

/// A place in a [`Frame`](super::Frame).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SlotId(u32);

impl SlotId {
    /// Marks a slot that gets its place in a frame only when it is used.
    const SPARSE: u32 = 1 << 31;

    /// For a sparse slot, it lies beyond all others.
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(super) fn sparse_index(self) -> usize {
        (self.0 & !Self::SPARSE) as usize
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
    /// Something that is made from the whole event.
    OfEvent(&'static str),
}

/// The slots that a program's expressions refer to.
#[derive(Default)]
pub(crate) struct Layout {
    origins: Vec<Origin>,
    sparse: Vec<Origin>,
    /// How many more slots may be dense, if there is a limit.
    dense_left: Option<usize>,
    shared: HashMap<Identity, SlotId>,
    by_field: Vec<Option<SlotId>>,
    /// The slots of statements that only give a field another name.
    renamed: HashMap<SlotId, FieldId>,
    /// The slots for an event that has no fields.
    blank: Vec<Option<Value<'static>>>,
}

impl Layout {
    /// Each event fills every dense slot, which is a waste where it uses few of many. Those that
    /// come after the next `count` are sparse, until `None` lifts the limit.
    pub fn limit_dense(&mut self, count: Option<usize>) {
        self.dense_left = count;
    }

    /// A slot that a statement sets to `value`.
    pub fn assigned_from(&mut self, name: &str, value: &Term) -> SlotId {
        let slot = self.assigned(name);
        if let Term::Slot(source) = value {
            self.renamed.extend(self.field_in(*source).map(|field| (slot, field)));
        }
        slot
    }

    /// The field of the event that a slot holds.
    pub(super) fn field_in(&self, slot: SlotId) -> Option<FieldId> {
        match self.origin(slot) {
            Origin::Field(field) => Some(*field),
            _ => self.renamed.get(&slot).copied(),
        }
    }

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

    /// The fields of the event that have slots.
    pub fn fields(&self) -> impl Iterator<Item = FieldId> {
        self.shared.keys().filter_map(|identity| match identity {
            Identity::Field(field) => Some(*field),
            _ => None,
        })
    }

    /// Gives later lambdas and `def`s parameters of their own, so that what has been compiled can
    /// be computed in the middle of those.
    pub fn retire_locals(&mut self) {
        self.shared.retain(|identity, _| !matches!(identity, Identity::Local(_)));
    }

    pub(super) fn share(&mut self, identity: Identity, origin: Origin) -> SlotId {
        if let Some(slot) = self.shared.get(&identity) {
            return *slot;
        }
        let slot = self.push(origin);
        if let Identity::Field(field) = identity
            && slot.index() < self.origins.len()
        {
            self.by_field.resize(self.by_field.len().max(field.index() + 1), None);
            self.by_field[field.index()] = Some(slot);
        }
        self.shared.insert(identity, slot);
        slot
    }

    /// Whether the slot is computed when it is first read.
    pub fn is_derived(&self, slot: SlotId) -> bool {
        matches!(self.origin(slot), Origin::Derived(_))
    }

    /// The slot behind `value`, if it holds one value for the whole event.
    pub(super) fn stable(&self, value: &Term) -> Option<SlotId> {
        match value {
            Term::Slot(slot) if !matches!(self.origin(*slot), Origin::Local) => Some(*slot),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn has_dense_fields(&self) -> bool {
        !self.by_field.is_empty()
    }

    #[inline(always)]
    pub(super) fn slot_of(&self, field: FieldId) -> Option<SlotId> {
        *self.by_field.get(field.index())?
    }

    #[inline]
    pub(super) fn origin(&self, slot: SlotId) -> &Origin {
        self.origins.get(slot.index()).unwrap_or_else(|| &self.sparse[slot.sparse_index()])
    }

    pub(super) fn sparse_count(&self) -> usize {
        self.sparse.len()
    }

    #[inline]
    pub(super) fn blank(&self) -> &[Option<Value<'static>>] {
        &self.blank
    }

    fn push(&mut self, origin: Origin) -> SlotId {
        if self.dense_left == Some(0) {
            self.sparse.push(origin);
            return SlotId((self.sparse.len() as u32 - 1) | SlotId::SPARSE);
        }
        self.dense_left = self.dense_left.map(|left| left - 1);
        self.blank.push(matches!(origin, Origin::Field(_)).then_some(Value::Null));
        self.origins.push(origin);
        SlotId(self.origins.len() as u32 - 1)
    }
}
