//! Watching over a pipeline: its progress bar, the signals that stop it, and how it ends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget};
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Notice, Run, Summary, WriteError};

use crate::cli::outcome::show;
use crate::cli::progress::progress_bar;
use crate::cli::signals::catch_signals;
use crate::cli::{Outcome, Status};

/// How often the progress bar moves and signals are looked for.
const TICK: Duration = Duration::from_millis(50);

pub struct Watch {
    bar: ProgressBar,
    bytes_read: Arc<AtomicU64>,
    reads_files: bool,
    signal: Arc<AtomicUsize>,
    started: Instant,
    /// The signal that stopped the run before the end of its input.
    interruption: Option<i32>,
}

impl Watch {
    pub fn new(events: &Events) -> Self {
        Self {
            bar: progress_bar(events.total_bytes()),
            bytes_read: events.bytes_read(),
            reads_files: events.total_bytes().is_some(),
            signal: Arc::default(),
            started: Instant::now(),
            interruption: None,
        }
    }

    /// Shows notices without tearing the bar.
    pub fn notifier(&self) -> impl Fn(Notice) + Send + Sync + use<> {
        let bar = self.bar.clone();
        move |notice| bar.suspend(|| show(&notice))
    }

    pub fn show_bar(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
    }

    /// From here on, a signal stops the run and not the process.
    pub fn begin(&mut self) -> io::Result<()> {
        self.signal = catch_signals()?;
        self.started = Instant::now();
        Ok(())
    }

    /// Waits for the end of the input or for a signal, and calls `each_tick` meanwhile.
    pub fn finish(
        &mut self,
        mut run: Run,
        mut each_tick: impl FnMut(&Run),
    ) -> Result<Summary, WriteError> {
        self.interruption = loop {
            each_tick(&run);
            match (run.wait(TICK), self.signal.load(Ordering::Relaxed)) {
                (true, _) => break None,
                (false, 0) => self.bar.set_position(self.bytes_read.load(Ordering::Relaxed)),
                (false, signal) => break Some(signal as i32),
            }
        };
        let summary = run.stop();
        self.bar.finish_and_clear();
        summary
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn conclude(&self, summary: &Summary) -> Outcome {
        // A signal is how a stream ends, but no script may take half of a file for the whole.
        if let Some(signal) = self.interruption.filter(|_| self.reads_files) {
            signal_hook::low_level::emulate_default_handler(signal)?;
        }
        let is_clean = summary.rejected + summary.unreadable_inputs == 0;
        Ok(if is_clean { Status::Success } else { Status::Failure })
    }
}
