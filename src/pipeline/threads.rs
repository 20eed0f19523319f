//! One thread's loop: read a batch, run it, track it, write it.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::insertions::Insertions;
use super::ordered_lock::Ticket;
use super::output::{Lines, Sequencer};
use super::shards::{BatchTracker, Shards};
use super::{LiveEngine, Notice, Summary, WriteError, write_rejection};
use crate::diagnostic::Diagnostic;
use crate::engine::{BatchResults, Engine, Handle, Tracked};
use crate::formats::{Batch, Events};

/// What the workers of one run share.
pub(super) struct Shared {
    pub input: Mutex<Events>,
    pub tickets: Mutex<Tickets>,
    pub engine: LiveEngine,
    pub shards: Shards,
    pub output: Sequencer,
    pub alerts_only: bool,
    pub has_rejects_output: bool,
    /// No further read may begin.
    pub is_stopping: AtomicBool,
    pub write_error: Mutex<Option<WriteError>>,
    pub notify: Arc<dyn Fn(Notice) + Send + Sync>,
}

/// The next places in the order of the output and at the shards. They lie outside the input's lock,
/// which a worker holds for as long as a pipe is quiet.
#[derive(Default)]
pub(super) struct Tickets {
    pub output: Ticket,
    pub shards: Ticket,
    /// The run has ended, and a read that returns now is too late.
    pub is_closed: bool,
}

/// A batch's places in line, and the version that all its events see.
struct Turn {
    output: Ticket,
    /// Without trackers, no worker need wait for another.
    shards: Option<Ticket>,
    engine: Arc<Engine>,
}

/// What a worker keeps between batches. It is locked only while a batch is run, so that the counts
/// can be collected from a worker that is stuck in a read.
#[derive(Default)]
pub(super) struct ThreadState {
    handle: Option<(Arc<Engine>, Handle)>,
    summary: Summary,
    results: BatchResults,
    tracker: BatchTracker,
}

impl Shared {
    pub fn work(&self, worker: &Mutex<ThreadState>) {
        let mut batch = Batch::default();
        let mut lines = Lines::default();
        while let Some(turn) = self.read(&mut batch, worker) {
            worker.lock().unwrap().run(self, &turn, &mut batch, &mut lines);
            self.output.submit(turn.output, &mut lines, |error| {
                self.is_stopping.store(true, Ordering::Relaxed);
                *self.write_error.lock().unwrap() = Some(error);
            });
        }
    }

    fn read(&self, batch: &mut Batch, worker: &Mutex<ThreadState>) -> Option<Turn> {
        let mut input = self.input.lock().unwrap();
        while !self.is_stopping.load(Ordering::Relaxed) {
            match input.fill(batch) {
                Ok(true) => return self.take_turn(),
                // A terminal would wait for more after its end of input.
                Ok(false) => self.is_stopping.store(true, Ordering::Relaxed),
                Err(error) => {
                    worker.lock().unwrap().summary.unreadable_inputs += 1;
                    (self.notify)(Notice::Problem(Diagnostic::error(error)));
                }
            }
        }
        None
    }

    fn take_turn(&self) -> Option<Turn> {
        let mut tickets = self.tickets.lock().unwrap();
        if tickets.is_closed {
            return None;
        }
        // Chosen under the lock, so that a later batch never has an older version.
        let engine = self.engine.current();
        let has_trackers = !engine.plans().is_empty();
        let shards = has_trackers.then_some(tickets.shards);
        let turn = Turn { output: tickets.output, shards, engine };
        tickets.output += 1;
        tickets.shards += Ticket::from(has_trackers);
        Some(turn)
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
        handle.run_batch(batch.records(), results, |_, evaluation| {
            evaluation.outcome().is_alert || !shared.alerts_only
        });
        let mut insertions = Insertions::default();
        let mut reject = |insertions: &mut Insertions,
                          place,
                          reason: &dyn Display,
                          origin: &dyn Display,
                          raw: &[u8]| {
            self.summary.reject(turn.output, || format!("{origin}: {reason}"));
            match shared.has_rejects_output {
                true => write_rejection(&mut lines.rejects, reason, origin, raw),
                false => insertions.add(place, |out| write_rejection(out, reason, origin, raw)),
            }
        };
        if results.records.iter().any(|record| record.result.is_err()) {
            for (position, (record, done)) in batch.records().zip(&results.records).enumerate() {
                if let Err(reason) = &done.result {
                    let raw = record.event.unwrap_or_else(|rejection| rejection.raw);
                    reject(&mut insertions, (position, 0), reason, &record.origin, raw);
                }
            }
        }
        if let Some(ticket) = turn.shards {
            self.tracker.run(
                &shared.shards,
                ticket,
                handle,
                &results.observations,
                |position, tracked| {
                    let place = (results.record_of(position), position);
                    match tracked {
                        Tracked::Finding(finding)
                            if finding.outcome().is_alert || !shared.alerts_only =>
                        {
                            insertions.add(place, |out| {
                                out.extend([finding.json(), "\n"].concat().bytes())
                            });
                        }
                        Tracked::Rejected(part, reason) => {
                            reject(
                                &mut insertions,
                                place,
                                &reason,
                                &format_args!("tracker {}", part.name),
                                b"",
                            );
                        }
                        _ => {}
                    }
                },
            );
        }
        insertions.apply(results);
        std::mem::swap(&mut lines.events, &mut results.lines);
    }

    pub fn take_summary(&mut self) -> Summary {
        if let Some((_, handle)) = &mut self.handle {
            self.summary.counters.add(handle.take_counters());
        }
        std::mem::take(&mut self.summary)
    }
}
