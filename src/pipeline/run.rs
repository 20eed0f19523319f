//! Starting, supervising and ending a run.

use std::fs::File;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::insertions::{Insertions, Place, Selection};
use super::ordered_lock::{OrderedLock, Ticket};
use super::output::{Lines, Sequencer};
use super::reload::cannot_start_thread;
use super::saved::Folder;
use super::threads::{Shared, ThreadState};
use super::tracking::Tracking;
use super::{FailureWatch, LiveEngine, Notice, Output, STACK_BYTES, WriteError};
use crate::compile::Config;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::{Counters, Engine};
use crate::formats::{Events, Skipped};
use crate::syntax::with_deep_stack;
use crate::track::DEFAULT_MEMORY;

/// How long a stop waits for a read that is under way, before it takes the input to be quiet.
const GRACE: Duration = Duration::from_millis(100);

/// How often the threads' counts are gathered while a run goes on.
const COUNT_EVERY: Duration = Duration::from_millis(500);

/// How far each worker may get ahead of a slow one, in batches.
const LEAD: usize = 4;

/// How a [`Pipeline`] runs. Start from the default and set the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many threads run events. The default is one for each core.
    pub threads: NonZeroUsize,
    /// Leave out the events and findings that are not alerts, unless a rule failed on them.
    pub alerts_only: bool,
    /// The folder in which the trackers' state is kept between runs.
    pub state: Option<PathBuf>,
    /// The memory for all trackers' state, in bytes.
    pub state_memory: usize,
    /// How often the state is saved, besides at the end. The default is every minute.
    pub save_every: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            alerts_only: false,
            state: None,
            state_memory: DEFAULT_MEMORY,
            save_every: Duration::from_secs(60),
        }
    }
}

/// Rules and tracker state, loaded and ready for events.
pub struct Pipeline {
    engine: LiveEngine,
    options: Options,
    tracking: Tracking,
    folder: Option<(Arc<Folder>, File)>,
    notify: Arc<dyn Fn(Notice) + Send + Sync>,
}

impl Pipeline {
    /// Loads the rules, their data and any saved state. `notify` is called from several threads.
    pub fn load(
        config: &Config,
        options: Options,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, Diagnostics> {
        let notify = Arc::new(notify);
        let for_reloads = Arc::clone(&notify);
        let engine = LiveEngine::load(config, move |notice| for_reloads(notice))?;
        let folder = options.state.as_deref().map(Folder::open).transpose()?;
        let saved = folder.as_ref().map(|(folder, _)| Arc::clone(folder));
        let tracking =
            Tracking::load(engine.current(), options.state_memory, saved, notify.clone())?;
        Ok(Self { engine, options, tracking, folder, notify })
    }

    /// The version of the rules that is in force.
    pub fn engine(&self) -> Arc<Engine> {
        self.engine.current()
    }

    /// Starts the threads. Records that are not events go to `rejects`, or else keep their place in
    /// `output`. If all inputs are files, the trackers see their events in time order, and the
    /// findings follow the last event.
    pub fn start(
        mut self,
        events: Events,
        output: Output,
        rejects: Option<Output>,
    ) -> Result<Run, Diagnostic> {
        let threads = self.options.threads.get();
        let is_stream = events.total_bytes().is_none();
        if !is_stream {
            self.tracking.sort();
        }
        let shared = Arc::new(Shared {
            stop: events.stop(),
            input: Mutex::new(events),
            tickets: Mutex::default(),
            engine: self.engine,
            tracking: OrderedLock::new(self.tracking),
            selection: Selection {
                alerts_only: self.options.alerts_only,
                has_rejects_output: rejects.is_some(),
            },
            output: Sequencer::new(output, rejects, threads * LEAD),
            input_has_ended: AtomicBool::new(false),
            write_error: Mutex::default(),
            notify: self.notify,
        });
        let (exit, exits) = mpsc::channel();
        let mut run = Run {
            shared,
            workers: Vec::new(),
            exits,
            has_ended: false,
            summary: Summary::default(),
            counted: Instant::now(),
            failures: is_stream.then(FailureWatch::default),
            saver: self.folder.map(|(folder, lock)| Saver {
                folder,
                _lock: lock,
                every: self.options.save_every,
                last: Instant::now(),
            }),
        };
        for _ in 0..threads {
            let shared = Arc::clone(&run.shared);
            let worker = Arc::default();
            let exit = exit.clone();
            run.workers.push(Arc::clone(&worker));
            let work =
                move || exit.send(panic::catch_unwind(AssertUnwindSafe(|| shared.work(&worker))));
            let thread = thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES);
            thread.spawn(work).map_err(cannot_start_thread)?;
        }
        Ok(run)
    }
}

