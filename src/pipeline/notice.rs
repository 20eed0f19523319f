//! What a long run has to tell its user as it goes.

use std::fmt;

use crate::diagnostic::{Diagnostic, Diagnostics, printable};

/// Something that happened beside the events. `{:#}` shows it in colour.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// Something is amiss, and the run goes on.
    Problem(Diagnostic),
    /// New rules, tables or databases are in force.
    Reloaded,
    /// The new version is broken, so the old one stays in force.
    ReloadFailed(Diagnostics),
    /// The new version is still broken, and the old rules have taken up new tables or databases.
    Refreshed,
    /// The tracker of this name has a new key, window or aggregates, and so starts empty.
    TrackerReset(String),
    /// What a Kafka worker has just done, such as taking over partitions.
    Progress(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Problem(problem) => problem.fmt(f),
            Self::Progress(message) => f.write_str(&printable(message)),
            Self::Reloaded => f.write_str("reloaded the rules and their data"),
            Self::Refreshed => f.write_str("gave new data to the previous rules"),
            Self::ReloadFailed(problems) => {
                problems.fmt(f)?;
                f.write_str("\n")?;
                Diagnostic::warning("the reload failed, so the previous version stays in force")
                    .fmt(f)
            }
            Self::TrackerReset(name) => write!(
                f,
                "the tracker `{}` was reset, because its key, window or aggregates changed",
                printable(name)
            ),
        }
    }
}
