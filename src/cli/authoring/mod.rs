//! The commands for rule authors.

mod check;
pub mod style;
mod test;

use std::io;

use super::{Options, Outcome, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Look for mistakes in the rules
    Check(check::Arguments),
    /// Run the `test` blocks of the rules
    Test(test::Arguments),
}

pub fn run(command: Command, options: &Options) -> Outcome {
    match command {
        Command::Check(arguments) => check::run(arguments, options),
        Command::Test(arguments) => test::run(arguments, options),
    }
}

/// A reader who left early does not turn a failure into a success.
fn conclude(passes: bool, printed: io::Result<()>) -> Outcome {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if passes { Status::Success } else { Status::Failure }),
    }
}
