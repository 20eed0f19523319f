//! Files of records that replace their predecessors all together, or not at all.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use super::WriteError;
use crate::track::FormatError;

/// While this file exists, the drafts that it names are whole and have yet to be renamed.
const COMMIT: &str = ".commit";

/// A file's next version, under another name: a header, and one zstd frame with a checksum that
/// holds each record after its length.
pub(in crate::pipeline) struct Draft {
    out: BufWriter<zstd::Encoder<'static, File>>,
    names: [String; 2],
    path: PathBuf,
    is_committed: bool,
    /// For a tracker's file, its name and what it holds.
    pub(super) tracker: Option<(String, super::Version)>,
}

impl Draft {
    /// `names` are its own and that of the file which it is to replace.
    pub(super) fn write(
        folder: &Path,
        names: [String; 2],
        header: &[u8],
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<Self, WriteError> {
        let [path, target] = names.each_ref().map(|name| folder.join(name));
        let write = || {
            let out = BufWriter::new(zstd::Encoder::new(File::create(&path)?, 1)?);
            let mut draft = Self { out, names, path, is_committed: false, tracker: None };
            draft.out.get_mut().include_checksum(true)?;
            draft.out.get_mut().get_mut().write_all(header)?;
            fill(&mut draft).map(|()| draft)
        };
        write().map_err(failed(&target))
    }

    pub(super) fn push(&mut self, record: &[u8]) -> io::Result<()> {
        self.out.write_all(&(record.len() as u32).to_le_bytes())?;
        self.out.write_all(record)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()?;
        self.out.get_mut().do_finish()?;
        self.out.get_ref().get_ref().sync_all()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_committed {
            // The next draft replaces it in any case.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Puts the drafts in the place of the saved files, once all are safely on disk.
pub(super) fn commit(folder: &Path, drafts: &mut [Draft]) -> Result<(), WriteError> {
    for draft in &mut *drafts {
        draft.finish().map_err(failed(&folder.join(&draft.names[1])))?;
    }
    let list: String = drafts.iter().map(|draft| draft.names.join(" ") + "\n").collect();
    let decide = || {
        let path = folder.join(".commit-draft");
        let mut file = File::create(&path)?;
        file.write_all(list.as_bytes())?;
        file.sync_all()?;
        sync(folder)?;
        fs::rename(path, folder.join(COMMIT))
    };
    decide().map_err(failed(folder))?;
    drafts.iter_mut().for_each(|draft| draft.is_committed = true);
    complete(folder)
}

/// Completes a commit that has been decided, if there is one. Call it before any other use of the files.
pub(super) fn complete(folder: &Path) -> Result<(), WriteError> {
    let complete = || {
        let Some(list) = found(fs::read_to_string(folder.join(COMMIT)))? else { return Ok(()) };
        sync(folder)?;
        for (draft, target) in list.lines().filter_map(|line| line.split_once(' ')) {
            found(fs::rename(folder.join(draft), folder.join(target)))?;
        }
        sync(folder)?;
        fs::remove_file(folder.join(COMMIT))?;
        sync(folder)
    };
    complete().map_err(failed(folder))
}

/// Reads what follows the header of a file that was a [`Draft`].
pub(super) struct Records(BufReader<zstd::Decoder<'static, BufReader<File>>>);

impl Records {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self(BufReader::new(zstd::Decoder::new(file)?)))
    }

    pub fn has_more(&mut self) -> io::Result<bool> {
        Ok(!self.0.fill_buf().map_err(explained)?.is_empty())
    }

    pub fn read(&mut self, record: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).map_err(explained)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > limit {
            return Err(io::Error::other(FormatError::Damaged));
        }
        record.resize(length, 0);
        self.0.read_exact(record).map_err(explained)
    }
}

pub(super) fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn explained(cause: io::Error) -> io::Error {
    match cause.raw_os_error() {
        Some(_) => cause,
        None => io::Error::other(FormatError::Damaged),
    }
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    |cause| WriteError { name: path.display().to_string(), cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_that_was_cut_short_is_completed_and_a_mere_draft_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let files =
            [("a", "new"), ("b", "old"), ("b.draft", "new"), ("c", "old"), ("c.draft", "new")];
        for (name, text) in files.into_iter().chain([(COMMIT, "a.draft a\nb.draft b\n")]) {
            fs::write(path(name), text).unwrap();
        }
        complete(folder.path()).unwrap();
        assert_eq!(
            ["a", "b", "c"].map(|it| fs::read_to_string(path(it)).unwrap()),
            ["new", "new", "old"]
        );
        assert!(!path(COMMIT).exists());
    }
}
