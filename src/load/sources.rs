//! Reading rule files, and telling later whether they are still the same.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SourceProvider;
use super::listing::{Language, Listing};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::input::{self, Encoding};

const MAX_FILE_MIB: usize = 64;

/// Reads rule files through a provider.
#[derive(Clone, Copy)]
pub(crate) struct SourceReader<'p> {
    pub provider: &'p dyn SourceProvider,
    pub encoding: Option<&'static Encoding>,
}

/// All that one load has read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    pub(super) files: Vec<(PathBuf, Arc<Source>)>,
    /// Each folder of rules, with what was found in it.
    folders: Vec<(PathBuf, Language, Listing)>,
}

impl Sources {
    /// The files and the folders.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let folders = self.folders.iter().flat_map(|(.., listing)| &listing.folders);
        folders.chain(self.files.iter().map(|(path, _)| path))
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.files.iter().map(|(_, file)| file)
    }

    /// Whether loading them again would give the same rules.
    pub fn are_current(&self, reader: SourceReader<'_>) -> bool {
        let is_same_folder = |(folder, language, listing): &(PathBuf, Language, Listing)| {
            Listing::of(folder, *language, reader.provider).is_ok_and(|now| now == *listing)
        };
        let is_same_file = |(path, source): &(PathBuf, Arc<Source>)| {
            reader.read(path).is_ok_and(|now| now == *source)
        };
        self.folders.iter().all(is_same_folder) && self.files.iter().all(is_same_file)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.files.extend_from_slice(&other.files);
        self.folders.extend_from_slice(&other.folders);
    }

    /// The rule files of a folder, which is noted.
    pub(super) fn list(
        &mut self,
        folder: &Path,
        language: Language,
        reader: SourceReader<'_>,
    ) -> Result<Listing, Diagnostic> {
        let listing = Listing::of(folder, language, reader.provider)?;
        self.folders.push((folder.to_owned(), language, listing.clone()));
        Ok(listing)
    }
}

impl SourceReader<'_> {
    pub(super) fn read(self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let text = self.read_bounded(path).map_err(|error| unreadable(path, &error))?;
        Ok(Source::new(path.display().to_string(), text))
    }

    /// The limit is on the decoded text, since the size on disk says nothing about an archive.
    fn read_bounded(self, path: &Path) -> io::Result<String> {
        let limit = MAX_FILE_MIB << 20;
        let mut bytes = Vec::new();
        let text = input::text(self.provider.open(path)?, self.encoding)?;
        text.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limit {
            let message =
                format!("it is larger than the limit of {MAX_FILE_MIB} MiB for a rule file");
            return Err(io::Error::other(message));
        }
        let text = String::from_utf8(bytes).map_err(io::Error::other)?;
        Ok(if text.contains('\r') { with_line_feeds(&text) } else { text })
    }
}

/// Text in quotes may span lines, and must not depend on how the file was saved.
pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Code::Unreadable.error(format_args!("cannot read {}: {error}", path.display()))
}

/// The file that the rule file `from` means by `name`.
pub(super) fn beside(from: &Path, name: &str) -> PathBuf {
    from.parent().unwrap_or(Path::new("")).join(name)
}

pub(crate) fn is_sigma(path: impl AsRef<Path>) -> bool {
    ["yml", "yaml"].iter().any(|extension| has_extension(path.as_ref(), extension))
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
