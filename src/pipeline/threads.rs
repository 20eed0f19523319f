//! One thread's loop: read a batch, run it, track it, write it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::insertions::{Insertions, Place, Selection};
use super::ordered_lock::{OrderedLock, Ticket};
use super::output::{Lines, Sequencer};
use super::tracking::Tracking;
use super::{LiveEngine, Notice, Summary, WriteError};
use crate::diagnostic::Diagnostic;
use crate::engine::{BatchResults, Engine, Handle};
use crate::formats::{Batch, Events, Positions, ReadAhead, Skipped, Stop};

/// What the workers of one run share.
pub(super) struct Shared {
    pub input: Mutex<Events>,
    pub read_ahead: Option<Arc<ReadAhead>>,
    pub tickets: Mutex<Tickets>,
    pub engine: LiveEngine,
    pub tracking: OrderedLock<Tracking>,
    pub output: Sequencer,
    pub selection: Selection,
    pub stop: Arc<Stop>,
    pub input_has_ended: AtomicBool,
    pub write_error: Mutex<Option<WriteError>>,
    pub notify: Arc<dyn Fn(Notice) + Send + Sync>,
}

/// The next places in the order of the output and at the trackers. They lie outside the input's lock,
/// which a worker holds for as long as a pipe is quiet.
#[derive(Default)]
pub(super) struct Tickets {
    pub output: Ticket,
    pub tracking: Ticket,
    /// The run has ended, and a read that returns now is too late.
    pub is_closed: bool,
    /// How far the inputs are read with the batches that have a place.
    pub positions: Positions,
    pub skipped: Skipped,
}

impl Tickets {
    pub fn next_output(&mut self) -> Ticket {
        self.output += 1;
        self.output - 1
    }

    pub fn next_tracking(&mut self) -> Ticket {
        self.tracking += 1;
        self.tracking - 1
    }
}

/// A batch's places in line, and the version that all its events see.
struct Turn {
    output: Ticket,
    /// Without trackers, no worker need wait for another.
    tracking: Option<Ticket>,
    engine: Arc<Engine>,
}

/// What a worker keeps between batches. It is locked only while a batch is run, so that the counts
/// can be collected from a worker that is stuck in a read.
#[derive(Default)]
pub(super) struct ThreadState {
    handle: Option<(Arc<Engine>, Handle)>,
    summary: Summary,
    results: BatchResults,
}

impl Shared {
    pub fn work(&self, worker: &Mutex<ThreadState>) {
        let mut batch = Batch::default();
        let mut lines = Lines::default();
        while let Some(turn) = self.read(&mut batch, worker) {
            worker.lock().unwrap().run(self, &turn, &mut batch, &mut lines);
            self.output.submit(turn.output, &mut lines, |error| self.fail(error));
        }
    }

    /// Ends the run with the first such error.
    pub fn fail(&self, error: WriteError) {
        self.stop.request();
        self.write_error.lock().unwrap().get_or_insert(error);
    }

    fn read(&self, batch: &mut Batch, worker: &Mutex<ThreadState>) -> Option<Turn> {
        self.read_ahead.iter().for_each(|files| files.advance());
        let mut input = self.input.lock().unwrap();
        while !self.input_has_ended.load(Ordering::Relaxed) {
            let filled = input.fill(batch);
            let mut tickets = self.tickets.lock().unwrap();
            if tickets.is_closed {
                break;
            }
            tickets.positions.apply(input.take_changes());
            tickets.skipped = input.skipped();
            match filled {
                Ok(true) => return Some(self.take_turn(&mut tickets)),
                // A terminal would wait for more after its end of input.
                Ok(false) => self.input_has_ended.store(true, Ordering::Relaxed),
                Err(error) => {
                    drop(tickets);
                    worker.lock().unwrap().summary.unreadable_inputs += 1;
                    (self.notify)(Notice::Problem(Diagnostic::error(error)));
                }
            }
        }
        None
    }

    fn take_turn(&self, tickets: &mut Tickets) -> Turn {
        // Chosen under the lock, so that a later batch never has an older version.
        let engine = self.engine.current();
        let tracking = engine.plans().next().map(|_| tickets.next_tracking());
        Turn { output: tickets.next_output(), tracking, engine }
    }
}

impl ThreadState {
    fn run(&mut self, shared: &Shared, turn: &Turn, batch: &mut Batch, lines: &mut Lines) {
        let outdated = self.handle.take_if(|(engine, _)| !Arc::ptr_eq(engine, &turn.engine));
        if let Some((_, mut handle)) = outdated {
            self.summary.counters.add(handle.take_counters());
        }
        let (_, handle) =
            self.handle.get_or_insert_with(|| (Arc::clone(&turn.engine), turn.engine.handle()));

        let results = &mut self.results;
        let mut rejected = Vec::new();
        handle.run_batch_with_salvage(
            batch.records(),
            results,
            |_, evaluation| shared.selection.keeps(evaluation),
            |record| rejected.push_mut(record).salvage(),
        );
        std::mem::swap(&mut lines.events, &mut results.lines);
        let after = |record: usize| Place { record, offset: results.records[record].line_end };
        let mut insertions =
            Insertions::new(shared.selection, turn.output, &mut self.summary, lines);
        let reasons = results.records.iter().enumerate();
        let reasons = reasons.filter_map(|(at, done)| Some((at, done.result.as_ref().err()?)));
        for (record, (position, reason)) in rejected.into_iter().zip(reasons) {
            let raw = record.event.unwrap_or_else(|rejection| rejection.raw);
            insertions.reject(after(position), reason, record.origin, raw);
        }
        if let Some(ticket) = turn.tracking {
            let added = shared.tracking.in_turn(ticket, |tracking| {
                tracking.add(&turn.engine, &results.observations, &mut |position, tracked| {
                    insertions.add_tracked(after(results.record_of(position)), tracked);
                })
            });
            added.unwrap_or_else(|error| shared.fail(error));
        }
        insertions.apply();
    }

    pub fn take_summary(&mut self) -> Summary {
        if let Some((_, handle)) = &mut self.handle {
            self.summary.counters.add(handle.take_counters());
        }
        std::mem::take(&mut self.summary)
    }
}
