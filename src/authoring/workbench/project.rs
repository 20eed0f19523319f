//! The rule files: their names, and which of them may be written.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::rules::Sigma;
use super::{Refusal, Rules};
use crate::authoring::{Completions, Workspace, saving};
use crate::compile::Config;
use crate::input;
use crate::load::{
    Disk, PACKAGED, SourceProvider, Unsaved, has_extension, is_sigma, with_line_feeds,
};

/// Before the name of a file that is built into the program.
const PACKAGED_PREFIX: &str = "packaged:";

/// Where drafts seem to lie when there is no folder for them.
const NO_FOLDER: &str = "/unsaved";

/// Unsaved text, by the name of its file.
pub type Drafts = BTreeMap<String, String>;

/// The rules of a [`Config`] as files. One under `--rules` is named by its path from there.
#[derive(Clone, Debug)]
pub struct Project {
    config: Config,
    folder: PathBuf,
}

/// A rule file as it is saved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleFile {
    /// Its text, in which every line ends in a line feed.
    pub text: String,
    /// What [`Project::save`] needs to replace it. One that cannot be written has none.
    pub version: Option<String>,
}

impl Project {
    /// It is an error if the rules are named but do not exist.
    pub fn new(mut config: Config) -> io::Result<Self> {
        config.rules = config.rules.map(|rules| rules.canonicalize()).transpose()?;
        config.sigma = config.sigma.iter().map(|path| Disk.identify(path)).collect();
        // The timeline needs the time of every alert.
        config.identifies_alerts = true;
        let folder = match &config.rules {
            None => Path::new(NO_FOLDER),
            Some(folder) if folder.is_dir() => folder,
            Some(file) => file.parent().unwrap_or(file),
        };
        Ok(Self { folder: folder.to_owned(), config })
    }

    /// What it loads.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The name of the file that a [`Source`](crate::Source) calls `source`.
    pub fn name(&self, source: &str) -> String {
        if PACKAGED.iter().any(|(name, _)| *name == source) {
            return format!("{PACKAGED_PREFIX}{source}");
        }
        let path = Path::new(source);
        let may_be_written = path.starts_with(&self.folder) && !is_sigma(source);
        let path = if may_be_written { &Disk.identify(path) } else { path };
        path.strip_prefix(&self.folder).unwrap_or(path).display().to_string()
    }

    /// A message with its paths cut to the names of their files.
    pub fn shorten(&self, message: &str) -> String {
        let prefix = self.folder.join("").display().to_string();
        if prefix == "/" { message.to_owned() } else { message.replace(&prefix, "") }
    }

    /// Loads the saved rules, and takes over from `previous` whatever has not changed.
    pub fn load(&self, previous: Option<&Rules>) -> Rules {
        let kept = previous.and_then(Rules::current_sigma);
        let sigma = kept.unwrap_or_else(|| Arc::new(self.config.read_sigma()));
        let mut config = self.config.clone();
        let mut loaded = config.load_rules_with(&sigma);
        let sources = loaded.sources.clone();
        // A folder with no rule files yet stands for the packaged sensors, which its first
        // extension will load.
        if self.folder_is_readable() && sources.files().all(|file| is_sigma(file.name())) {
            config.rules = None;
            loaded = config.load_rules_with(&sigma);
        }
        Rules::new(self, config, loaded, Sigma::All(sigma), previous).watching(sources)
    }

    /// Reads one of the files of `rules`, or any other that could be written.
    pub fn open(&self, name: &str, rules: &Rules) -> Result<RuleFile, Refusal> {
        let packaged = name.strip_prefix(PACKAGED_PREFIX);
        if let Some((_, text)) = PACKAGED.iter().find(|(name, _)| Some(*name) == packaged) {
            return Ok(RuleFile { text: (*text).to_owned(), version: None });
        }
        let missing = || Refusal::Missing(format!("there is no rule file {name}"));
        let writable = self.writable(name).ok();
        let mut loaded = rules.files().filter(|path| self.name(&path.to_string_lossy()) == name);
        let path = writable.as_deref().or_else(|| loaded.next()).ok_or_else(missing)?;
        let bytes = contents(name, path)?.ok_or_else(missing)?;
        let version = writable.is_some().then(|| version(&bytes));
        let text = self.decode(bytes).map_err(failed("read", name))?;
        Ok(RuleFile { text: with_line_feeds(&text), version })
    }

