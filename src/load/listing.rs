//! Finding the rule files of a folder.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::SourceProvider;
use super::sources::{has_extension, is_sigma, unreadable};
use crate::diagnostic::{Diagnostic, Severity};

/// Metron's own config folder has `global.json` at the top, and the sensors in this folder.
const METRON_SENSORS: &str = "enrichments";
const METRON_PARSERS: &str = "parsers";

/// Which files of a folder are rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Language {
    /// With Metron's configs.
    Stellar,
    Sigma,
}

/// What a folder of rules holds. Hidden files and folders do not count.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Listing {
    /// `.stellar` files at any depth and Metron's sensor configs, or Sigma's files, in the order of
    /// their names.
    pub files: Vec<PathBuf>,
    /// The parser configs of a Metron folder.
    pub parsers: Vec<PathBuf>,
    /// The folder and all that are in it.
    pub folders: Vec<PathBuf>,
    /// One for each subfolder that cannot be read, such as `lost+found`.
    pub warnings: Vec<Diagnostic>,
}

impl Listing {
    pub fn of(
        root: &Path,
        language: Language,
        provider: &dyn SourceProvider,
    ) -> Result<Self, Diagnostic> {
        let mut listing = Self::default();
        let found = listing.walk(root, language, provider)?;
        let is_in = |folder: &Path, file: &Path| file.parent() == Some(folder);
        let top: Vec<_> = found.iter().filter(|file| is_in(root, file)).collect();
        let is_metrons = top.is_empty() || top.iter().any(|file| file.ends_with("global.json"));
        let is_in_metrons = |name, file: &Path| is_metrons && is_in(&root.join(name), file);
        for file in found {
            if !has_extension(&file, "json")
                || is_in(root, &file)
                || is_in_metrons(METRON_SENSORS, &file)
            {
                listing.files.push(file);
            } else if is_in_metrons(METRON_PARSERS, &file) {
                listing.parsers.push(file);
            }
        }
        listing.files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        Ok(listing)
    }

    /// The files with the language's extensions, nearest first.
    fn walk(
        &mut self,
        root: &Path,
        language: Language,
        provider: &dyn SourceProvider,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = Vec::new();
        // Links can lead to one folder twice, or in a circle.
        let mut seen = HashSet::from([provider.identify(root)]);
        let mut pending = VecDeque::from([root.to_owned()]);
        while let Some(folder) = pending.pop_front() {
            let mut entries = match provider.list(&folder) {
                Ok(entries) => entries,
                Err(error) if folder == root => return Err(unreadable(root, &error)),
                Err(error) => {
                    let problem = unreadable(&folder, &error);
                    self.warnings.push(Diagnostic { severity: Severity::Warning, ..problem });
                    Vec::new()
                }
            };
            entries.sort();
            for path in entries.into_iter().filter(|path| !is_hidden(path)) {
                if provider.is_folder(&path) {
                    pending.extend(seen.insert(provider.identify(&path)).then_some(path));
                    continue;
                }
                let has = |extension| has_extension(&path, extension);
                let is_rules = match language {
                    Language::Stellar => {
                        has("json") || has("stellar") && seen.insert(provider.identify(&path))
                    }
                    Language::Sigma => is_sigma(&path),
                };
                files.extend(is_rules.then_some(path));
            }
            self.folders.push(folder);
        }
        Ok(files)
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
