//! Finding and reading rule files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::PACKAGED;
use crate::diagnostic::{Diagnostic, Source};
use crate::input::{self, Encoding};

const MAX_FILE_MIB: usize = 64;

/// Where rule files come from.
pub(super) enum Files {
    Packaged,
    Disk(Option<&'static Encoding>),
}

impl Files {
    pub fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let text = match self {
            Self::Disk(encoding) => read_bounded(path, *encoding),
            Self::Packaged => PACKAGED
                .iter()
                .find(|(name, _)| Path::new(name) == path)
                .map(|(_, text)| (*text).to_owned())
                .ok_or_else(|| io::ErrorKind::NotFound.into()),
        };
        let text = text.map_err(|error| unreadable(path, &error))?;
        Ok(Source::new(path.display().to_string(), text))
    }

    /// One path for a file, however it is reached.
    pub fn identify(&self, path: &Path) -> PathBuf {
        match self {
            Self::Disk(_) => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            Self::Packaged => path.to_owned(),
        }
    }
}

/// The limit is on the decoded text, since the size on disk says nothing about an archive or a pipe.
fn read_bounded(path: &Path, encoding: Option<&'static Encoding>) -> io::Result<String> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    input::open(path, encoding)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let message = format!("it is larger than the limit of {MAX_FILE_MIB} MiB for a rule file");
        return Err(io::Error::other(message));
    }
    let text = String::from_utf8(bytes).map_err(io::Error::other)?;
    // Text in quotes may span lines, and must not depend on how the file was saved.
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot read {}: {error}", path.display()))
}

/// The file that the rule file `from` means by `name`.
pub(super) fn beside(from: &Path, name: &str) -> PathBuf {
    from.parent().unwrap_or(Path::new("")).join(name)
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// The rule files of a folder, in name order. Each folder that is listed is added to `listed`.
///
/// Metron's own config folder has `global.json` at the top, and the sensors in `enrichments`.
pub(super) fn rule_files(
    folder: &Path,
    listed: &mut Vec<PathBuf>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut list = |folder: &Path| {
        listed.push(folder.to_owned());
        directly_in(folder).map_err(|error| unreadable(folder, &error))
    };
    let mut files = list(folder)?;
    let enrichments = folder.join("enrichments");
    if enrichments.is_dir() && (files.is_empty() || folder.join("global.json").is_file()) {
        files.extend(list(&enrichments)?);
    }
    files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    Ok(files)
}

fn directly_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        let is_hidden = entry.file_name().as_encoded_bytes()[0] == b'.';
        let is_rules = has_extension(&path, "stellar") || has_extension(&path, "json");
        if is_rules && !is_hidden && !path.is_dir() {
            files.push(path);
        }
    }
    Ok(files)
}
