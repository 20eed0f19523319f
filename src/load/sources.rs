//! Finding and reading rule files, and telling later whether they are still the same.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SourceProvider;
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
    /// Each folder that was listed, with its rule files.
    folders: Vec<(PathBuf, Vec<PathBuf>)>,
}

impl Sources {
    /// The files and the folders.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let folders = self.folders.iter().map(|(path, _)| path);
        folders.chain(self.files.iter().map(|(path, _)| path))
    }

    /// Whether loading them again would give the same rules.
    pub fn are_current(&self, reader: SourceReader<'_>) -> bool {
        let is_same_folder = |(folder, files): &(PathBuf, Vec<PathBuf>)| {
            reader.rule_files(folder).is_ok_and(|now| now == *files)
        };
        let is_same_file = |(path, source): &(PathBuf, Arc<Source>)| {
            reader.read(path).is_ok_and(|now| now == *source)
        };
        self.folders.iter().all(is_same_folder) && self.files.iter().all(is_same_file)
    }

    /// The rule files of a folder, which is noted with any that is listed for its sake.
    pub(super) fn list(
        &mut self,
        folder: &Path,
        reader: SourceReader<'_>,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let files = reader.rule_files(folder)?;
        let inner = folder.join(METRON_SENSORS);
        if reader.provider.is_folder(&inner) {
            self.folders.push((inner.clone(), reader.rule_files(&inner).unwrap_or_default()));
        }
        self.folders.push((folder.to_owned(), files.clone()));
        Ok(files)
    }
}

/// Metron's own config folder has `global.json` at the top, and the sensors in this folder.
const METRON_SENSORS: &str = "enrichments";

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
        // Text in quotes may span lines, and must not depend on how the file was saved.
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// The rule files of a folder, in name order.
    fn rule_files(self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = self.directly_in(folder)?;
        let inner = folder.join(METRON_SENSORS);
        let is_metrons = files.is_empty() || files.iter().any(|file| file.ends_with("global.json"));
        if is_metrons && self.provider.is_folder(&inner) {
            files.extend(self.directly_in(&inner)?);
        }
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        Ok(files)
    }

    fn directly_in(self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = self.provider.list(folder).map_err(|error| unreadable(folder, &error))?;
        files.retain(|path| {
            let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
            let is_rules = has_extension(path, "stellar") || has_extension(path, "json");
            is_rules && !is_hidden && !self.provider.is_folder(path)
        });
        Ok(files)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Code::Unreadable.error(format_args!("cannot read {}: {error}", path.display()))
}

/// The file that the rule file `from` means by `name`.
pub(super) fn beside(from: &Path, name: &str) -> PathBuf {
    from.parent().unwrap_or(Path::new("")).join(name)
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
