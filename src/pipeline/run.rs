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
use super::ordered_lock::OrderedLock;
use super::output::{Lines, Sequencer};
use super::reload::cannot_start_thread;
use super::saved::Folder;
use super::saver::Saver;
use super::summary::Totals;
use super::threads::{Shared, ThreadState, Tickets};
use super::tracking::Tracking;
use super::{FailureWatch, LiveEngine, Notice, Output, STACK_BYTES, Summary, WriteError};
use crate::compile::Config;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Engine;
use crate::formats::{Events, Positions};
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
    /// The folder in which the trackers' state, and how far each file was read, are kept between runs.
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
    /// The folder, its lock, and how far the last run read.
    saved: Option<(Arc<Folder>, File, Positions)>,
    totals: Arc<Mutex<Totals>>,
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
        let mut tracking =
            Tracking::load(engine.current(), options.state_memory, saved, notify.clone())?;
        let saved = folder.map(|(folder, lock)| {
            let positions = folder.load_inputs(|observation| tracking.hold(observation))?;
            Ok::<_, Diagnostic>((folder, lock, positions))
        });
        let saved = saved.transpose()?;
        Ok(Self { engine, options, tracking, saved, totals: Arc::default(), notify })
    }

    /// Serves the run's `/metrics` and `/health` at an address such as `127.0.0.1:9464`.
    #[cfg(any(feature = "cli", feature = "kafka"))]
    pub fn serve_metrics(&self, address: &str) -> Result<super::Endpoint, Diagnostic> {
        let totals = Arc::clone(&self.totals);
        let metrics = super::metrics::RunMetrics { totals, engine: self.engine.clone() };
        super::Endpoint::serve(address, metrics, || None)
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
        mut events: Events,
        output: Output,
        rejects: Option<Output>,
    ) -> Result<Run, Diagnostic> {
        let threads = self.options.threads.get();
        let is_stream = events.total_bytes().is_none();
        let has_held = self.tracking.holds_observations();
        if !is_stream {
            self.tracking.sort();
        }
        let mut tickets = Tickets::default();
        let saver = self.saved.map(|(folder, lock, positions)| {
            tickets.positions = events.resume(positions);
            Saver::new(folder, lock, self.options.save_every, has_held)
        });
        let names_new_file = tickets.positions.revision > 0;
        let shared = Arc::new(Shared {
            stop: events.stop(),
            read_ahead: (threads > 1).then(|| events.read_ahead()),
            input: Mutex::new(events),
            tickets: Mutex::new(tickets),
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
            totals: self.totals,
            counted: Instant::now(),
            failures: is_stream.then(FailureWatch::default),
            saver,
        };
        if is_stream && has_held {
            run.write_held_findings().map_err(Diagnostic::error)?;
        }
        // Or after a crash, what has been rotated meanwhile would pass for older than the first run.
        if names_new_file {
            run.checkpoint();
        }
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
    totals: Arc<Mutex<Totals>>,
    /// When the counts were last gathered.
    counted: Instant,
    /// Over files, the summary comes soon enough.
    failures: Option<FailureWatch>,
    saver: Option<Saver>,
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
        if !self.has_ended && self.saver.as_ref().is_some_and(Saver::is_due) {
            self.checkpoint();
        }
        self.has_ended
    }

    /// Writes to these outputs from the next batch on, as after a rotation of the old ones. Give
    /// `rejects` if, and only if, the run started with them.
    pub fn redirect(&self, output: Output, rejects: Option<Output>) {
        self.shared
            .output
            .redirect(output, rejects)
            .unwrap_or_else(|error| self.shared.fail(error));
    }

    /// Runs to the end of the input.
    pub fn join(mut self) -> Result<Summary, WriteError> {
        while !self.wait(Duration::from_millis(100)) {}
        self.stop()
    }

    /// Reads no more, writes out all that has been read with its findings, and saves the state.
    /// With saved state, the findings of files that were not read to their end wait for the next run.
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
            tickets.output
        };
        while shared.output.wait_for(batches, GRACE).is_none() {
            self.resume_panic();
        }
        shared.check_output()?;
        // The rest of the files may hold earlier events, so the next run sorts these with them.
        if self.has_ended || self.saver.is_none() {
            self.write_held_findings()?;
        }
        if let Some(saver) = &mut self.saver {
            saver.save(shared, true)?;
        }
        self.failures = None;
        self.gather_counts();
        Ok(self.totals.lock().unwrap().summary.clone())
    }

    fn checkpoint(&mut self) {
        if let Some(Err(error)) = self.saver.as_mut().map(|saver| saver.save(&self.shared, false)) {
            self.totals.lock().unwrap().failed_saves += 1;
            (self.shared.notify)(Notice::Problem(Diagnostic::warning(error)));
        }
    }

    fn write_held_findings(&self) -> Result<(), WriteError> {
        let summary = with_deep_stack(|| self.shared.finish_tracking())?;
        self.totals.lock().unwrap().summary.add(summary);
        Ok(())
    }

    /// A worker that has panicked will never bring its batch.
    fn resume_panic(&self) {
        if let Some(panic) = self.exits.try_iter().find_map(Result::err) {
            panic::resume_unwind(panic);
        }
    }

    fn gather_counts(&mut self) {
        self.counted = Instant::now();
        let mut latest = Summary::default();
        let ticket = self.shared.tickets.lock().unwrap().next_tracking();
        let (state_keys, state_bytes) = self.shared.tracking.in_turn(ticket, |tracking| {
            latest.counters = tracking.take_counters();
            (tracking.state.keys(), tracking.state.bytes())
        });
        self.workers.iter().for_each(|worker| latest.add(worker.lock().unwrap().take_summary()));
        let warnings = self.failures.iter_mut().flat_map(|it| it.warnings(&latest.counters));
        warnings.map(Notice::Problem).for_each(&*self.shared.notify);
        let mut totals = self.totals.lock().unwrap();
        totals.summary.add(latest);
        totals.summary.skipped = self.shared.tickets.lock().unwrap().skipped;
        totals.state_keys = state_keys;
        totals.state_bytes = state_bytes;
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

    /// Writes the findings that have waited for the last event, and tells what the trackers did.
    fn finish_tracking(&self) -> Result<Summary, WriteError> {
        let ticket = self.tickets.lock().unwrap().next_tracking();
        let mut summary = Summary::default();
        let mut lines = Lines::default();
        let write_findings = |tracking: &mut Tracking, observations: &_| {
            let batch = self.tickets.lock().unwrap().next_output();
            let mut insertions = Insertions::new(self.selection, batch, &mut summary, &mut lines);
            tracking.run(observations, &mut |_, it| insertions.add_tracked(Place::default(), it));
            insertions.apply();
            self.output.submit(batch, &mut lines, |error| self.fail(error));
            self.write_error.lock().unwrap().is_none()
        };
        self.tracking.in_turn(ticket, |tracking| tracking.finish(write_findings))?;
        self.check_output()?;
        Ok(summary)
    }
}
