//! Choosing the sensor for an event.

use foldhash::HashMap;

use super::index::RuleIndex;
use super::report::{PartId, Report};
use crate::eval::{Build, Frame, Layout, Term};
use crate::event::{FieldId, View};
use crate::value::{Arena, Value};

/// How an event finds its sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// By its `source.type`, else by the sensors' conditions.
    Choose,
    /// To the sensor at this position.
    To(usize),
}

/// A sensor's `when`.
pub(crate) struct SensorCondition {
    pub when: Term,
    pub sensor: usize,
    pub part: PartId,
}

/// Knows the sensors by their position in file name order.
pub(crate) struct Router {
    by_name: HashMap<String, usize>,
    source_type: FieldId,
    /// An event that no sensor takes may still have come as an alert.
    pub is_alert: FieldId,
    pub layout: Layout,
    conditions: Vec<SensorCondition>,
    index: RuleIndex,
}

impl Router {
    /// `layout` is that of the conditions.
    pub fn new(
        names: impl Iterator<Item = String>,
        conditions: Vec<SensorCondition>,
        layout: Layout,
        build: &mut Build,
    ) -> Self {
        Self {
            by_name: names.zip(0..).collect(),
            source_type: build.schema.field("source.type"),
            is_alert: build.schema.field("is_alert"),
            index: RuleIndex::new(
                conditions.iter().map(|condition| &condition.when),
                build.options,
            ),
            layout,
            conditions,
        }
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The sensor that the event's `source.type` names.
    #[inline]
    pub fn by_source_type<'a>(&self, event: &View<'a>, arena: &'a Arena) -> Option<usize> {
        match event.get(self.source_type, arena) {
            Ok(Value::Text(name)) => self.named(name),
            _ => None,
        }
    }

    /// The first sensor whose `when` holds.
    #[inline]
    pub fn by_condition<'a>(&'a self, frame: &'a Frame<'a>, report: &mut Report) -> Option<usize> {
        let mut conditions =
            self.index.candidates(frame).map(|position| &self.conditions[position]);
        let chosen = conditions.find(|condition| {
            report.check(condition.part, condition.when.test(frame)) == Some(true)
        });
        chosen.map(|condition| condition.sensor)
    }
}
