//! Running whole logs, as `run` does files: first the events, then the trackers in time order.

use std::sync::Arc;

use indexmap::IndexSet;

use super::reader::Unread;
use crate::diagnostic::Diagnostic;
use crate::engine::{
    BatchResults, Counters, Derived, Engine, Evaluation, Handle, Tracked, TrackerRunner,
};
use crate::formats::{Origin, Record};
use crate::track::{Sorter, SpillError, State};

/// The low bits of an observation's tag are its event's line, and the rest the number of the file.
const LINE_BITS: u32 = 40;

/// Runs batches of events on one thread.
pub(super) struct BatchRunner {
    handle: Handle,
    results: BatchResults,
}

impl BatchRunner {
    pub fn new(engine: &Engine) -> Self {
        Self { handle: engine.handle(), results: BatchResults::default() }
    }

    /// Gives `see` each event as it comes out, with the position of its record.
    pub fn run(&mut self, records: &[Record<'_>], mut see: impl FnMut(usize, &Evaluation<'_>)) {
        let numbered =
            records.iter().enumerate().map(|(position, record)| Numbered(position, *record));
        self.handle.run_batch(numbered, &mut self.results, |Numbered(position, _), evaluation| {
            see(position, evaluation);
            false
        });
    }
}

/// Holds the observations of all batches until the input ends.
pub(super) struct Replay {
    pub engine: Engine,
    sorter: Result<Sorter, SpillError>,
    files: IndexSet<String>,
    counters: Counters,
}

impl Replay {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            sorter: Ok(Sorter::default()),
            files: IndexSet::new(),
            counters: Counters::default(),
        }
    }

    /// Takes what `runner` has just made of `records`. Batches must come in the order of the input.
    pub fn add(&mut self, runner: &BatchRunner, records: &[Record<'_>], unread: &mut Unread) {
        let BatchResults { records: results, observations, .. } = &runner.results;
        let mut start = 0;
        for (Record { origin, .. }, done) in records.iter().zip(results) {
            if let Err(reason) = &done.result {
                unread.reject(*origin, reason);
            }
            let mut own =
                std::mem::replace(&mut start, done.observations_end)..done.observations_end;
            let (Ok(sorter), false) = (&mut self.sorter, own.is_empty()) else { continue };
            let file = match self.files.last() {
                Some(last) if last == origin.file => self.files.len() - 1,
                _ => self.files.insert_full(origin.file.to_owned()).0,
            };
            let tag = (file as u64) << LINE_BITS | origin.line;
            if let Err(error) = own.try_for_each(|it| sorter.push(observations.get(it), tag)) {
                self.sorter = Err(error);
            }
        }
    }

    /// Takes the counts of a runner that has run its last batch.
    pub fn count(&mut self, mut runner: BatchRunner) {
        self.counters.add(runner.handle.take_counters());
    }

    /// Gives `see` what the trackers make of the events, with the place of the one that caused it.
    pub fn finish(
        self,
        unread: &mut Unread,
        mut see: impl FnMut(Origin<'_>, Tracked<'_, '_>),
    ) -> Counters {
        let Self { engine, sorter, files, mut counters } = self;
        let see = |tag: u64, tracked: Tracked<'_, '_>| {
            let file = &files[(tag >> LINE_BITS) as usize];
            let origin = Origin { file, line: tag % (1 << LINE_BITS) };
            match tracked {
                Tracked::Rejected(_, reason) => unread.reject(origin, reason),
                tracked => see(origin, tracked),
            }
        };
        let tracked = sorter.and_then(|it| run_trackers(engine, it, &mut counters, || true, see));
        let problem = |cause| format!("cannot write {}: {cause}", SpillError::place());
        unread.unreadable_inputs.extend(tracked.err().map(problem));
        counters
    }
}

/// Runs trackers with an empty state on the sorted observations, for as long as `goes_on`. `see`
/// gets what comes of each, after its tag. Gives the warnings of what was lost for lack of memory.
pub(super) fn run_trackers(
    engine: Engine,
    sorter: Sorter,
    counters: &mut Counters,
    goes_on: impl Fn() -> bool,
    mut see: impl FnMut(u64, Tracked<'_, '_>),
) -> Result<Vec<Diagnostic>, SpillError> {
    let mut trackers = TrackerRunner::new(Arc::new(engine));
    let mut state = State::default();
    state.expect_order();
    let drained = sorter.drain(|observations, tags| {
        trackers.run(&mut state, observations, Derived::Add, &mut |at, it| see(tags[at], it));
        goes_on()
    });
    let losses = trackers.count_losses(&mut state);
    counters.add(trackers.take_counters());
    drained.map(|()| losses)
}

#[derive(Clone, Copy)]
struct Numbered<'r>(usize, Record<'r>);

impl<'r> From<Numbered<'r>> for crate::engine::Input<'r> {
    fn from(Numbered(_, record): Numbered<'r>) -> Self {
        record.into()
    }
}
