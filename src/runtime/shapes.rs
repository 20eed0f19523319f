//! Reading an event's fields from wherever its shape keeps them.
//!
//! Rules are compiled once, against plain names. An event that has a shape empties the slots of the
//! fields that it keeps elsewhere, and each of those is looked up when a rule first reads it.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::report::{PartId, Report};
use crate::eval::{FieldSource, Frame, Layout, Node, Term};
use crate::event::FieldId;
use crate::value::{Result, Value};

pub(crate) struct CompiledShape {
    when: Term,
    part: PartId,
    /// That of its assignments. They run in a frame of their own, since a rule may first read one
    /// inside a lambda, whose parameters they must leave alone.
    layout: Layout,
    /// For each field that the rules read, by its index.
    sources: Vec<Option<Source>>,
    /// For each place in an event, by its index: the fields that it may hold.
    held_at: Vec<SmallVec<[FieldId; 2]>>,
    computed: Vec<FieldId>,
    all: Vec<FieldId>,
}

/// Where a shape gets one field.
pub(crate) enum Source {
    Placed(Places),
    Computed(Term),
}

/// The paths at which a field may lie. The first that has a value counts.
pub(crate) struct Places(pub Vec<FieldId>);

impl Node for Places {
    #[inline]
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        for place in &self.0 {
            match frame.event.get_loosely(*place, frame.arena)? {
                Value::Null => {}
                value => return Ok(value),
            }
        }
        Ok(Value::Null)
    }
}

impl CompiledShape {
    pub fn new(when: Term, part: PartId, layout: Layout, fields: Vec<(FieldId, Source)>) -> Self {
        let mut sources = Vec::new();
        let mut held_at = Vec::<SmallVec<_>>::new();
        let mut computed = Vec::new();
        let all = fields.iter().map(|(field, _)| *field).collect();
        for (field, source) in fields {
            match &source {
                Source::Computed(_) => computed.push(field),
                Source::Placed(Places(places)) => {
                    let elsewhere = places.iter().filter(|place| **place != field);
                    elsewhere.for_each(|place| entry(&mut held_at, *place).push(field));
                }
            }
            *entry(&mut sources, field) = Some(source);
        }
        Self { when, part, layout, sources, held_at, computed, all }
    }

    /// Makes a new frame read its event in the first of `shapes` whose condition holds.
    #[inline]
    pub fn apply_first<'a>(shapes: &'a [Self], frame: &'a Frame<'a>, report: &mut Report) {
        let mut holds = |shape: &'a Self| report.check(shape.part, shape.when.test(frame));
        if let Some(shape) = shapes.iter().find(|shape| holds(shape) == Some(true))
            && (frame.event.has_loose_names() || shape.moves_any())
        {
            shape.apply(frame);
        }
    }

    #[inline]
    fn moves_any(&self) -> bool {
        !self.held_at.is_empty() || !self.computed.is_empty()
    }

    fn apply<'a>(&'a self, frame: &'a Frame<'a>) {
        let forget = |fields: &[FieldId]| fields.iter().for_each(|field| frame.forget(*field));
        if frame.event.has_loose_names() {
            forget(&self.all);
        } else {
            forget(&self.computed);
            let held = frame.event.fields().filter_map(|place| self.held_at.get(place.index()));
            held.for_each(|fields| forget(fields));
        }
        let event = ShapedEvent { shape: self, own_frame: OnceCell::new() };
        frame.read_fields_from(frame.arena.bump().alloc(event));
    }
}

fn entry<T: Default>(by_field: &mut Vec<T>, field: FieldId) -> &mut T {
    by_field.resize_with(by_field.len().max(field.index() + 1), T::default);
    &mut by_field[field.index()]
}

struct ShapedEvent<'a> {
    shape: &'a CompiledShape,
    own_frame: OnceCell<Frame<'a>>,
}

impl<'a> FieldSource<'a> for ShapedEvent<'a> {
    fn get(&'a self, field: FieldId, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        match self.shape.sources.get(field.index()) {
            Some(Some(Source::Placed(places))) => places.eval(frame),
            Some(Some(Source::Computed(value))) => value.eval(self.own_frame.get_or_init(|| {
                Frame::new(&self.shape.layout, frame.event, frame.resources, frame.arena)
            })),
            _ => frame.event.get(field, frame.arena),
        }
    }
}
