//! Reading the alerts of an earlier run.

use serde::Serialize;

use super::AlertTable;
use super::alert::Conclusions;
use crate::authoring::reader::{EventReader, Unread};
use crate::formats::Events;

/// What the output of an earlier run held.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ScoredLog {
    /// Its events and findings.
    pub events: u64,
    /// Those that are alerts.
    pub alerts: u64,
    /// Those that the run rejected, or on which something failed.
    pub unchecked: u64,
    /// What could not be read now.
    #[serde(flatten)]
    pub unread: Unread,
}

/// Adds the alerts among `events` to `table`. `progress` is called after each batch.
pub fn read_scored(
    events: Events,
    table: &mut AlertTable,
    mut progress: impl FnMut(),
) -> ScoredLog {
    let mut log = ScoredLog::default();
    let mut reader = EventReader::new(events);
    while reader.next_batch(|records, unread| {
        for record in records {
            let added = match record.event {
                Ok(line) => log.add(&String::from_utf8_lossy(line), table),
                Err(rejection) => Err(rejection.message.to_owned()),
            };
            added.unwrap_or_else(|reason| unread.reject(record.origin, reason));
        }
    }) {
        progress();
    }
    ScoredLog { unread: reader.unread, ..log }
}

impl ScoredLog {
    fn add(&mut self, line: &str, table: &mut AlertTable) -> Result<(), String> {
        let conclusions = Conclusions::of(line).map_err(|error| error.to_string())?;
        self.events += 1;
        self.unchecked += u64::from(conclusions.is_unchecked());
        if let Some(alert) = conclusions.alert() {
            self.alerts += 1;
            table.add(&alert);
        }
        Ok(())
    }
}
