//! How a command ends.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use sidereal::{Diagnostic, Diagnostics};

/// How a command that could start has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    /// Input was rejected, or a check, test or evaluation failed.
    Failure,
}

/// An error means that the command could not start, or could not go on.
pub type Outcome = Result<Status, Box<dyn Error + Send + Sync>>;

/// Shows an error or a warning on standard error, in colour on a terminal.
pub fn show(problem: &dyn std::fmt::Display) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{problem:#}");
}

/// Shows any error as a diagnostic.
pub fn show_error(error: &(dyn Error + 'static)) {
    if error.is::<Diagnostics>() || error.is::<Diagnostic>() {
        show(&error);
    } else {
        show(&Diagnostic::error(error));
    }
}

pub fn exit(outcome: Outcome) -> ExitCode {
    let error = match outcome {
        Ok(Status::Success) => return ExitCode::SUCCESS,
        Ok(Status::Failure) => return ExitCode::FAILURE,
        Err(error) => error,
    };
    if error
        .downcast_ref()
        .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    show_error(&*error);
    ExitCode::from(2)
}
