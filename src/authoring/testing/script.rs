//! A test with its events and rows worked out, so that a mistake in them is found before it runs.

use super::{EMPTY_EVENT, Harness};
use crate::authoring::runner::Runner;
use crate::model::Resolver;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::resources::Snapshot;

use crate::syntax::ast::Expr;
use crate::syntax::items::TestStep;
use crate::value::{Error, OwnedValue, Result, Value, fail};

pub(super) struct Script {
    pub sensor: usize,
    pub test: usize,
    pub actions: Vec<Action>,
}

pub(super) enum Action {
    /// From here on, look-ups go to this.
    Supply(Box<Snapshot>),
    /// One event, as JSON.
    Give(Vec<u8>),
    /// A condition, after its position among the steps of the sensor's tests.
    Expect(usize, Expr),
}

impl Script {
    pub fn reads_errors<'s>(&'s self, resolver: &Resolver<'s>) -> bool {
        let conditions = self.actions.iter().filter_map(|action| match action {
            Action::Expect(_, condition) => Some(condition),
            _ => None,
        });
        resolver.reads(conditions).names.iter().any(|(name, _)| name.starts_with("sidereal."))
    }
}

pub(super) fn prepare(harness: &Harness) -> Result<Vec<Script>, Diagnostics> {
    let mut writer =
        Writer { harness, runner: Runner::new(harness.engine(&harness.empty)), sensor: 0 };
    let mut scripts = Vec::new();
    let mut problems = Diagnostics::default();
    for (sensor, model) in harness.loaded.sensors.iter().enumerate() {
        writer.sensor = sensor;
        let mut positions = 0..;
        for (test, block) in model.tests.iter().enumerate() {
            let (mut actions, mut supplied) = (Vec::new(), Vec::new());
            for (step, position) in block.steps.iter().zip(&mut positions) {
                match writer.actions(step, position, &mut supplied) {
                    Ok(more) => actions.extend(more),
                    Err(problem) => problems.0.push(problem),
                }
            }
            scripts.push(Script { sensor, test, actions });
        }
    }
    problems.or_else(scripts)
}

struct Writer<'b> {
    harness: &'b Harness,
    runner: Runner,
    sensor: usize,
}

impl Writer<'_> {
    fn actions(
        &mut self,
        step: &TestStep,
        position: usize,
        supplied: &mut Vec<(String, OwnedValue)>,
    ) -> Result<Vec<Action>, Diagnostic> {
        match step {
            TestStep::Expect(condition) => Ok(vec![Action::Expect(position, condition.clone())]),
            TestStep::Given(events) => self
                .events(position)
                .map_err(|error| Code::InvalidTest.error(error).at(&events.span)),
            TestStep::With { table, rows } => {
                let value = self.value(position);
                let value = value.map_err(|error| Code::InvalidTest.error(error).at(&rows.span))?;
                supplied.retain(|(name, _)| *name != table.text);
                supplied.push((table.text.clone(), value));
                let snapshot =
                    self.harness.empty.with_test_rows(&self.harness.compiled.needs, supplied);
                snapshot.map(|snapshot| vec![Action::Supply(Box::new(snapshot))]).map_err(|error| {
                    supplied.pop();
                    Code::InvalidTest.error(error).at(&table.span)
                })
            }
        }
    }

    fn value(&mut self, position: usize) -> Result<OwnedValue> {
        self.runner.through(self.sensor).probe(position, EMPTY_EVENT)
    }

    fn events(&mut self, position: usize) -> Result<Vec<Action>> {
        let given = self.value(position)?;
        match given.get().items() {
            Some([]) => fail!("`given` has no events"),
            Some(events) => events.iter().map(|event| self.event(*event)).collect(),
            None => Ok(vec![self.event(given.get())?]),
        }
    }

    fn event(&mut self, event: Value<'_>) -> Result<Action> {
        let mut json = Vec::new();
        match event {
            Value::Map(_) => event.write_json(&mut json)?,
            Value::Text(line) => json.extend_from_slice(line.as_bytes()),
            _ => return Err(Error::expected("an event, as a map or as JSON text", event)),
        }
        self.runner.through(self.sensor).evaluate(&json)?;
        Ok(Action::Give(json))
    }
}
