//! Running whole logs, as `run` does files: first the events, then the trackers in time order.

use std::sync::Arc;

use indexmap::IndexSet;

use super::reader::Unread;
use crate::engine::{
    BatchResults, Counters, Derived, Engine, Evaluation, Handle, Tracked, TrackerRunner,
};
use crate::formats::{Origin, Record};
use crate::track::{Sorter, SpillError, State};

/// The low bits of an observation's tag are its event's line, and the rest the number of the file.
const LINE_BITS: u32 = 40;

pub(super) struct Replay {
    pub engine: Engine,
    handle: Handle,
    results: BatchResults,
    sorter: Result<Sorter, SpillError>,
    files: IndexSet<String>,
}

impl Replay {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            handle: engine.handle(),
            results: BatchResults::default(),
            sorter: Ok(Sorter::default()),
            files: IndexSet::new(),
        }
    }

    /// Gives `see` each event as it comes out, with the position of its record.
    pub fn run_batch(
        &mut self,
        records: &[Record<'_>],
        unread: &mut Unread,
        mut see: impl FnMut(usize, &Evaluation<'_>),
    ) {
        let numbered =
            records.iter().enumerate().map(|(position, record)| Numbered(position, *record));
        self.handle.run_batch(numbered, &mut self.results, |Numbered(position, _), evaluation| {
            see(position, evaluation);
            false
        });
        let mut start = 0;
        for (Record { origin, .. }, done) in records.iter().zip(&self.results.records) {
            if let Err(reason) = &done.result {
                unread.reject(*origin, reason);
            }
            let mut own =
                std::mem::replace(&mut start, done.observations_end)..done.observations_end;
            let (Ok(sorter), false) = (&mut self.sorter, own.is_empty()) else { continue };
            let file = (self.files.get_index_of(origin.file))
                .unwrap_or_else(|| self.files.insert_full(origin.file.to_owned()).0);
            let tag = (file as u64) << LINE_BITS | origin.line;
            if let Err(error) =
                own.try_for_each(|it| sorter.push(self.results.observations.get(it), tag))
            {
                self.sorter = Err(error);
            }
        }
    }

    /// Gives `see` what the trackers make of the events, with the place of the one that caused it.
    pub fn finish(
        &mut self,
        unread: &mut Unread,
        mut see: impl FnMut(Origin<'_>, Tracked<'_, '_>),
    ) -> Counters {
        let mut trackers = TrackerRunner::new(Arc::new(self.engine.clone()));
        let mut state = State::default();
        state.expect_order();
        let sorter = std::mem::replace(&mut self.sorter, Ok(Sorter::default()));
        let drained = sorter.and_then(|sorter| {
            sorter.drain(|observations, tags| {
                trackers.run(&mut state, observations, Derived::Add, &mut |position, tracked| {
                    let file = &self.files[(tags[position] >> LINE_BITS) as usize];
                    let origin = Origin { file, line: tags[position] % (1 << LINE_BITS) };
                    match tracked {
                        Tracked::Rejected(_, reason) => unread.reject(origin, reason),
                        tracked => see(origin, tracked),
                    }
                })
            })
        });
        let problem = |cause| format!("cannot write {}: {cause}", SpillError::place());
        unread.unreadable_inputs.extend(drained.err().map(problem));
        trackers.count_losses(&mut state);
        let mut counters = trackers.take_counters();
        counters.add(self.handle.take_counters());
        counters
    }
}

#[derive(Clone, Copy)]
struct Numbered<'r>(usize, Record<'r>);

impl<'r> From<Numbered<'r>> for crate::engine::Input<'r> {
    fn from(Numbered(_, record): Numbered<'r>) -> Self {
        record.into()
    }
}
