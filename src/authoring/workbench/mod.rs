//! What `sidereal serve` shows: rules that are being edited, run on logs that are held in memory.
//!
//! A [`Project`] loads [`Rules`], with or without [`Drafts`]. Those give a [`Run`] over a
//! [`Corpus`], and two runs differ by an [`Effect`].

mod additions;
mod catalogue;
mod detail;
mod effect;
mod logs;
mod project;
mod rules;
mod run;
mod search;
mod sigma;

pub use additions::Addition;
pub use catalogue::{DeclaredTable, Item, SensorSummary};
pub use detail::{Detail, Excerpt, RuleDetail, fields};
pub use effect::{AlertChange, AlertChanges, Effect};
pub use project::{Drafts, Project, RuleFile};
pub use rules::{EventQuery, Rules};
pub use run::Run;
pub use search::{AlertQuery, Found, FoundRow, Timeline};

use crate::diagnostic::Diagnostics;

pub use crate::authoring::corpus::Corpus;

/// Tells long work that nobody waits for it any more.
pub type Cancel<'c> = &'c (dyn Fn() -> bool + Sync);

/// Why a question has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// Rules or an expression do not load.
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    /// What it names does not exist.
    #[error("{0}")]
    Missing(String),
    /// It would touch a file that is not for the workbench to write.
    #[error("{0}")]
    Forbidden(String),
    /// Something else has changed the file.
    #[error("{0}")]
    Conflict(String),
    /// It cannot be done, for this reason.
    #[error("{0}")]
    Failed(String),
    /// Its [`Cancel`] has held.
    #[error("it was cancelled")]
    Cancelled,
}

impl Refusal {
    /// For `map_err`.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}
