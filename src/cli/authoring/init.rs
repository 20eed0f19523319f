//! `sidereal init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sidereal::Diagnostic;
use sidereal::authoring::packaged_rules;

use crate::cli::style::{self, PLAIN, paint};
use crate::cli::{Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder, which is created if missing. No file in it is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: Arguments) -> Outcome {
    write_new(&folder, packaged_rules())?;
    let folder = paint(PLAIN, folder.display());
    style::print(|out| {
        writeln!(out, "wrote the packaged sensors to {folder}")?;
        writeln!(out, "set HOME in common.stellar to your networks, then try:")?;
        writeln!(out, "  sidereal test --rules {folder}\n  sidereal backtest --rules {folder} LOG")
    })?;
    Ok(Status::Success)
}

/// Writes the files that the folder lacks. Half of one version beside half of another might not
/// load, so nothing is written if a file is there with other contents.
pub fn write_new(folder: &Path, files: &[(&str, impl AsRef<[u8]>)]) -> Result<(), Diagnostic> {
    let files = files.iter().map(|(name, contents)| (folder.join(name), contents.as_ref()));
    let (present, missing): (Vec<_>, Vec<_>) =
        files.partition(|(path, _)| path.is_symlink() || path.exists());
    let differs =
        |(path, contents): &&(PathBuf, &[u8])| fs::read(path).ok().is_none_or(|it| it != *contents);
    if let Some((path, _)) = present.iter().find(differs) {
        let problem = Diagnostic::error(format_args!("refusing to overwrite {}", path.display()));
        return Err(problem.help("nothing was written; name another folder"));
    }
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    for (path, contents) in &missing {
        create(path, contents).map_err(|error| unwritable(path, &error))?;
    }
    Ok(())
}

/// A file that is cut short would pass for the user's own edit, so none is left behind.
fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    File::create_new(path)?.write_all(contents).inspect_err(|_| _ = fs::remove_file(path))
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot write {}: {error}", path.display()))
}
