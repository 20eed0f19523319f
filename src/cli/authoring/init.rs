//! `sidereal init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sidereal::Diagnostic;
use sidereal::authoring::packaged_rules;

use super::style::{self, PLAIN, paint};
use crate::cli::{Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder, which is made if need be. No file in it is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: Arguments) -> Outcome {
    let files = packaged_rules().iter().map(|(name, text)| (folder.join(name), *text));
    // Half of one version beside half of another might not load, so a clash stops everything.
    let (present, missing): (Vec<_>, Vec<_>) =
        files.partition(|(path, _)| path.is_symlink() || path.exists());
    let differs = |(path, text): &&(PathBuf, &str)| {
        fs::read(path).ok().is_none_or(|it| it != text.as_bytes())
    };
    if let Some((path, _)) = present.iter().find(differs) {
        let problem = Diagnostic::error(format_args!("refusing to overwrite {}", path.display()));
        return Err(problem.help("nothing was written; name another folder").into());
    }
    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    for (path, text) in &missing {
        create(path, text).map_err(|error| unwritable(path, &error))?;
    }
    let folder = paint(PLAIN, folder.display());
    style::print(|out| {
        writeln!(out, "wrote the packaged sensors to {folder}")?;
        writeln!(out, "set HOME in common.stellar to your networks, then try:")?;
        writeln!(out, "  sidereal test --rules {folder}\n  sidereal backtest --rules {folder} LOG")
    })?;
    Ok(Status::Success)
}

/// A file that is cut short would pass for the user's own edit, so none is left behind.
fn create(path: &Path, text: &str) -> io::Result<()> {
    File::create_new(path)?.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot write {}: {error}", path.display()))
}
