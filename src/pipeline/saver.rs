//! Saving the trackers and the positions in the input as one, behind the output.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::WriteError;
use super::saved::Folder;
use super::threads::Shared;

pub(super) struct Saver {
    folder: Arc<Folder>,
    /// It ends with the run, though a thread may go on waiting for input.
    _lock: File,
    every: Duration,
    last: Instant,
    /// The revision of the positions on disk, unless observations wait there too.
    revision: Option<u64>,
}

impl Saver {
    pub fn new(folder: Arc<Folder>, lock: File, every: Duration, has_held: bool) -> Self {
        Self {
            folder,
            _lock: lock,
            every,
            last: Instant::now(),
            revision: (!has_held).then_some(0),
        }
    }

    pub fn is_due(&self) -> bool {
        self.last.elapsed() >= self.every
    }

    /// Saves the state as it is between two batches. Observations that wait to be sorted are a part
    /// of it, which only the last save of a run can take.
    pub fn save(&mut self, shared: &Shared, is_last: bool) -> Result<(), WriteError> {
        self.last = Instant::now();
        let (batches, ticket, positions) = {
            let mut tickets = shared.tickets.lock().unwrap();
            let has_moved = is_last || self.revision != Some(tickets.positions.revision);
            (tickets.output, tickets.next_tracking(), has_moved.then(|| tickets.positions.clone()))
        };
        let engine = shared.engine.current();
        let mut revision = self.revision;
        let drafts = shared.tracking.in_turn(ticket, |tracking| {
            if tracking.holds_observations() && !is_last {
                return Ok(Vec::new());
            }
            let mut drafts = self.folder.draft(&tracking.state, &engine)?;
            if let Some(positions) = positions
                && (revision != Some(positions.revision) || tracking.holds_observations())
            {
                drafts.push(self.folder.draft_inputs(&positions, tracking.take_held())?);
                revision = Some(positions.revision);
            }
            Ok::<_, WriteError>(drafts)
        })?;
        // State that is ahead of the output would keep what is lost from being made again.
        if !drafts.is_empty() && shared.output.wait_for(batches, self.every) == Some(true) {
            match shared.output.sync() {
                Err(error) if !is_last => {
                    shared.fail(error);
                    return Ok(());
                }
                synced => synced?,
            }
            self.folder.commit(drafts)?;
            self.revision = revision;
        }
        Ok(())
    }
}
