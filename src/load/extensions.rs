//! Files with an `extend` line, which add to sensors that other files define.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::stellar::Assembly;
use super::{Loader, Packaged, Sigma};
use crate::diagnostic::Code;
use crate::model::{MARK_PREFIX, SensorModel, walk};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::{Extend, Item};

pub(super) struct Extension {
    pub path: PathBuf,
    pub line: Extend,
    pub items: Vec<Item>,
}

impl Extension {
    fn names(&self) -> &[Name] {
        self.line.sensors.as_deref().unwrap_or_default()
    }

    fn applies_to(&self, sensor: &SensorModel) -> bool {
        self.line.sensors.is_none() || self.names().iter().any(|it| it.text == sensor.name.text)
    }
}

impl Loader<'_> {
    /// Sigma rules come after the extensions' logsources and constants, and before their `covers`.
    pub(super) fn apply_extensions(&mut self, sigma: Option<Sigma<'_>>) {
        let mut extensions = self.modules.take_extensions();
        let files = extensions.iter().map(|extension| Arc::clone(extension.line.span.source()));
        self.loaded.extensions = files.collect();
        let mut sensors = std::mem::take(&mut self.loaded.sensors);
        let correlations: HashSet<_> =
            sigma.iter().flat_map(|it| it.collection.tracker_names()).collect();
        let names = || extensions.iter().flat_map(Extension::names);
        let is_known = |name: &Name| {
            is_sensor(name, &sensors)
                || owner(name, &sensors).is_some()
                || correlations.contains(&name.text)
        };
        if !extensions.is_empty() && sensors.is_empty() || !names().all(is_known) {
            self.add_packaged(&mut sensors);
        }
        names().for_each(|name| self.require_sensor(name, &correlations, &mut sensors));
        for name in extensions.iter_mut().flat_map(|it| it.line.sensors.iter_mut().flatten()) {
            if let Some(position) = SensorModel::find(&sensors, &name.text) {
                name.text.clone_from(&sensors[position].name.text);
            }
        }
        for extension in &extensions {
            for sensor in sensors.iter_mut().filter(|sensor| extension.applies_to(sensor)) {
                let items = extension.items.clone();
                self.assemble(Assembly::replacing(sensor), &extension.path, items);
                if extension.line.sensors.is_some() {
                    take_events_of_shapes(sensor, &extension.items);
                }
            }
        }
        if let Some(Sigma { collection, trial }) = sigma {
            self.loaded.sigma = collection.apply(&mut sensors, trial);
        }
        extensions.iter().for_each(|extension| share_out_covers(extension, &mut sensors));
        self.loaded.sensors = sensors;
    }

    /// Adds the packaged sensors whose names are free.
    fn add_packaged(&mut self, sensors: &mut Vec<SensorModel>) {
        let mut packaged = super::load(Packaged::folder(), Packaged::reader(true), None);
        packaged.sensors.retain(|sensor| sensors.iter().all(|it| it.name.text != sensor.name.text));
        sensors.extend(packaged.sensors);
        self.loaded.packaged = packaged.sources.files.into_iter().map(|(_, file)| file).collect();
    }

    /// A tracker's findings go through the sensor of its name, so extending that makes one.
    fn require_sensor(
        &mut self,
        name: &Name,
        correlations: &HashSet<String>,
        sensors: &mut Vec<SensorModel>,
    ) {
        if is_sensor(name, sensors) {
            return;
        }
        let nested_output = owner(name, sensors).map(|owner| owner.nested_output);
        if let Some(nested_output) =
            nested_output.or(correlations.contains(&name.text).then_some(false))
        {
            return sensors.push(SensorModel { nested_output, ..SensorModel::new(name.clone()) });
        }
        let known: Vec<_> = sensors.iter().map(|sensor| &*sensor.name.text).collect();
        let problem = Code::UnknownName
            .error(format_args!("there is no sensor or tracker named `{}`", name.text))
            .at(&name.span)
            .help(format_args!("the sensors are {}", known.join(", ")));
        self.loaded.problems.0.push(problem.did_you_mean(&name.text, known));
    }
}

fn is_sensor(name: &Name, sensors: &[SensorModel]) -> bool {
    SensorModel::find(sensors, &name.text).is_some()
}

/// An extension cannot change a sensor's `when`, so its shapes bring their events along.
fn take_events_of_shapes(sensor: &mut SensorModel, items: &[Item]) {
    for item in items {
        let Item::Shape(shape) = item else { continue };
        let Some(when) = &mut sensor.when else { continue };
        let shape_first = vec![shape.when.clone(), when.clone()];
        *when = Expr { kind: ExprKind::Or(shape_first), span: when.span.clone() };
    }
}

/// The first sensor that has a tracker of this name.
fn owner<'s>(name: &Name, sensors: &'s [SensorModel]) -> Option<&'s SensorModel> {
    sensors.iter().find(|sensor| sensor.trackers.iter().any(|it| it.name.text == name.text))
}

/// Leaves each name under a `covers` only in the extended sensors that have it. One that none of
/// them has stays, for the compiler to report.
fn share_out_covers(extension: &Extension, sensors: &mut [SensorModel]) {
    let extended = sensors.iter().filter(|sensor| extension.applies_to(sensor));
    let known: Vec<_> = extended.map(|sensor| coverable(sensor, sensors)).collect();
    let extended = sensors.iter_mut().filter(|sensor| extension.applies_to(sensor));
    for (sensor, own) in extended.zip(&known) {
        for covers in sensor.suppressions.iter_mut().flat_map(|it| &mut it.covers) {
            covers.retain(|Name { text, span }| {
                !Arc::ptr_eq(span.source(), extension.line.span.source())
                    || own.contains(text)
                    || !known.iter().any(|other| other.contains(text))
            });
        }
    }
}

/// The names and ids of a sensor's rules, of its marks, and of the tracker of its name.
fn coverable(sensor: &SensorModel, all: &[SensorModel]) -> HashSet<String> {
    let rules = sensor.rules.iter().flat_map(|rule| &rule.name).chain(walk::rule_ids(sensor));
    let mut trackers = all.iter().flat_map(|model| &model.trackers);
    let tracker = trackers.find(|tracker| tracker.name.text == sensor.name.text);
    let tracker = tracker.into_iter().flat_map(|it| [&it.name].into_iter().chain(&it.scoring.id));
    let marks = walk::statements(sensor).filter(|it| it.is_mark()).flat_map(|mark| {
        let name = mark.name.text.strip_prefix(MARK_PREFIX).unwrap_or(&mark.name.text);
        [name.to_owned(), format!("{MARK_PREFIX}{name}")]
    });
    rules.chain(tracker).map(|name| name.text.clone()).chain(marks).collect()
}
