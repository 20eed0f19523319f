//! Where the text of rule files comes from.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use super::SourceReader;

/// The name and text of each packaged rule file, in name order.
pub(crate) static PACKAGED: &[(&str, &str)] =
    include!(concat!(env!("OUT_DIR"), "/packaged_rules.rs"));

/// Gives rule files by their paths. Tables and databases always come from the disk.
pub trait SourceProvider: Debug + Send + Sync {
    /// The bytes of a file, which may be compressed or in another encoding.
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>>;

    /// Whether the path is that of a folder.
    fn is_folder(&self, path: &Path) -> bool;

    /// The paths of the files and folders directly in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;

    /// One path for a file, however it is reached.
    fn identify(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}

#[derive(Debug)]
pub(crate) struct Disk;

impl SourceProvider for Disk {
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(file)?))
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    }

    fn identify(&self, path: &Path) -> PathBuf {
        crate::input::canonical(path).unwrap_or_else(|| path.to_owned())
    }
}

/// The rule files that are built into the program.
#[derive(Debug)]
pub(crate) struct Packaged {
    has_tests: bool,
}

/// In a packaged file, only tests and what they need follow this line.
const START_OF_TESTS: &str = "\n// Tests";

impl Packaged {
    /// The tests take a third of the time to parse.
    pub fn reader(has_tests: bool) -> SourceReader<'static> {
        let provider =
            if has_tests { &Self { has_tests: true } } else { &Self { has_tests: false } };
        SourceReader { provider, encoding: None }
    }
    /// The folder that holds them all.
    pub fn folder() -> &'static Path {
        Path::new("")
    }
}

impl SourceProvider for Packaged {
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>> {
        let found = PACKAGED.iter().find(|(name, _)| Path::new(name) == file);
        let (_, text) = found.ok_or(io::ErrorKind::NotFound)?;
        let end = text.find(START_OF_TESTS).filter(|_| !self.has_tests);
        Ok(Box::new(&text.as_bytes()[..end.unwrap_or(text.len())]))
    }

    fn is_folder(&self, path: &Path) -> bool {
        path == Self::folder()
    }

    fn list(&self, _: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(PACKAGED.iter().map(|(name, _)| name.into()).collect())
    }
}

/// The disk, with text that has not been saved in the place of some files.
///
/// ```
/// use std::sync::Arc;
///
/// use sidereal::{Config, Unsaved, authoring};
///
/// let mut unsaved = Unsaved::default();
/// unsaved.insert("web.stellar", "sensor web when exists(url)\nenrich { a := TO_LOWR(url) }");
/// let mut config = Config::default();
/// config.rules = Some("web.stellar".into());
/// config.sources = Some(Arc::new(unsaved));
/// let problems = authoring::check(&config, None).problems;
/// assert_eq!(problems.0[0].message, "unknown function `TO_LOWR`");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Unsaved(BTreeMap<PathBuf, String>);

impl Unsaved {
    /// Gives a file this text. The file need not exist.
    pub fn insert(&mut self, file: impl AsRef<Path>, text: impl Into<String>) {
        self.0.insert(Disk.identify(file.as_ref()), text.into());
    }

    /// Lets a file come from the disk again.
    pub fn remove(&mut self, file: impl AsRef<Path>) {
        self.0.remove(&Disk.identify(file.as_ref()));
    }
}

impl SourceProvider for Unsaved {
    fn open(&self, file: &Path) -> io::Result<Box<dyn Read + Send>> {
        match self.0.get(&Disk.identify(file)) {
            Some(text) => Ok(Box::new(Cursor::new(text.clone()))),
            None => Disk.open(file),
        }
    }

    fn is_folder(&self, path: &Path) -> bool {
        Disk.is_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Disk.list(folder)?;
        let parent = Disk.identify(folder);
        let new = self.0.keys().filter(|file| file.parent() == Some(&parent) && !file.exists());
        paths.extend(new.filter_map(|file| Some(folder.join(file.file_name()?))));
        Ok(paths)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        Disk.identify(path)
    }
}
