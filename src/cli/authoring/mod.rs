//! The commands for rule authors.

pub mod backtest;
mod check;
pub mod explain;
mod fmt;
mod init;
mod junit;
mod samples;
pub mod test;

use std::io;

use super::{Options, Outcome, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Validate and lint the rules
    Check(check::Arguments),
    /// Run the `test` blocks of the rules
    Test(test::Arguments),
    /// Format rule files
    Fmt(fmt::Arguments),
    /// Show why each rule did or did not fire on one event
    Explain(explain::Arguments),
    /// Count each rule's hits on past logs, or compare two versions of the rules
    Backtest(backtest::Arguments),
    /// Copy the packaged sensors' rule files to a folder, to read or edit them
    Init(init::Arguments),
    /// Write a sample log, threat feed and GeoIP databases to a folder, to try Sidereal on
    Samples(samples::Arguments),
}

pub fn run(command: Command, options: &Options) -> Outcome {
    match command {
        Command::Check(arguments) => check::run(arguments, options),
        Command::Test(arguments) => test::run(arguments, options),
        Command::Fmt(arguments) => fmt::run(arguments, options),
        Command::Explain(arguments) => explain::run(arguments, options),
        Command::Backtest(arguments) => backtest::run(arguments, options),
        Command::Init(arguments) => init::run(arguments),
        Command::Samples(arguments) => samples::run(arguments),
    }
}

/// A reader who left early does not turn a failure into a success.
fn conclude(passes: bool, printed: io::Result<()>) -> Outcome {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if passes { Status::Success } else { Status::Failure }),
    }
}
