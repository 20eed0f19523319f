//! Choosing the sensor for an event.

use foldhash::HashMap;

use super::index::RuleIndex;
use super::model::{Format, SensorModel};
use super::report::{PartId, PartKind, Parts, Report};
use super::scope::Scope;
use crate::eval::{Build, Compiler, Frame, Layout, Term};
use crate::event::{FieldId, View};
use crate::value::{Arena, Value};

struct Choice {
    when: Term,
    sensor: usize,
    part: PartId,
}

/// Knows the sensors by their position in file name order.
pub(super) struct Router {
    by_name: HashMap<String, usize>,
    source_type: FieldId,
    /// An event that no sensor takes may still have come as an alert.
    pub is_alert: FieldId,
    pub layout: Layout,
    choices: Vec<Choice>,
    index: RuleIndex,
}

impl Router {
    pub fn new(models: &[SensorModel], build: &mut Build, parts: &mut Parts) -> Self {
        let mut layout = Layout::default();
        let mut choices = Vec::new();
        for (sensor, model) in models.iter().enumerate() {
            let Some(condition) = &model.when else { continue };
            let tables = model.table_declarations();
            let mut compiler = Compiler::new(build, &mut layout, &model.definitions, &tables);
            let when = compiler.compile(condition, &mut Scope::new(Format::Stellar));
            let name = &model.name.text;
            let part =
                parts.add(name, &format!("sensor {name}"), PartKind::Choice, &condition.span);
            choices.push(Choice { when, sensor, part });
        }
        Self {
            by_name: models.iter().map(|model| model.name.text.clone()).zip(0..).collect(),
            source_type: build.schema.field("source.type"),
            is_alert: build.schema.field("is_alert"),
            index: RuleIndex::new(choices.iter().map(|choice| &choice.when), build.options),
            layout,
            choices,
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
        let mut choices = self.index.candidates(frame).map(|position| &self.choices[position]);
        let chosen =
            choices.find(|choice| report.check(choice.part, choice.when.test(frame)) == Some(true));
        chosen.map(|choice| choice.sensor)
    }
}
