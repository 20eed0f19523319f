//! Finding what a log has been rotated to.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths in the same folder, the log's own aside.
pub(super) fn beside(log: &Path) -> impl Iterator<Item = (PathBuf, fs::DirEntry)> {
    let folder = log.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| (log.with_file_name(entry.file_name()), entry))
        .filter(move |it| it.0 != log)
}

/// Whether `other` is named as a rotation of `log` is: `a.log.1`, `a.log-20240301.gz`, `a.log.old`
/// or `a.2024-03-01.log`. `a-1.log` is not, since it may be another server's.
pub(super) fn has_rotated_name(log: &Path, other: &Path) -> bool {
    let after = |start: Option<&std::ffi::OsStr>| match other
        .file_name()?
        .as_encoded_bytes()
        .strip_prefix(start?.as_encoded_bytes())?
    {
        [b'.' | b'-' | b'_', rest @ ..] => Some(rest),
        _ => None,
    };
    let is_date = |text: &[u8]| {
        let start = text.iter().take_while(|byte| byte.is_ascii_digit() || b"-_.".contains(byte));
        start.filter(|byte| byte.is_ascii_digit()).count() >= 8
    };
    let extension = log.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
    matches!(after(log.file_name()), Some([b'0'..=b'9', ..] | b"old" | b"gz" | b"zst"))
        || after(log.file_stem())
            .is_some_and(|rest| is_date(rest) && String::from_utf8_lossy(rest).contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotation_is_told_from_another_log() {
        let is_rotation = |name: &&str| has_rotated_name(Path::new("a.log"), Path::new(name));
        let rotations =
            ["a.log.1", "a.log.2.gz", "a.log-20240301", "a.log.old", "a.2024-03-01-10.log.gz"];
        assert!(rotations.iter().all(is_rotation));
        assert!(
            !["a-1.log", "a.log.out", "ab.log.1", "a.login", "a-20240301.json"]
                .iter()
                .any(is_rotation)
        );
    }
}
