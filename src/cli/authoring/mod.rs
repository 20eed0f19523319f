//! The commands for rule authors.

pub mod backtest;
mod check;
pub mod explain;
mod fmt;
mod init;
mod junit;
pub mod style;
pub mod test;

use std::io;

use super::{Options, Outcome, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Look for mistakes in the rules
    Check(check::Arguments),
    /// Run the `test` blocks of the rules
    Test(test::Arguments),
    /// Format rule files
    Fmt(fmt::Arguments),
    /// Show what the rules do with one event, and why
    Explain(explain::Arguments),
    /// Count what the rules do with many events
    Backtest(backtest::Arguments),
    /// Write the packaged sensors to a folder, to be edited
    Init(init::Arguments),
}

pub fn run(command: Command, options: &Options) -> Outcome {
    match command {
        Command::Check(arguments) => check::run(arguments, options),
        Command::Test(arguments) => test::run(arguments, options),
        Command::Fmt(arguments) => fmt::run(arguments, options),
        Command::Explain(arguments) => explain::run(arguments, options),
        Command::Backtest(arguments) => backtest::run(arguments, options),
        Command::Init(arguments) => init::run(arguments),
    }
}

/// A reader who left early does not turn a failure into a success.
fn conclude(passes: bool, printed: io::Result<()>) -> Outcome {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if passes { Status::Success } else { Status::Failure }),
    }
}
