//! From rule files, in either format, to sensor models.

mod files;
mod imports;
mod metron;
mod stellar;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use files::Files;
use imports::Modules;

use super::model::SensorModel;
use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::input::Encoding;
use crate::syntax::{parse_items, with_deep_stack};

/// The name and text of each packaged rule file, in name order.
pub(crate) static PACKAGED: &[(&str, &str)] =
    include!(concat!(env!("OUT_DIR"), "/packaged_rules.rs"));

/// What loading found. Whatever parsed is kept, so that the compiler can add its own errors.
#[derive(Debug, Default)]
pub(crate) struct LoadedRules {
    /// In the order of their files' names.
    pub sensors: Vec<SensorModel>,
    /// The files and folders that were read, or could not be.
    pub files: Vec<PathBuf>,
    pub problems: Diagnostics,
    /// What does not stop the rules from loading, but was probably not meant.
    pub warnings: Vec<Diagnostic>,
}

/// Loads a rule file or a folder of them; with no path, the packaged sensors.
pub(crate) fn load(rules: Option<&Path>, encoding: Option<&'static Encoding>) -> LoadedRules {
    let mut loader = Loader::new(rules.map_or(Files::Packaged, |_| Files::Disk(encoding)));
    with_deep_stack(|| match rules {
        None => loader.folder(PACKAGED.iter().map(|(name, _)| name.into()).collect()),
        Some(folder) if folder.is_dir() => {
            let listed = files::rule_files(folder, &mut loader.loaded.files);
            let paths = loader.keep(listed).unwrap_or_default();
            loader.folder(paths);
        }
        Some(file) => loader.file(file),
    });
    let mut loaded = loader.loaded;
    let names = loaded.sensors.iter().map(|sensor| &sensor.name);
    loaded.problems.0.extend(stellar::repeats("sensor", names));
    if let Some(path) = rules.filter(|_| loaded.sensors.is_empty() && loaded.problems.0.is_empty())
    {
        loaded.problems.0.push(no_sensor(path));
    }
    loaded
}

/// Adds the items of `source` to a sensor, as if they stood at the end of its file. Files that they
/// name are found from the working directory.
pub(crate) fn extend(sensor: &mut SensorModel, source: &Arc<Source>) -> Result<(), Diagnostics> {
    let mut loader = Loader::new(Files::Disk(None));
    with_deep_stack(|| {
        let (items, problems) = parse_items(source);
        loader.loaded.problems = problems;
        loader.assemble(sensor, Path::new(""), items);
    });
    loader.loaded.problems.or_else(())
}

struct Loader {
    files: Files,
    modules: Modules,
    loaded: LoadedRules,
}

impl Loader {
    fn new(files: Files) -> Self {
        Self { files, modules: Modules::default(), loaded: LoadedRules::default() }
    }

    /// Records the problem, if there is one.
    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.loaded.problems.0.push(problem)).ok()
    }

    fn read(&mut self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        if matches!(self.files, Files::Disk(_)) {
            self.loaded.files.push(path.to_owned());
        }
        self.files.read(path)
    }

    fn file(&mut self, path: &Path) {
        let read = self.read(path);
        let Some(source) = self.keep(read) else { return };
        let is_json = files::has_extension(path, "json")
            || !files::has_extension(path, "stellar")
                && source.text().trim_start().starts_with('{');
        let sensor = match is_json {
            true => metron::load(path, &source, &mut self.loaded),
            false => {
                self.add_module(path, &source);
                self.stellar_sensor(path)
            }
        };
        self.loaded.sensors.extend(sensor);
    }

    fn folder(&mut self, paths: Vec<PathBuf>) {
        let (json, stellar): (Vec<_>, Vec<_>) =
            paths.iter().enumerate().partition(|(_, path)| files::has_extension(path, "json"));
        let mut sensors = Vec::new();
        for &(position, path) in &stellar {
            let opened = self.open_module(path);
            self.keep(opened);
            sensors.extend(self.stellar_sensor(path).map(|sensor| (position, sensor)));
        }
        // Only now is it known which of the JSON files are tables.
        let tables: HashSet<PathBuf> = self.modules.table_files().collect();
        for (position, path) in json {
            if !tables.contains(&self.files.identify(path)) {
                let read = self.read(path);
                let source = self.keep(read).filter(|source| !metron::is_settings(path, source));
                let sensor =
                    source.and_then(|source| metron::load(path, &source, &mut self.loaded));
                sensors.extend(sensor.map(|sensor| (position, sensor)));
            }
        }
        sensors.sort_by_key(|(position, _)| *position);
        self.loaded.sensors.extend(sensors.into_iter().map(|(_, sensor)| sensor));
        self.loaded.warnings.extend(self.modules.orphans());
    }
}

fn no_sensor(path: &Path) -> Diagnostic {
    let problem = Diagnostic::error(format_args!("there is no sensor in {}", path.display()));
    problem.help(match path.is_dir() {
        true => {
            "a sensor is a .stellar file with a `sensor NAME` line, or a Metron .json config, \
             directly in the folder"
        }
        false => "start the file with a line like `sensor web when exists(url)`",
    })
}
