//! Tables that are published to a compacted topic, and that each worker mirrors into its store.
//!
//! One partition is the catalogue: a small record for each feed and each ignored key. The other
//! holds the rows, in pieces that are keyed by their load. One transaction writes a load's pieces,
//! then its record in the catalogue, and deletes the pieces of the load that it replaces. So a load
//! is seen whole or not at all, and a worker that starts reads only the rows that it lacks.

mod catalogue;
mod mirror;
mod publish;
mod rows;

pub(super) use mirror::Mirror;
pub use publish::{SharedLoad, SharedTables};

use super::failure::{Failure, Result};
use super::topics::TopicAdmin;
use crate::diagnostic::Diagnostic;
use crate::tables::TableError;

const CATALOGUE: i32 = 0;
const ROWS: i32 = 1;

pub(super) fn create_topic(admin: &mut TopicAdmin<'_>, topic: &str) -> Result<()> {
    admin.internal(topic, [CATALOGUE, ROWS].len(), "compact")
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Self {
        Diagnostic::error(error).into()
    }
}
