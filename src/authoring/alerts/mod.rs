//! Alerts for a person: reading them from the engine's output, and folding repeats into rows.

mod alert;
mod scored;
mod table;

pub use alert::{Alert, MatchedRule};
pub use scored::{ScoredLog, read_scored};
pub use table::{AlertRow, AlertTable, Grouping, Member};
