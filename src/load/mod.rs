//! From rule files, in any format, to sensor models.

mod extensions;
mod imports;
mod listing;
mod metron;
mod provider;
pub(crate) mod sigma;
mod sources;
mod stellar;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use imports::Modules;
use listing::{Language, Listing};
use provider::Packaged;
pub(crate) use provider::{Disk, PACKAGED};
pub use provider::{SourceProvider, Unsaved};
pub(crate) use sources::{SourceReader, Sources, has_extension, is_sigma, with_line_feeds};
use stellar::Assembly;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::model::SensorModel;
use crate::syntax::{parse_items, with_deep_stack};

/// What loading found. Whatever parsed is kept, so that the compiler can add its own errors.
#[derive(Debug, Default)]
pub(crate) struct LoadedRules {
    /// In the order of their files' names, and then any packaged ones that are extended.
    pub sensors: Vec<SensorModel>,
    pub sources: Sources,
    pub problems: Diagnostics,
    /// What does not stop the rules from loading, but was probably not meant.
    pub warnings: Vec<Diagnostic>,
    /// The files that have an `extend` line.
    pub extensions: Vec<Arc<Source>>,
    /// The packaged files that were loaded for their sake.
    pub packaged: Vec<Arc<Source>>,
    pub sigma: sigma::Applied,
}

impl LoadedRules {
    pub fn is_in_extension(&self, place: &Span) -> bool {
        self.extensions.iter().any(|file| Arc::ptr_eq(file, place.source()))
    }

    /// Whether this lies in a file that the user's rules rest on, but that the user cannot edit.
    pub fn is_in_packaged(&self, place: &Span) -> bool {
        self.packaged.iter().any(|file| Arc::ptr_eq(file, place.source()))
    }
}

/// The Sigma rules of a load.
#[derive(Clone, Copy)]
pub(crate) struct Sigma<'s> {
    pub collection: &'s sigma::Collection,
    pub trial: &'s dyn sigma::Trial,
}

/// Loads the packaged sensors. They never change, so they are not among the sources.
pub(crate) fn load_packaged(sigma: Sigma<'_>, has_tests: bool) -> LoadedRules {
    let mut loaded = load(Packaged::folder(), Packaged::reader(has_tests), Some(sigma));
    loaded.sources = sigma.collection.sources.clone();
    loaded
}

/// Loads a rule file or a folder of them.
pub(crate) fn load(
    rules: &Path,
    reader: SourceReader<'_>,
    sigma: Option<Sigma<'_>>,
) -> LoadedRules {
    let mut loader = Loader::new(reader);
    let is_folder = reader.provider.is_folder(rules);
    with_deep_stack(|| {
        if is_folder {
            let listed = loader.loaded.sources.list(rules, Language::Stellar, reader);
            let listing = loader.keep(listed).unwrap_or_default();
            loader.folder(listing);
        } else {
            loader.file(rules);
        }
        loader.apply_extensions(sigma);
        if is_folder {
            loader.loaded.warnings.extend(loader.modules.orphans());
        }
    });
    let mut loaded = loader.loaded;
    if let Some(Sigma { collection, .. }) = sigma {
        loaded.sources.add(&collection.sources);
        loaded.problems.0.extend_from_slice(&collection.problems.0);
    }
    let names = loaded.sensors.iter().map(|sensor| &sensor.name);
    loaded.problems.0.extend(stellar::repeats("sensor", names));
    if loaded.sensors.is_empty() && loaded.problems.0.is_empty() {
        loaded.problems.0.push(no_sensor(rules, is_folder));
    }
    loaded
}

/// Adds the items of `source` to a sensor, as if they stood at the end of its file. Files that they
/// name are found from the working directory.
pub(crate) fn extend(sensor: &mut SensorModel, source: &Arc<Source>) -> Result<(), Diagnostics> {
    let mut loader = Loader::new(SourceReader { provider: &Disk, encoding: None });
    with_deep_stack(|| {
        let (items, problems) = parse_items(source);
        loader.loaded.problems = problems;
        loader.assemble(Assembly::new(sensor), Path::new(""), items);
    });
    loader.loaded.problems.into_result()
}

struct Loader<'p> {
    reader: SourceReader<'p>,
    modules: Modules,
    /// For each sensor by name, the identities of the files that it has taken items from.
    included: HashMap<String, HashSet<PathBuf>>,
    loaded: LoadedRules,
}

impl<'p> Loader<'p> {
    fn new(reader: SourceReader<'p>) -> Self {
        Self {
            reader,
            modules: Modules::default(),
            included: HashMap::new(),
            loaded: LoadedRules::default(),
        }
    }

    /// Records the problem, if there is one.
    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.loaded.problems.0.push(problem)).ok()
    }

    fn read(&mut self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let source = self.reader.read(path)?;
        self.loaded.sources.files.push((path.to_owned(), Arc::clone(&source)));
        Ok(source)
    }

    fn file(&mut self, path: &Path) {
        let read = self.read(path);
        let Some(source) = self.keep(read) else { return };
        let is_json = sources::has_extension(path, "json")
            || !sources::has_extension(path, "stellar")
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

    fn folder(&mut self, listing: Listing) {
        let (json, stellar): (Vec<_>, Vec<_>) = listing
            .files
            .iter()
            .enumerate()
            .partition(|(_, path)| sources::has_extension(path, "json"));
        let mut sensors = Vec::new();
        for &(position, path) in &stellar {
            let opened = self.open_module(path);
            self.keep(opened);
            sensors.extend(self.stellar_sensor(path).map(|sensor| (position, sensor)));
        }
        // Only now is it known which of the JSON files are tables.
        let tables: HashSet<PathBuf> = self.modules.table_files().collect();
        for (position, path) in json {
            if !tables.contains(&self.reader.provider.identify(path)) {
                let read = self.read(path);
                let Some(source) = self.keep(read) else { continue };
                if metron::is_settings(path, &source) {
                    self.loaded.warnings.extend(metron::ignored_logic(&source));
                } else {
                    let sensor = metron::load(path, &source, &mut self.loaded);
                    sensors.extend(sensor.map(|sensor| (position, sensor)));
                }
            }
        }
        sensors.sort_by_key(|(position, _)| *position);
        self.loaded.sensors.extend(sensors.into_iter().map(|(_, sensor)| sensor));
        let parsers = listing.parsers.iter().filter_map(|path| self.reader.read(path).ok());
        self.loaded.warnings.extend(parsers.filter_map(|source| metron::ignored_logic(&source)));
        self.loaded.warnings.extend(listing.warnings);
    }
}

fn no_sensor(path: &Path, is_folder: bool) -> Diagnostic {
    let problem = Code::NoSensor.error(format_args!("there is no sensor in {}", path.display()));
    problem.help(match is_folder {
        true => {
            "a sensor is a .stellar file with a `sensor NAME` line, or a Metron .json config \
             directly in the folder; to add to the packaged sensors, write `extend all`"
        }
        false => "start the file with a line like `sensor web when exists(url)`, or `extend all`",
    })
}