    /// Writes the drafts, if the rules load with them and each file still has its version in
    /// `versions`. A file that has none there must be new.
    pub fn save(
        &self,
        drafts: &Drafts,
        versions: &BTreeMap<String, String>,
        saved: &Rules,
    ) -> Result<(), Refusal> {
        if self.config.rules.is_none() {
            let advice = "start the workbench with `--rules DIR`, which may be an empty folder";
            return Err(Refusal::Forbidden(format!("there is nowhere to save to; {advice}")));
        }
        let rules = saved.with_drafts(drafts)?;
        rules.engine()?;
        let mut changes = Vec::new();
        for (name, text) in drafts {
            let path = self.writable(name)?;
            if !rules.files().any(|loaded| Disk.identify(loaded) == path) {
                return Err(Refusal::Forbidden(format!("{name} would not be loaded as rules")));
            }
            let old = contents(name, &path)?;
            if old.as_deref().map(version).as_ref() != versions.get(name) {
                let message = format!("{name} has changed on disk since it was opened");
                return Err(Refusal::Conflict(message));
            }
            changes.push((name, path, self.encode(text, old.as_deref().unwrap_or_default()), old));
        }
        changes.into_iter().try_for_each(|(name, path, text, old)| {
            let write = if old.is_some() { saving::replace_file } else { saving::create_file };
            write(&path, &text).map_err(failed("write", name))
        })
    }

    /// What can be written at byte `offset` of the draft `name`, where events have these `fields`.
    pub fn completions(
        &self,
        drafts: &Drafts,
        name: &str,
        offset: usize,
        fields: &BTreeSet<String>,
    ) -> Result<Completions, Refusal> {
        let file = self.writable(name)?;
        let mut config = Config { sigma: Vec::new(), ..self.config.clone() };
        config.rules.get_or_insert_with(|| file.clone());
        let mut workspace = Workspace::new(config);
        for (name, text) in drafts {
            workspace.edit(self.writable(name)?, text);
        }
        let document = workspace.document(file).filter(|document| document.is_stellar());
        Ok(document.map(|document| document.completions(offset, fields)).unwrap_or_default())
    }

    /// Where a file that may be edited really lies.
    pub(super) fn writable(&self, name: &str) -> Result<PathBuf, Refusal> {
        let is_plain = |part| match part {
            Component::Normal(part) => !part.as_encoded_bytes().starts_with(b"."),
            _ => false,
        };
        let path = Disk.identify(&self.folder.join(name));
        let is_rule_file = ["stellar", "json"].iter().any(|it| has_extension(name.as_ref(), it))
            || self.config.rules == Some(path.clone());
        let is_allowed = is_rule_file
            && !path.is_dir()
            && !name.starts_with(PACKAGED_PREFIX)
            && Path::new(name).components().all(is_plain)
            && path.starts_with(self.config.rules.as_ref().unwrap_or(&self.folder));
        let refusal = || Refusal::Forbidden(format!("{name} is not a rule file under `--rules`"));
        is_allowed.then_some(path).ok_or_else(refusal)
    }

    fn folder_is_readable(&self) -> bool {
        self.config.rules.as_ref().is_some_and(|rules| rules.read_dir().is_ok())
    }

    pub(super) fn config_with(&self, drafts: &Drafts) -> Result<Config, Refusal> {
        let mut config = self.config.clone();
        let mut files = BTreeMap::new();
        for (name, text) in drafts {
            // The mark overrules `--encoding`, which is about what is on the disk.
            files.insert(self.writable(name)?, format!("\u{feff}{text}"));
        }
        if config.rules.is_some() {
            let mut unsaved = Unsaved::default();
            files.into_iter().for_each(|(path, text)| unsaved.insert(path, text));
            config.sources = Some(Arc::new(unsaved));
        } else if !files.is_empty() {
            config.rules = Some(self.folder.clone());
            config.sources = Some(Arc::new(InMemory(files)));
        }
        Ok(config)
    }

    fn decode(&self, bytes: Vec<u8>) -> io::Result<String> {
        input::text(Cursor::new(bytes), self.config.settings.encoding).and_then(io::read_to_string)
    }

    /// `text` in UTF-8, with the line ends that the file had, and a mark where it needs one.
    fn encode(&self, text: &str, old: &[u8]) -> String {
        let has_mark = input::Encoding::for_bom(old).is_some()
            || self.config.settings.encoding.is_some() && !text.is_ascii();
        let old = self.decode(old.to_vec()).unwrap_or_default();
        let text = saving::with_line_ends_of(&old, &with_line_feeds(text));
        if has_mark { format!("\u{feff}{text}") } else { text }
    }
}

fn contents(name: &str, path: &Path) -> Result<Option<Vec<u8>>, Refusal> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(failed("read", name)),
    }
}

fn version(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

fn failed(action: &str, name: &str) -> impl FnOnce(io::Error) -> Refusal {
    move |error| Refusal::Failed(format!("cannot {action} {name}: {error}"))
}

/// A folder that holds only drafts.
#[derive(Debug)]
struct InMemory(BTreeMap<PathBuf, String>);

impl SourceProvider for InMemory {
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Cursor::new(self.0.get(file).ok_or(io::ErrorKind::NotFound)?.clone())))
    }

    fn is_folder(&self, path: &Path) -> bool {
        path == NO_FOLDER
    }

    fn list(&self, _: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.0.keys().cloned().collect())
    }
}
