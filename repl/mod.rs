//! `sidereal repl`.

mod commands;
mod complete;
mod editor;
mod entries;
mod manual;
mod reports;
mod shell;

use std::io::{self, BufRead, IsTerminal};
use std::path::{Path, PathBuf};

use sidereal::{Diagnostic, OwnedValue, Value};

use super::options::InputOptions;
use super::{Options, Outcome, Status};
use entries::Pending;
use shell::Shell;

#[derive(clap::Args)]
pub struct Arguments {
    /// Load these logs, as `%load` does
    #[arg(long, value_name = "FILE|DIR", num_args = 1..)]
    events: Vec<PathBuf>,

    #[command(flatten)]
    reading: InputOptions,

    /// Choose this sensor, as `%sensor` does
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    /// A JSON file whose keys become variables
    #[arg(short, long, value_name = "FILE")]
    variables: Option<PathBuf>,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut shell = Shell::new(options.config(), is_interactive);
    shell.reading = arguments.reading;
    if let Some(path) = &arguments.variables {
        set_variables(&mut shell, path)?;
    }
    shell.session.choose_sensor(arguments.sensor.as_deref())?;
    if !arguments.events.is_empty() {
        shell.load(&arguments.events)?;
    }
    if is_interactive { editor::interact(shell) } else { read_script(shell) }
}

/// Fails at the end if any entry did.
fn read_script(mut shell: Shell) -> Outcome {
    let mut pending = Pending::default();
    for line in io::stdin().lock().split(b'\n') {
        if let Some(entry) =
            pending.push(String::from_utf8_lossy(&line?).trim_start_matches('\u{feff}'))
        {
            shell.take(&entry)?;
        }
        if shell.is_done {
            break;
        }
    }
    shell.take(&pending.finish())?;
    Ok(if shell.has_failed { Status::Failure } else { Status::Success })
}

fn set_variables(shell: &mut Shell, path: &Path) -> Result<(), Diagnostic> {
    let problem = |why: &dyn std::fmt::Display| {
        Diagnostic::error(format_args!("cannot read variables from {}: {why}", path.display()))
    };
    let bytes = std::fs::read(path).map_err(|error| problem(&error))?;
    let (json, ..) = shell.settings.encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes);
    let all = OwnedValue::from_json(&json).map_err(|error| problem(&error))?;
    let Value::Map(all) = all.get() else { return Err(problem(&"it is not a JSON object")) };
    for (name, value) in all.iter() {
        shell.session.set_variable(name, OwnedValue::new(*value));
    }
    Ok(())
}
