//! The first stage: from input records to results and observations.
//!
//! As in a run over files, each thread in turn takes a batch, runs it, and waits for its turn to
//! send the results. The stage has no state, so an aborted transaction leaves nothing to undo.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Scope};

use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::failure::{Failure, Result};
use super::member::{Member, Membership};
use super::reader::BatchReader;
use super::records::ObservationSender;
use super::results::{Envelope, ResultTopics};
use super::topics::TrackerTopics;
use super::worker::StageContext;
use super::writer::Writer;

use crate::engine::{BatchResults, Counters, Engine, Handle};
use crate::pipeline::{OrderedLock, STACK_BYTES, Ticket};

const BATCH_BYTES: usize = 256 << 10;

/// Runs until the worker stops or something fails.
pub(super) fn serve(context: &StageContext<'_>) -> Result<()> {
    let StageContext { connection, worker, metrics, .. } = context;
    let membership = Membership {
        group: &worker.group,
        topics: context.inputs,
        worker: context.id,
        room: context.results.room(),
        max_poll_interval: "300000",
        heartbeat: metrics.events_heartbeat(),
        lacks_input: Arc::clone(context.lacks_input),
    };
    let mut member = Member::join(connection, membership)?;
    let mut engine = context.engine.current();
    let mut threads = Vec::new();
    // The brokers' clock starts only after a transaction's first batch. So if one batch is so slow
    // that it makes a transaction time out, it passes when it comes alone.
    let mut most_batches = 1;
    while !connection.is_stopping() {
        member.rebalance()?;
        let current = context.engine.current();
        if !Arc::ptr_eq(&engine, &current) {
            engine = current;
            threads = Vec::new();
        }
        threads.resize_with(worker.threads.get(), ThreadState::default);

        let (reader, writer) = member.open();
        let sender = ResultSender::new(writer, &context.results, &context.trackers);
        let rejected = Transaction::run(reader, sender, &engine, &mut threads, most_batches)?;
        let mut counters = Counters::default();
        for handle in threads.iter_mut().filter_map(|state| state.handle.as_mut()) {
            counters.add(handle.take_counters());
        }
        if member.claim()? {
            member.commit()?;
            context.count(counters, rejected);
            most_batches = most_batches.saturating_mul(2);
        }
    }
    Ok(())
}

/// The threads' work for one transaction.
struct Transaction<'a> {
    reader: Mutex<(BatchReader<'a>, Ticket)>,
    most_batches: Ticket,
    engine: &'a Engine,
    sender: OrderedLock<ResultSender<'a>>,
    failure: OnceLock<Failure>,
}

impl<'a> Transaction<'a> {
    /// Tells how many records were rejected.
    fn run(
        reader: BatchReader<'a>,
        sender: ResultSender<'a>,
        engine: &'a Engine,
        threads: &mut [ThreadState],
        most_batches: Ticket,
    ) -> Result<u64> {
        let reader = Mutex::new((reader, 0));
        let sender = OrderedLock::new(sender);
        let transaction = Self { reader, most_batches, engine, sender, failure: OnceLock::new() };
        thread::scope(|scope| transaction.work(scope, threads));
        let batches = transaction.reader.into_inner().unwrap().1;
        transaction
            .failure
            .into_inner()
            .map_or_else(|| transaction.sender.in_turn(batches, ResultSender::finish), Err)
    }

    /// Works in the first lane. The next gets a thread only if there is more than one batch.
    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>, threads: &'s mut [ThreadState]) {
        let Some((state, mut others)) = threads.split_first_mut() else { return };
        let mut batch = Vec::new();
        while let Some((ticket, is_last)) = self.take(&mut batch) {
            if !is_last && !others.is_empty() {
                let others = std::mem::take(&mut others);
                let thread = thread::Builder::new().name("events".into()).stack_size(STACK_BYTES);
                // Without the help, this thread does it all.
                let _ = thread.spawn_scoped(scope, || self.work(scope, others));
            }
            state.run(self.engine, &batch);
            if let Err(failure) = self.sender.in_turn(ticket, |sender| sender.send(&batch, state)) {
                let _ = self.failure.set(failure);
            }
            batch.clear();
        }
    }

    fn take(&self, batch: &mut Vec<BorrowedMessage<'a>>) -> Option<(Ticket, bool)> {
        let (reader, tickets) = &mut *self.reader.lock().unwrap();
        if *tickets == self.most_batches || self.failure.get().is_some() {
            reader.end();
        }
        reader.fill(batch, BATCH_BYTES).map_err(|failure| self.failure.set(failure)).ok()?;
        (!batch.is_empty()).then(|| {
            *tickets += 1;
            (*tickets - 1, reader.is_over())
        })
    }
}

/// What one thread keeps between batches, and has made of the last.
#[derive(Default)]
struct ThreadState {
    handle: Option<Handle>,
    results: BatchResults,
}

impl ThreadState {
    fn run(&mut self, engine: &Engine, batch: &[BorrowedMessage<'_>]) {
        let handle = self.handle.get_or_insert_with(|| engine.handle());
        let payloads = batch.iter().map(|record| record.payload().unwrap_or_default());
        handle.run_batch(payloads, &mut self.results, |_, _| true);
    }
}

/// Sends the batches' results, in their order.
struct ResultSender<'a> {
    writer: &'a Writer,
    results: &'a ResultTopics,
    observations: ObservationSender<'a>,
    rejected: u64,
}

impl<'a> ResultSender<'a> {
    fn new(writer: &'a Writer, results: &'a ResultTopics, trackers: &'a TrackerTopics) -> Self {
        Self {
            writer,
            results,
            observations: ObservationSender::new(writer, trackers),
            rejected: 0,
        }
    }

    fn send(&mut self, batch: &[BorrowedMessage<'_>], state: &ThreadState) -> Result<()> {
        for (record, result) in batch.iter().zip(state.results.iter()) {
            let envelope = Envelope::of(record);
            let raw = record.payload().unwrap_or_default();
            let is_delivered = match result {
                Ok((outcome, text)) => {
                    self.results.deliver(self.writer, envelope, (text, outcome), raw)?
                }
                Err(problem) => {
                    self.results.reject(self.writer, envelope, problem, raw).map(|()| false)?
                }
            };
            self.rejected += u64::from(!is_delivered);
        }
        self.observations.send(&state.results.observations)
    }

    fn finish(&mut self) -> Result<u64> {
        self.observations.flush().map(|()| self.rejected)
    }
}
