//! Writing the batches' results in the order of the input.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::ordered_lock::Ticket;

/// A buffer that has grown past this is freed, so that one large event leaves no mark.
const RETAINED_BYTES: usize = 4 << 20;

/// An output or a file of saved state that cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", crate::diagnostic::printable(name))]
pub struct WriteError {
    /// Its name.
    pub name: String,
    /// What went wrong.
    pub cause: io::Error,
}

/// Where lines of JSON go.
pub struct Output {
    name: String,
    writer: Box<dyn Write + Send>,
    file: Option<Arc<File>>,
    prepare: Option<Prepare>,
}

type Prepare = Arc<dyn Fn(&[u8]) -> Commit + Send + Sync>;
type Commit = Box<dyn FnOnce() -> io::Result<()> + Send>;

impl Output {
    /// `name` is what errors call it. The writer is given whole lines, and needs no buffer.
    pub fn new(name: impl Into<String>, writer: impl Write + Send + 'static) -> Self {
        Self { name: name.into(), writer: Box::new(writer), file: None, prepare: None }
    }

    /// A regular file, which is synced to disk before any state is saved.
    pub fn file(name: impl Into<String>, file: File) -> Self {
        let file = Arc::new(file);
        Self { file: Some(Arc::clone(&file)), ..Self::new(name, file) }
    }

    /// For a consumer that parses the lines. `prepare` gets those of each batch, on several threads
    /// at once. What it returns is then called in the order of the input, on one thread at a time.
    pub fn parallel<C: FnOnce() -> io::Result<()> + Send + 'static>(
        name: impl Into<String>,
        prepare: impl Fn(&[u8]) -> C + Send + Sync + 'static,
    ) -> Self {
        let prepare: Prepare = Arc::new(move |lines| Box::new(prepare(lines)));
        Self { prepare: Some(prepare), ..Self::new(name, io::sink()) }
    }

    fn write(&mut self, lines: &[u8], prepared: Option<Commit>) -> Result<(), WriteError> {
        let written = match prepared.or_else(|| Some(self.prepare.as_ref()?(lines))) {
            Some(commit) => commit(),
            None => self.writer.write_all(lines).and_then(|()| self.writer.flush()),
        };
        written.map_err(|cause| WriteError { name: self.name.clone(), cause })
    }
}

/// The lines that one batch gave.
#[derive(Default)]
pub(super) struct Lines {
    pub events: Vec<u8>,
    /// Only if they have an output of their own.
    pub rejects: Vec<u8>,
    prepared: Option<Commit>,
}

/// Puts lines back in order. There is no writing thread: whoever brings the batch that is due
/// writes it, and any that were waiting for it. The others leave theirs and go on.
pub(super) struct Sequencer {
    queue: Mutex<Queue>,
    advanced: Condvar,
    /// How many batches may wait.
    depth: Ticket,
    outputs: Mutex<(Output, Option<Output>)>,
    /// That of the output for events.
    prepare: Mutex<Option<Prepare>>,
    /// Those that are files. Syncing them does not hold up the writing.
    files: Mutex<Vec<(String, Arc<File>)>>,
}

#[derive(Default)]
struct Queue {
    due: Ticket,
    /// From the batch that is due.
    finished: VecDeque<Option<Lines>>,
    spare: Vec<Lines>,
    waiting: usize,
    has_failed: bool,
}

impl Sequencer {
    pub fn new(events: Output, rejects: Option<Output>, depth: usize) -> Self {
        let files = Mutex::new(files(&events, &rejects));
        let prepare = Mutex::new(events.prepare.clone());
        let outputs = Mutex::new((events, rejects));
        let depth = depth as Ticket;
        Self { queue: Mutex::default(), advanced: Condvar::new(), depth, outputs, prepare, files }
    }

    /// Puts all that has been written on disk.
    pub fn sync(&self) -> Result<(), WriteError> {
        let synced = self.files.lock().unwrap().iter().try_for_each(|(name, file)| {
            file.sync_data().map_err(|cause| WriteError { name: name.clone(), cause })
        });
        // A second sync would not report what the first has lost, so nothing more may be saved.
        synced.inspect_err(|_| self.queue.lock().unwrap().has_failed = true)
    }

    /// The old outputs are synced now, since the next save will not know them.
    pub fn redirect(&self, events: Output, rejects: Option<Output>) -> Result<(), WriteError> {
        let new_files = files(&events, &rejects);
        self.prepare.lock().unwrap().clone_from(&events.prepare);
        *self.outputs.lock().unwrap() = (events, rejects);
        let synced = self.sync();
        *self.files.lock().unwrap() = new_files;
        synced
    }

    /// Takes a ticket's lines, and leaves empty buffers in their place. Every ticket must come.
    /// The first failure goes to `fail`, and nothing is written after it.
    pub fn submit(&self, ticket: Ticket, lines: &mut Lines, fail: impl Fn(WriteError)) {
        let prepare = self.prepare.lock().unwrap().clone();
        lines.prepared = prepare.map(|prepare| prepare(&lines.events));
        let mut queue = self.wait_until_due((ticket + 1).saturating_sub(self.depth), Duration::MAX);
        let place = (ticket - queue.due) as usize;
        if queue.finished.len() <= place {
            queue.finished.resize_with(place + 1, || None);
        }
        queue.finished[place] = Some(std::mem::take(lines));

        while let Some(mut due) = queue.finished.front_mut().and_then(Option::take) {
            if !queue.has_failed {
                drop(queue);
                let written = self.write(&mut due).map_err(&fail);
                queue = self.queue.lock().unwrap();
                queue.has_failed |= written.is_err();
            }
            for buffer in [&mut due.events, &mut due.rejects] {
                buffer.clear();
                buffer.shrink_to(RETAINED_BYTES);
            }
            queue.spare.push(due);
            queue.finished.pop_front();
            queue.due += 1;
            if queue.waiting > 0 {
                self.advanced.notify_all();
            }
        }
        *lines = queue.spare.pop().unwrap_or_default();
    }

    /// Waits for all that came before `ticket`. Tells whether it was written, unless time runs out.
    pub fn wait_for(&self, ticket: Ticket, timeout: Duration) -> Option<bool> {
        let queue = self.wait_until_due(ticket, timeout);
        (queue.due >= ticket).then_some(!queue.has_failed)
    }

    fn wait_until_due(&self, ticket: Ticket, timeout: Duration) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue.lock().unwrap();
        queue.waiting += 1;
        (queue, _) =
            self.advanced.wait_timeout_while(queue, timeout, |queue| queue.due < ticket).unwrap();
        queue.waiting -= 1;
        queue
    }

    fn write(&self, lines: &mut Lines) -> Result<(), WriteError> {
        let (events, rejects) = &mut *self.outputs.lock().unwrap();
        events.write(&lines.events, lines.prepared.take())?;
        rejects.as_mut().map_or(Ok(()), |rejects| rejects.write(&lines.rejects, None))
    }
}

fn files(events: &Output, rejects: &Option<Output>) -> Vec<(String, Arc<File>)> {
    let outputs = [events].into_iter().chain(rejects);
    outputs.filter_map(|output| Some((output.name.clone(), output.file.clone()?))).collect()
}
