//! `sidereal fmt`.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sidereal::Diagnostic;
use sidereal::authoring::{format, replace_file};

use crate::cli::outcome::show_error;
use crate::cli::style::{self, PLAIN, paint};
use crate::cli::{Options, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, or folders to search; `-` formats standard input [default: --rules, or else the
    /// current folder]
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,

    /// Write nothing, and exit with 1 if a file is not formatted
    #[arg(long)]
    check: bool,
}

pub fn run(Arguments { mut paths, check }: Arguments, options: &Options) -> Outcome {
    if paths.is_empty() {
        paths.push(options.rules.clone().unwrap_or_else(|| ".".into()));
    }
    let mut files = Vec::new();
    for path in paths {
        let found = rule_files(&path).map_err(|error| failed("read", &path, &error))?;
        if found.is_empty() {
            return Err(format!("found no .stellar file at {}", path.display()).into());
        }
        files.extend(found);
    }
    let mut passes = true;
    let mut changed = Vec::new();
    for file in files {
        match format_file(&file, check) {
            Ok(is_named) => changed.extend(is_named.then_some(file)),
            Err(error) => {
                show_error(&*error);
                passes = false;
            }
        }
    }
    let verb = if check { "would format" } else { "formatted" };
    let printed = style::print(|out| {
        changed.iter().try_for_each(|file| writeln!(out, "{verb} {}", paint(PLAIN, file.display())))
    });
    super::conclude(passes && (!check || changed.is_empty()), printed)
}

/// The `.stellar` files at or under `path`, in name order. The search leaves out what is hidden, and
/// follows no link to a folder.
fn rule_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path == "-" || !path.metadata()?.is_dir() {
        return Ok(Vec::from_iter((path == "-" || is_stellar(path)).then(|| path.to_owned())));
    }
    let mut files = Vec::new();
    for entry in path.read_dir()? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(rule_files(&entry.path())?);
        } else if is_stellar(&entry.path()) {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

fn is_stellar(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("stellar"))
}

/// Tells whether the report should name the file.
fn format_file(file: &Path, check: bool) -> Result<bool, Box<dyn Error>> {
    let is_stdin = file == "-";
    let text = if is_stdin { io::read_to_string(io::stdin()) } else { fs::read_to_string(file) };
    let text = text.map_err(|error| failed("read", file, &error))?;
    let formatted = format(&file.display().to_string(), &text)?;
    if is_stdin && !check {
        io::stdout().write_all(formatted.as_bytes())?;
        return Ok(false);
    }
    if formatted != text && !check {
        replace_file(file, &formatted).map_err(|error| failed("write", file, &error))?;
    }
    Ok(formatted != text)
}

fn failed(action: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot {action} {}: {error}", path.display()))
}