/// A [`Pipeline`] at work. Dropping it stops the reading, and saves nothing.
pub struct Run {
    shared: Arc<Shared>,
    workers: Vec<Arc<Mutex<ThreadState>>>,
    exits: mpsc::Receiver<thread::Result<()>>,
    has_ended: bool,
    summary: Summary,
    /// When the counts were last gathered.
    counted: Instant,
    /// Over files, the summary comes soon enough.
    failures: Option<FailureWatch>,
    saver: Option<Saver>,
}

struct Saver {
    folder: Arc<Folder>,
    /// It ends with the run, though a thread may go on waiting for input.
    _lock: File,
    every: Duration,
    last: Instant,
}

impl Run {
    /// Waits up to `timeout`, saves the state if that is due, and tells whether the input has ended
    /// or the output has failed. Call it until then, or until you want to [`stop`](Self::stop).
    pub fn wait(&mut self, timeout: Duration) -> bool {
        // One worker ends only when there is nothing more for any to begin.
        if !self.has_ended
            && let Ok(exit) = self.exits.recv_timeout(timeout)
        {
            exit.unwrap_or_else(|panic| panic::resume_unwind(panic));
            self.has_ended = true;
        }
        if !self.has_ended && self.counted.elapsed() >= COUNT_EVERY {
            self.gather_counts();
        }
        if !self.has_ended
            && let Some(saver) =
                self.saver.as_mut().filter(|saver| saver.last.elapsed() >= saver.every)
            && let Err(error) = saver.save(&self.shared)
        {
            (self.shared.notify)(Notice::Problem(Diagnostic::warning(error)));
        }
        self.has_ended
    }

    /// Runs to the end of the input.
    pub fn join(mut self) -> Result<Summary, WriteError> {
        while !self.wait(Duration::from_millis(100)) {}
        self.stop()
    }

    /// Reads no more, writes out all that has been read with its findings, and saves the state.
    pub fn stop(mut self) -> Result<Summary, WriteError> {
        let shared = &self.shared;
        let asked = Instant::now();
        shared.stop.request();
        let is_quiet = || shared.stop.is_blocked() && asked.elapsed() >= GRACE;
        while !shared.input_has_ended.load(Ordering::Relaxed) && !is_quiet() {
            self.resume_panic();
            thread::sleep(Duration::from_micros(200));
        }
        let batches = {
            let mut tickets = shared.tickets.lock().unwrap();
            tickets.is_closed = true;
            self.summary.skipped = tickets.skipped;
            tickets.output
        };
        while shared.output.wait_for(batches, GRACE).is_none() {
            self.resume_panic();
        }
        shared.check_output()?;
        let of_trackers = with_deep_stack(|| shared.finish_tracking())?;
        if let Some(saver) = &mut self.saver {
            saver.save(shared)?;
        }
        Ok(std::mem::take(&mut self.summary).merge(self.take_counts()).merge(of_trackers))
    }

    /// A worker that has panicked will never bring its batch.
    fn resume_panic(&self) {
        if let Some(panic) = self.exits.try_iter().find_map(Result::err) {
            panic::resume_unwind(panic);
        }
    }

