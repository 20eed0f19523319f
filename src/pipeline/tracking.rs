//! The trackers of a run.
//!
//! They have one owner at a time: the thread whose batch is next in the input. So the findings are
//! the same for any number of threads, and all trackers share one budget of memory.

use std::sync::Arc;
use std::time::Duration;

use super::saved::Folder;
use super::{Notice, WriteError};
use crate::diagnostic::Diagnostic;
use crate::engine::{Counters, Derived, Engine, Tracked, TrackerRunner};
use crate::track::{Observation, Observations, Sorter, SpillError, State};

pub(super) struct Tracking {
    pub state: State,
    runner: TrackerRunner,
    sorts: bool,
    /// Over files, the observations wait here for the end of the input, once there are any.
    held: Option<Sorter>,
    folder: Option<Arc<Folder>>,
    notify: Arc<dyn Fn(Notice) + Send + Sync>,
}

impl Tracking {
    /// Loads the saved state of the engine's trackers.
    pub fn load(
        engine: Arc<Engine>,
        memory: usize,
        folder: Option<Arc<Folder>>,
        notify: Arc<dyn Fn(Notice) + Send + Sync>,
    ) -> Result<Self, Diagnostic> {
        let mut state = State::new(memory);
        for (plan, folder) in engine.plans().zip(folder.iter().cycle()) {
            if !folder.load(plan, &mut state)? {
                notify(Notice::TrackerReset(plan.name.clone()));
            }
        }
        let mut tracking = Self {
            state,
            runner: TrackerRunner::new(engine),
            sorts: false,
            held: None,
            folder,
            notify,
        };
        tracking.warn_of_losses();
        Ok(tracking)
    }

    /// Holds back all observations until [`finish`](Self::finish), which adds them in time order.
    pub fn sort(&mut self) {
        self.sorts = true;
        // A later run may bring older events.
        if self.folder.is_none() {
            self.state.expect_order();
        }
    }

    /// Takes the observations of a batch that `engine` has run. `each` gets what comes of one, after
    /// its position.
    pub fn add(
        &mut self,
        engine: &Arc<Engine>,
        observations: &Observations,
        each: &mut dyn FnMut(usize, Tracked<'_, '_>),
    ) -> Result<(), WriteError> {
        if self.runner.follow(engine) {
            self.load_new(engine);
        }
        if self.sorts {
            return Ok(observations.iter().try_for_each(|it| self.hold(it))?);
        }
        self.runner.drop_retired(Duration::ZERO);
        self.run(observations, each);
        Ok(())
    }

    #[inline]
    pub fn hold(&mut self, observation: Observation<'_>) -> Result<(), SpillError> {
        self.held.get_or_insert_default().push(observation, 0)
    }

    pub fn holds_observations(&self) -> bool {
        self.held.is_some()
    }

    pub fn take_held(&mut self) -> Option<Sorter> {
        self.held.take()
    }

    /// Gives the observations that were held back to `each`, some at a time, while that holds.
    pub fn finish(
        &mut self,
        mut each: impl FnMut(&mut Self, &Observations) -> bool,
    ) -> Result<(), WriteError> {
        if let Some(sorter) = self.held.take() {
            sorter.drain(|observations, _| each(self, observations))?;
        }
        Ok(())
    }

    pub fn take_counters(&mut self) -> Counters {
        self.runner.take_counters()
    }

    pub fn run(
        &mut self,
        observations: &Observations,
        each: &mut dyn FnMut(usize, Tracked<'_, '_>),
    ) {
        self.runner.run(&mut self.state, observations, Derived::Add, each);
        self.warn_of_losses();
    }

    /// A tracker that comes with a reload may have state from an earlier run.
    fn load_new(&mut self, engine: &Engine) {
        for (plan, folder) in engine.plans().zip(self.folder.iter().cycle()) {
            if let Err(problem) = folder.load(plan, &mut self.state) {
                let help = format_args!("it stays as it is, and `{}` is not saved", plan.name);
                (self.notify)(Notice::Problem(problem.help(help)));
            }
        }
    }

    fn warn_of_losses(&mut self) {
        let warnings = self.runner.count_losses(&mut self.state);
        warnings.into_iter().map(Notice::Problem).for_each(&*self.notify);
    }
}

impl From<SpillError> for WriteError {
    fn from(cause: SpillError) -> Self {
        Self { name: SpillError::place(), cause: std::io::Error::other(cause) }
    }
}
