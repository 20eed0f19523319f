//! The open files, and which rules each of them belongs to.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Document;
use crate::authoring::testing;
use crate::compile::Config;
use crate::diagnostic::{Source, Span};
use crate::load::sigma::Collection;
use crate::load::{
    self, Disk, LoadedRules, PACKAGED, SourceProvider, Unsaved, has_extension, is_sigma,
    with_line_feeds,
};
use crate::model::SensorModel;
use crate::syntax::ast::Name;

/// How many folders above a file's own are searched for a sensor that imports it.
const MAX_ANCESTORS: usize = 3;

/// The files that an editor has open.
///
/// ```
/// use sidereal::authoring::Workspace;
///
/// let mut workspace = Workspace::default();
/// workspace.edit("web.stellar", "sensor web\nconst LIMIT := 5\nalert 'Big' { when size > LIMIT }");
/// let document = workspace.document("web.stellar").unwrap();
/// let used = document.text().rfind("LIMIT").unwrap();
/// assert_eq!(document.definitions(used)[0].line(), 2);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    config: Config,
    open: BTreeMap<PathBuf, Arc<str>>,
}

impl Workspace {
    /// A file that the rules of `config` do not include is taken with the others of its folder.
    pub fn new(mut config: Config) -> Self {
        config.rules = config.rules.map(|rules| Disk.identify(&rules));
        config.sigma = config.sigma.iter().map(|path| Disk.identify(path)).collect();
        Self { config, open: BTreeMap::new() }
    }

    /// The one path by which a file is known, however it is reached.
    pub fn identify(file: impl AsRef<Path>) -> PathBuf {
        Disk.identify(file.as_ref())
    }

    /// The file that a [`Source`] or a [`Place`](crate::authoring::Place) names, unless it is one of
    /// those that are built into the program.
    pub fn file_named(name: &str) -> Option<PathBuf> {
        let is_packaged = PACKAGED.iter().any(|(packaged, _)| *packaged == name);
        Some(Self::identify(name)).filter(|file| file.is_absolute() && !is_packaged)
    }

    /// Opens a file with this text, or changes its text. The file need not exist.
    pub fn edit(&mut self, file: impl AsRef<Path>, text: &str) {
        self.open.insert(Self::identify(file), text.into());
    }

    /// Lets a file come from the disk again.
    pub fn close(&mut self, file: impl AsRef<Path>) {
        self.open.remove(&Self::identify(file));
    }

    /// The text of an open file, as it was given.
    pub fn text(&self, file: impl AsRef<Path>) -> Option<&str> {
        self.open.get(&Self::identify(file)).map(|text| &**text)
    }

    /// Loads the rules of a file, if it is open and is a rule file.
    pub fn document(&self, file: impl AsRef<Path>) -> Option<Document<'_>> {
        let file = Self::identify(file);
        let text = with_line_feeds(self.open.get(&file)?.trim_start_matches('\u{feff}'));
        let source = Source::new(file.display().to_string(), text);
        if is_sigma(&file) {
            return self.sigma_document(file, source);
        }
        let mut fallback = None;
        for config in self.candidates(&file) {
            // No question about a name needs the Sigma rules, and they are slow to load for each.
            let mut loaded = config.load_rules_with(&Collection::default());
            testing::add_probes(&mut loaded.sensors);
            let mut names: Vec<_> =
                loaded.sources.paths().map(|it| it.display().to_string()).collect();
            names.retain(|name| Self::file_named(name).is_some_and(|it| it == file));
            if names.is_empty() {
                continue;
            }
            let (file, source, index) = (file.clone(), Arc::clone(&source), OnceCell::new());
            let document = Document { workspace: self, file, source, config, loaded, names, index };
            if !document.is_stellar() || !document.sensors().is_empty() {
                return Some(document);
            }
            fallback.get_or_insert(document);
        }
        fallback.map(Document::with_own_sensor)
    }

    /// A Sigma rule that the configured ones do not include is taken alone.
    fn sigma_document(&self, file: PathBuf, source: Arc<Source>) -> Option<Document<'_>> {
        let mut config = Config { sources: Some(Arc::new(self.unsaved())), ..self.config.clone() };
        if !config.sigma.iter().any(|path| file.starts_with(path)) {
            ["logsource:", "correlation:"].iter().find(|key| source.text().contains(*key))?;
            config.sigma = vec![file.clone()];
        }
        let (names, index) = (vec![source.name().to_owned()], OnceCell::new());
        Some(Document {
            workspace: self,
            file,
            source,
            config,
            loaded: LoadedRules::default(),
            names,
            index,
        })
    }

    fn unsaved(&self) -> Unsaved {
        let mut unsaved = Unsaved::default();
        for (file, text) in &self.open {
            // The mark overrules `--encoding`, which is about what is on the disk.
            unsaved.insert(file, format!("\u{feff}{}", text.trim_start_matches('\u{feff}')));
        }
        unsaved
    }

    /// The rules that `file` may be a part of, the likeliest first.
    fn candidates(&self, file: &Path) -> Vec<Config> {
        let unsaved = self.unsaved();
        let config = |rules: Option<&Path>, sources: Arc<dyn SourceProvider>| Config {
            rules: rules.map(Path::to_owned),
            sources: Some(sources),
            ..self.config.clone()
        };
        let is_stellar = has_extension(file, "stellar");
        let stands_alone = is_stellar || has_extension(file, "json");
        let configured = (self.config.rules.is_some() || !stands_alone)
            .then(|| config(self.config.rules.as_deref(), Arc::new(unsaved.clone())));
        let folders = file.ancestors().skip(1).take(1 + MAX_ANCESTORS).filter(|_| is_stellar);
        let folders = folders.map(|it| {
            config(
                Some(it),
                Arc::new(StellarOnly {
                    unsaved: unsaved.clone(),
                    sigma: self.config.sigma.clone(),
                }),
            )
        });
        let alone = stands_alone.then(|| config(Some(file), Arc::new(unsaved.clone())));
        configured.into_iter().chain(folders).chain(alone).collect()
    }
}

impl Document<'_> {
    /// Lets the names of a file that no sensor has be followed within it.
    fn with_own_sensor(mut self) -> Self {
        let name = Name { text: String::new(), span: Span::new(&self.source, 0..0) };
        let mut sensor = SensorModel::new(name);
        // What is wrong with it is for `check` to say.
        _ = load::extend(&mut sensor, &self.source);
        self.loaded.sensors.push(sensor);
        self.names.push(self.source.name().to_owned());
        Self { index: OnceCell::new(), ..self }
    }
}

/// In a folder that nobody has called a folder of rules, a JSON file may be anything, and a
/// subfolder may be of any size. One is entered only if it has a `.stellar` file of its own.
#[derive(Debug)]
struct StellarOnly {
    unsaved: Unsaved,
    /// The folders of Sigma rules, which are listed whole.
    sigma: Vec<PathBuf>,
}

impl SourceProvider for StellarOnly {
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>> {
        self.unsaved.open(file)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.unsaved.is_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        if self.sigma.iter().any(|path| folder.starts_with(path)) {
            return self.unsaved.list(folder);
        }
        let is_stellar = |path: &PathBuf| has_extension(path, "stellar");
        let has_stellar =
            |path| self.unsaved.list(path).is_ok_and(|inside| inside.iter().any(is_stellar));
        let paths = self.unsaved.list(folder)?;
        Ok(paths.iter().filter(|path| is_stellar(path) || has_stellar(path)).cloned().collect())
    }

    fn identify(&self, path: &Path) -> PathBuf {
        self.unsaved.identify(path)
    }
}
