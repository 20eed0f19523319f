//! Parsing each `.stellar` file once, and splicing imports into the sensors that name them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::Loader;
use super::extensions::Extension;
use super::sources::beside;
use super::stellar::Assembly;
use crate::diagnostic::{Code, Diagnostic, Source, Span};
use crate::model::SensorModel;
use crate::syntax::ast::Name;
use crate::syntax::items::{Extend, Item};
use crate::syntax::parse_items;

/// The files that have been parsed, by identity.
#[derive(Default)]
pub(super) struct Modules(IndexMap<PathBuf, Module>);

struct Module {
    path: PathBuf,
    /// Those of a sensor or an extension are taken out when they are used.
    items: Vec<Item>,
    sensor: Option<Name>,
    extend: Option<Extend>,
    /// The identities of the files that it declares as tables.
    table_files: Vec<PathBuf>,
    is_imported: bool,
}

impl Modules {
    pub fn table_files(&self) -> impl Iterator<Item = PathBuf> {
        self.0.values().flat_map(|module| module.table_files.iter().cloned())
    }

    /// In the order of their files' names.
    pub fn take_extensions(&mut self) -> Vec<Extension> {
        let extensions = self.0.values_mut().filter_map(|module| {
            let line = module.extend.clone()?;
            let items = std::mem::take(&mut module.items);
            Some(Extension { path: module.path.clone(), line, items })
        });
        extensions.collect()
    }

    /// A warning for each file whose rules belong to no sensor.
    pub fn orphans(&self) -> impl Iterator<Item = Diagnostic> {
        let unused = self.0.values().filter(|module| !module.is_imported);
        let first_rule = |module: &Module| {
            module.items.iter().find_map(|item| match item {
                Item::Rule(rule) => Some(rule.span.clone()),
                Item::Tracker(tracker) => Some(tracker.name.span.clone()),
                _ => None,
            })
        };
        unused.filter_map(first_rule).map(|place| {
            Code::NoSensor.warning("the rules in this file never run").at(&place).help(
                "give the file a `sensor` or an `extend` line, or import it from one that has",
            )
        })
    }
}

impl Loader<'_> {
    /// Reads and parses a file, unless that has been done.
    pub(super) fn open_module(&mut self, path: &Path) -> Result<(), Diagnostic> {
        if !self.modules.0.contains_key(&self.reader.provider.identify(path)) {
            let source = self.read(path)?;
            self.add_module(path, &source);
        }
        Ok(())
    }

    pub(super) fn add_module(&mut self, path: &Path, source: &Arc<Source>) {
        let (items, problems) = parse_items(source);
        self.loaded.problems.0.extend(problems.0);
        let mut sensor = None;
        let mut extend = None;
        let mut table_files = Vec::new();
        for item in &items {
            match item {
                Item::Extend(Extend { span, .. }) if sensor.is_some() || extend.is_some() => {
                    self.loaded.problems.0.push(second_heading(span));
                }
                Item::Sensor { name, .. } if extend.is_some() => {
                    self.loaded.problems.0.push(second_heading(&name.span));
                }
                Item::Extend(line) => extend = Some(line.clone()),
                Item::Sensor { name, .. } => drop(sensor.get_or_insert_with(|| name.clone())),
                Item::Table(table) => table_files.extend(
                    table
                        .file
                        .iter()
                        .map(|file| self.reader.provider.identify(&beside(path, &file.text))),
                ),
                _ => {}
            }
        }
        let module = Module {
            path: path.to_owned(),
            items,
            sensor,
            extend,
            table_files,
            is_imported: false,
        };
        self.modules.0.insert(self.reader.provider.identify(path), module);
    }

    /// Builds the sensor of a file that has been parsed, if it has one.
    pub(super) fn stellar_sensor(&mut self, path: &Path) -> Option<SensorModel> {
        let module = self.modules.0.get_mut(&self.reader.provider.identify(path))?;
        let mut sensor = SensorModel::new(module.sensor.clone()?);
        let items = std::mem::take(&mut module.items);
        self.assemble(Assembly::new(&mut sensor), path, items);
        Some(sensor)
    }

    /// Adds the items of the file at `path` to a sensor, with each import's where it stands.
    pub(super) fn assemble(&mut self, mut assembly: Assembly<'_>, path: &Path, items: Vec<Item>) {
        let sensor = assembly.sensor_name().to_owned();
        let mut included =
            self.included.remove(&sensor).filter(|_| assembly.replaces).unwrap_or_default();
        included.insert(self.reader.provider.identify(path));
        let mut open = vec![(path.to_owned(), items.into_iter(), None)];
        while let Some((path, items, guard)) = open.last_mut() {
            assembly.guard.clone_from(guard);
            match items.next() {
                None => drop(open.pop()),
                Some(Item::Import { file: name, when }) => {
                    let path = beside(path, &name.text);
                    if included.insert(self.reader.provider.identify(&path)) {
                        let imported = self.import(&path).map_err(|problem| problem.at(&name.span));
                        when.into_iter().for_each(|when| assembly.add_guard(&path, when));
                        let guard = assembly.guard.clone();
                        open.extend(self.keep(imported).map(|it| (path, it.into_iter(), guard)));
                    }
                }
                Some(item) => drop(self.keep(assembly.add(item, path))),
            }
        }
        self.included.insert(sensor, included);
        assembly.finish(&mut self.loaded);
    }

    fn import(&mut self, path: &Path) -> Result<Vec<Item>, Diagnostic> {
        self.open_module(path)?;
        let module = &mut self.modules.0[&self.reader.provider.identify(path)];
        if module.sensor.is_some() {
            let message = format!("{} is a sensor, and cannot be imported", path.display());
            return Err(Code::InvalidImport
                .error(message)
                .help("move what the sensors share into a file with no `sensor` line"));
        }
        if module.extend.is_some() {
            let message =
                format!("{} has an `extend` line, and cannot be imported", path.display());
            return Err(Code::InvalidImport.error(message).help("remove that line, or the import"));
        }
        module.is_imported = true;
        Ok(module.items.clone())
    }
}

fn second_heading(place: &Span) -> Diagnostic {
    Code::Duplicate
        .error("a file can have one `sensor` line or one `extend` line, and no more")
        .at(place)
        .help("give each sensor a file of its own, and name all that a file extends on one line")
}
