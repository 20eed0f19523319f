//! Choosing the sensor for an event.
//!
//! Most conditions start by asking for a field, so an event's own fields tell which few are worth trying.

use foldhash::HashMap;

use super::index::RuleIndex;
use super::report::{PartId, Report};
use crate::eval::{Build, Frame, Layout, Term, Trace};
use crate::event::{FieldId, View};
use crate::resources::Reader;
use crate::value::{Arena, Value};

/// How an event finds its sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// By its `source.type` and the sensors' conditions.
    Choose,
    /// To the sensor at this position.
    To(usize),
}

/// A sensor's `when`.
pub(crate) struct SensorCondition {
    pub when: Term,
    pub sensor: usize,
    pub part: PartId,
    /// If there are such: fields of which an event must have one for it to hold or fail.
    pub necessary: Option<Vec<FieldId>>,
    /// Fields of which any that is not null makes it hold.
    pub sufficient: Vec<FieldId>,
}

/// A bit for each of the first conditions. The last bit stands for all the rest, and is always set.
type Candidates = u64;

const LAST_CANDIDATE: usize = Candidates::BITS as usize - 1;

/// Knows the sensors by their position in file name order.
pub(crate) struct Router {
    by_name: HashMap<String, usize>,
    source_type: FieldId,
    /// An event that no sensor takes may still have come as an alert.
    pub is_alert: FieldId,
    pub layout: Layout,
    /// In the order of their sensors.
    conditions: Vec<SensorCondition>,
    index: RuleIndex,
    /// For each field by its index, the conditions that need it.
    candidates_by_field: Vec<Candidates>,
    /// Those that need no field.
    always: Candidates,
}

impl Router {
    /// `layout` is that of the conditions.
    pub fn new(
        names: impl Iterator<Item = (String, usize)>,
        conditions: Vec<SensorCondition>,
        layout: Layout,
        build: &mut Build,
    ) -> Self {
        let mut candidates_by_field = Vec::new();
        let mut always = 1 << LAST_CANDIDATE;
        for (position, condition) in conditions.iter().enumerate().take(LAST_CANDIDATE) {
            always |= Candidates::from(condition.necessary.is_none()) << position;
            for field in condition.necessary.iter().flatten() {
                candidates_by_field.resize(candidates_by_field.len().max(field.index() + 1), 0);
                candidates_by_field[field.index()] |= 1 << position;
            }
        }
        Self {
            candidates_by_field,
            always,
            by_name: names.collect(),
            source_type: build.schema.field("source.type"),
            is_alert: build.schema.field("is_alert"),
            index: RuleIndex::new(
                conditions.iter().map(|condition| &condition.when),
                &layout,
                build.options,
            ),
            layout,
            conditions,
        }
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The sensor for an event. Its `source.type` is believed unless the `when` of the sensor that
    /// it names does not hold and another's does, since whoever writes an event can set that field.
    #[inline]
    pub fn choose<'a>(
        &'a self,
        event: &'a View<'a>,
        resources: &'a Reader,
        arena: &'a Arena,
        trace: Option<&'a Trace>,
        report: &mut Report,
    ) -> Option<usize> {
        let named = match event.get(self.source_type, arena) {
            Ok(Value::Text(name)) => self.named(name),
            _ => None,
        };
        let when = named.and_then(|sensor| self.condition_of(sensor));
        if named.is_some() && when.is_none() {
            return named;
        }
        let candidates = self.candidates(event);
        if when.is_none() {
            let first = self.conditions.get(candidates.trailing_zeros() as usize)?;
            let has = |field: &FieldId| event.get(*field, arena).is_ok_and(|it| !it.is_null());
            if first.sufficient.iter().any(has) {
                return Some(first.sensor);
            }
        }
        let frame = arena.bump().alloc(Frame::new(&self.layout, event, resources, arena));
        frame.trace = trace;
        let frame = &*frame;
        if when.is_some_and(|when| when.test(frame) == Ok(true)) {
            return named;
        }
        self.by_condition(candidates, frame, report).or(named)
    }

    /// The conditions that may hold for an event. A single one is quicker to try than to rule out.
    #[inline]
    fn candidates(&self, event: &View<'_>) -> Candidates {
        if self.conditions.len() == 1 {
            return Candidates::MAX;
        }
        let needing = event.fields().filter_map(|it| self.candidates_by_field.get(it.index()));
        needing.fold(self.always, |all, these| all | these)
    }

    /// The `when` of the sensor at this position.
    #[inline]
    pub fn condition_of(&self, sensor: usize) -> Option<&Term> {
        let position = self.conditions.binary_search_by_key(&sensor, |it| it.sensor).ok()?;
        Some(&self.conditions[position].when)
    }

    /// The first sensor whose `when` holds.
    #[inline]
    fn by_condition<'a>(
        &'a self,
        candidates: Candidates,
        frame: &'a Frame<'a>,
        report: &mut Report,
    ) -> Option<usize> {
        let is_candidate = |position: &usize| candidates >> LAST_CANDIDATE.min(*position) & 1 != 0;
        let positions = self.index.candidates(frame).filter(is_candidate);
        let mut conditions = positions.map(|position| &self.conditions[position]);
        let chosen = conditions.find(|condition| {
            report.check(condition.part, condition.when.test(frame)) == Some(true)
        });
        chosen.map(|condition| condition.sensor)
    }
}
