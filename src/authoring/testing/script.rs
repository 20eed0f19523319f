//! A test with its events and rows worked out, so that a mistake in them is found before it runs.

use super::{EMPTY_EVENT, Harness};
use crate::authoring::runner::Runner;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::model::{Resolver, SensorModel};
use crate::resources::Snapshot;

use crate::syntax::ast::{Expr, Name};
use crate::syntax::items::{Test, TestStep};
use crate::value::{Error, OwnedValue, Result, Value, fail};

pub(super) struct Script {
    pub sensor: usize,
    pub test: usize,
    pub actions: Vec<Action>,
}

pub(super) enum Action {
    /// From here on, look-ups go to this.
    Supply(Box<Snapshot>),
    /// One event as JSON, after the position of its sensor.
    Give(usize, Vec<u8>),
    /// A condition, after its position among the probes of the last event's sensor.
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

/// Each step of a test of the sensor `own`, after the sensor that evaluates it. For an `expect`, that
/// is the one which took the last event.
fn steps<'t>(
    test: &'t Test,
    own: usize,
    sensors: &'t [SensorModel],
) -> impl Iterator<Item = (usize, &'t TestStep)> {
    test.steps.iter().scan(own, move |last, step| {
        if let TestStep::Given { sensor, .. } = step {
            *last = sensor.as_ref().and_then(|name| find_sensor(name, sensors).ok()).unwrap_or(own);
        }
        Some((if matches!(step, TestStep::Expect(_)) { *last } else { own }, step))
    })
}

fn find_sensor(name: &Name, sensors: &[SensorModel]) -> Result<usize, Diagnostic> {
    let names = || sensors.iter().map(|sensor| &*sensor.name.text);
    SensorModel::find(sensors, &name.text).ok_or_else(|| {
        let problem = Code::UnknownName.error(format_args!("there is no sensor `{}`", name.text));
        problem.at(&name.span).did_you_mean(&name.text, names())
    })
}

/// Gives each sensor the steps that it evaluates, in the order in which [`prepare`] meets them.
pub(super) fn add_probes(sensors: &mut [SensorModel], problems: &mut Diagnostics) {
    let mut probes = vec![Vec::new(); sensors.len()];
    for (own, model) in sensors.iter().enumerate() {
        for (sensor, step) in model.tests.iter().flat_map(|test| steps(test, own, sensors)) {
            probes[sensor].push(step.value().clone());
            if let TestStep::Given { sensor: Some(name), .. } = step {
                problems.0.extend(find_sensor(name, sensors).err());
            }
        }
    }
    sensors.iter_mut().zip(probes).for_each(|(model, probes)| model.probes = probes);
}

pub(super) fn prepare(harness: &Harness) -> Result<Vec<Script>, Diagnostics> {
    let mut writer =
        Writer { harness, runner: Runner::new(harness.engine(&harness.empty)), sensor: 0 };
    let mut scripts = Vec::new();
    let mut problems = Diagnostics::default();
    let sensors = &harness.loaded.sensors;
    let mut probes = vec![0; sensors.len()];
    for (sensor, model) in sensors.iter().enumerate() {
        writer.sensor = sensor;
        for (test, block) in model.tests.iter().enumerate() {
            let (mut actions, mut supplied) = (Vec::new(), Vec::new());
            for (evaluator, step) in steps(block, sensor, sensors) {
                match writer.actions(step, probes[evaluator], &mut supplied) {
                    Ok(more) => actions.extend(more),
                    Err(problem) => problems.0.push(problem),
                }
                probes[evaluator] += 1;
            }
            scripts.push(Script { sensor, test, actions });
        }
    }
    problems.into_result().map(|()| scripts)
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
            TestStep::Given { events, sensor } => {
                let sensor = sensor.as_ref().map_or(Ok(self.sensor), |name| {
                    find_sensor(name, &self.harness.loaded.sensors)
                })?;
                self.events(position, sensor)
                    .map_err(|error| Code::InvalidTest.error(error).at(&events.span))
            }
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

    fn events(&mut self, position: usize, sensor: usize) -> Result<Vec<Action>> {
        let given = self.value(position)?;
        match given.get().items() {
            Some([]) => fail!("`given` has no events"),
            Some(events) => events.iter().map(|event| self.event(*event, sensor)).collect(),
            None => Ok(vec![self.event(given.get(), sensor)?]),
        }
    }

    fn event(&mut self, event: Value<'_>, sensor: usize) -> Result<Action> {
        let mut json = Vec::new();
        match event {
            Value::Map(_) => event.write_json(&mut json)?,
            Value::Text(line) => json.extend_from_slice(line.as_bytes()),
            _ => return Err(Error::expected("an event, as a map or as JSON text", event)),
        }
        self.runner.through(sensor).evaluate(&json)?;
        Ok(Action::Give(sensor, json))
    }
}