    fn gather_counts(&mut self) {
        self.counted = Instant::now();
        let news = self.take_counts();
        let warnings = self.failures.iter_mut().flat_map(|it| it.warnings(&news.counters));
        warnings.map(Notice::Problem).for_each(&*self.shared.notify);
        self.summary = std::mem::take(&mut self.summary).merge(news);
    }

    /// What has been counted since the last call.
    fn take_counts(&self) -> Summary {
        let (_, ticket) = self.shared.tracking_turn();
        let counters = self.shared.tracking.in_turn(ticket, Tracking::take_counters);
        let summaries = self.workers.iter().map(|worker| worker.lock().unwrap().take_summary());
        summaries.fold(Summary { counters, ..Summary::default() }, Summary::merge)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.shared.stop.request();
    }
}

impl Shared {
    fn check_output(&self) -> Result<(), WriteError> {
        self.write_error.lock().unwrap().take().map_or(Ok(()), Err)
    }

    /// A turn at the trackers between two batches, after how many there have been.
    fn tracking_turn(&self) -> (Ticket, Ticket) {
        let mut tickets = self.tickets.lock().unwrap();
        tickets.tracking += 1;
        (tickets.output, tickets.tracking - 1)
    }

    /// Writes the findings that have waited for the last event, and tells what the trackers did.
    fn finish_tracking(&self) -> Result<Summary, WriteError> {
        let (mut batch, ticket) = self.tracking_turn();
        let mut summary = Summary::default();
        let mut lines = Lines::default();
        let write_findings = |tracking: &mut Tracking, observations: &_| {
            let mut insertions = Insertions::new(self.selection, batch, &mut summary, &mut lines);
            tracking.run(observations, &mut |_, it| insertions.add_tracked(Place::default(), it));
            insertions.apply();
            self.output.submit(batch, &mut lines, |error| self.fail(error));
            batch += 1;
            self.write_error.lock().unwrap().is_none()
        };
        self.tracking.in_turn(ticket, |tracking| tracking.finish(write_findings))?;
        self.check_output()?;
        Ok(summary)
    }
}

impl Saver {
    /// Saves the state as it is between two batches.
    fn save(&mut self, shared: &Shared) -> Result<(), WriteError> {
        self.last = Instant::now();
        let (batches, ticket) = shared.tracking_turn();
        let engine = shared.engine.current();
        let drafts = shared
            .tracking
            .in_turn(ticket, |tracking| self.folder.draft(&tracking.state, &engine))?;
        // State that is ahead of the output would keep lost findings from being made again.
        if !drafts.is_empty() && shared.output.wait_for(batches, self.every) == Some(true) {
            self.folder.commit(drafts)?;
        }
        Ok(())
    }
}

/// What a run has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Events, alerts, and the counts of each rule and tracker.
    pub counters: Counters,
    /// Records that were not events.
    pub rejected: u64,
    /// Inputs that could not be read, or not to their end.
    pub unreadable_inputs: u64,
    /// What was passed over on purpose.
    pub skipped: Skipped,
    first_rejection: Option<(Ticket, String)>,
}

impl Summary {
    /// Where the first rejected record was, and what was wrong with it.
    pub fn first_rejection(&self) -> Option<&str> {
        self.first_rejection.as_ref().map(|(_, description)| &**description)
    }

    pub(super) fn reject(&mut self, batch: Ticket, describe: impl FnOnce() -> String) {
        self.rejected += 1;
        self.first_rejection.get_or_insert_with(|| (batch, describe()));
    }

    fn merge(mut self, other: Self) -> Self {
        self.counters.add(other.counters);
        self.rejected += other.rejected;
        self.unreadable_inputs += other.unreadable_inputs;
        self.first_rejection = self.first_rejection.into_iter().chain(other.first_rejection).min();
        self
    }
}
