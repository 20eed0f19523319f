//! Reading events on several threads, with one step for each batch in the order of the input.

use std::num::NonZeroUsize;
use std::panic;
use std::sync::Mutex;
use std::thread::{self, ScopedJoinHandle};

use super::reader::Unread;
use crate::formats::{Batch, Events, Record};
use crate::pipeline::{OrderedLock, STACK_BYTES, Ticket};
use crate::syntax::with_deep_stack;

/// One thread's part in reading events.
pub(super) trait Worker: Send {
    /// What all workers add to.
    type Shared: Send;

    /// Works on a batch, beside the other threads.
    fn run(&mut self, batch: Ticket, records: &[Record<'_>]);

    /// Follows [`run`](Self::run), once it has been called for all earlier batches.
    fn commit(&mut self, shared: &mut Self::Shared, records: &[Record<'_>], unread: &mut Unread);
}

/// Shares the batches among `threads` workers, and gives those. The calling thread is one of them,
/// and calls `progress` after each of its batches.
pub(super) fn read<W: Worker>(
    mut events: Events,
    threads: NonZeroUsize,
    new_worker: impl Fn() -> W + Sync,
    shared: &mut W::Shared,
    unread: &mut Unread,
    mut progress: impl FnMut(),
) -> Vec<W> {
    let read_ahead = (threads.get() > 1).then(|| events.read_ahead());
    let input = Mutex::new((events.into(), 0));
    let turns = OrderedLock::new((shared, unread));
    let work = |progress: &mut dyn FnMut()| {
        let mut worker = new_worker();
        let mut batch = Batch::default();
        while let Some((ticket, filled)) = fill(&input, &mut batch) {
            let turn = turns.reserve(ticket);
            let records: Vec<_> = batch.records().flat_map(Record::with_salvage).collect();
            worker.run(ticket, &records);
            turn.take(|(shared, unread)| {
                unread.unreadable_inputs.extend(filled.err());
                worker.commit(shared, &records, unread);
            });
            progress();
            read_ahead.iter().for_each(|files| files.advance());
        }
        worker
    };
    on_threads(threads, || work(&mut || ()), || work(&mut progress))
}

/// Runs `own` here, and `other` on each further thread that the system grants.
pub(super) fn on_threads<T: Send>(
    threads: NonZeroUsize,
    other: impl Fn() -> T + Sync,
    own: impl FnOnce() -> T,
) -> Vec<T> {
    thread::scope(|scope| {
        let spawn = |_| {
            let thread = thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, &other).ok()
        };
        let others: Vec<_> = (1..threads.get()).map_while(spawn).collect();
        let own = with_deep_stack(own);
        let others = others.into_iter().map(ScopedJoinHandle::join);
        others.map(|it| it.unwrap_or_else(|it| panic::resume_unwind(it))).chain([own]).collect()
    })
}

/// One thread for each core.
pub(super) fn default_threads() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Gives the batch's ticket, and whether its input could be read.
fn fill(
    input: &Mutex<(Option<Events>, Ticket)>,
    batch: &mut Batch,
) -> Option<(Ticket, Result<(), String>)> {
    let (events, next) = &mut *input.lock().unwrap();
    let filled = match events.as_mut()?.fill(batch) {
        // A terminal would wait for more after its end of input.
        Ok(false) => return events.take().and(None),
        Ok(true) => Ok(()),
        Err(problem) => Err(problem.to_string()),
    };
    *next += 1;
    Some((*next - 1, filled))
}
