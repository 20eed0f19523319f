//! Running the trackers on batches of observations, through reloads of the rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use smallvec::SmallVec;

use super::{Counters, Engine, Handle, Tracked};
use crate::diagnostic::Diagnostic;
use crate::track::{Losses, Observations, State};

/// How many observations have their timelines prefetched together.
const PREFETCHED: usize = 64;

/// How long a warning of a tracker's losses silences the next.
const WARNING_INTERVAL: Duration = Duration::from_secs(600);

/// What becomes of the observations that findings make for trackers with `from`.
pub(crate) enum Derived<'a> {
    /// They are added at once, since the state holds every key.
    Add,
    /// They are collected, for the owners of their keys.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "only a worker shares keys"))]
    Collect(&'a mut Observations),
}

pub(crate) struct TrackerRunner {
    engine: Arc<Engine>,
    handle: Handle,
    /// Earlier rules, newest first and with when they were replaced. They serve the observations
    /// that are still on their way to a tracker which has since been removed or edited.
    retired: Vec<(Instant, Handle)>,
    counters: Counters,
    last_warned: HashMap<String, Instant>,
}

impl TrackerRunner {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self {
            handle: engine.handle(),
            engine,
            retired: Vec::new(),
            counters: Counters::default(),
            last_warned: HashMap::new(),
        }
    }

    /// Goes on with this version of the rules, and tells whether it has a tracker that the last lacked.
    pub fn follow(&mut self, engine: &Arc<Engine>) -> bool {
        if Arc::ptr_eq(&self.engine, engine) {
            return false;
        }
        let lacks = |one: &Engine, other: &Engine| {
            other.plans().any(|plan| one.compiled.trackers.position(&plan.id).is_none())
        };
        let mut former = std::mem::replace(&mut self.handle, engine.handle());
        self.counters.add(former.take_counters());
        if lacks(engine, &self.engine) {
            self.retired.insert(0, (Instant::now(), former));
        }
        let has_new = lacks(&self.engine, engine);
        self.engine = Arc::clone(engine);
        has_new
    }

    /// Lets go of the rules that were replaced at least this long ago, and of their tables.
    pub fn drop_retired(&mut self, age: Duration) {
        for (_, mut handle) in self.retired.extract_if(.., |(since, _)| since.elapsed() >= age) {
            self.counters.add(handle.take_counters());
        }
    }

    /// Every tracker that it can run, perhaps more than once.
    #[cfg(feature = "kafka")]
    pub fn plans(&self) -> impl Iterator<Item = &Arc<crate::track::Plan>> {
        let retired = self.retired.iter().flat_map(|(_, handle)| handle.compiled.trackers.plans());
        self.engine.plans().chain(retired)
    }

    /// Adds the observations to `state`. `each` gets what comes of one, after its position. Tells
    /// whether all were for trackers that it knows.
    pub fn run(
        &mut self,
        state: &mut State,
        observations: &Observations,
        mut derived: Derived<'_>,
        each: &mut dyn FnMut(usize, Tracked<'_, '_>),
    ) -> bool {
        state.set_clock(SystemTime::now());
        let mut knows_all = true;
        for start in (0..observations.len()).step_by(PREFETCHED) {
            let positions = start..observations.len().min(start + PREFETCHED);
            let placed = positions.map(|at| observations.get(at)).map(|it| (it, state.place(&it)));
            let mut placed: SmallVec<[_; PREFETCHED]> = placed.collect();
            state.prefetch(&mut placed);
            for (position, (observation, place)) in (start..).zip(&placed) {
                let mut each = |tracked: Tracked<'_, '_>| each(position, tracked);
                let retired = self.retired.iter_mut().map(|(_, handle)| handle);
                knows_all &= [&mut self.handle].into_iter().chain(retired).any(|handle| {
                    let is_known = handle.observe(state, observation, *place, &mut each);
                    match &mut derived {
                        Derived::Add => handle.observe_derived(state, &mut each),
                        Derived::Collect(all) => {
                            all.extend(&handle.findings.derived);
                            handle.findings.derived.clear();
                        }
                    }
                    is_known
                });
            }
        }
        knows_all
    }

    /// Counts what `state` has lost for lack of memory, and gives the warnings that are due.
    pub fn count_losses(&mut self, state: &mut State) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (name, Losses { evicted, late }) in state.take_losses() {
            let count = self.counters.trackers.entry(name.to_owned()).or_default();
            count.evicted += evicted;
            count.late += late;
            if self.last_warned.get(name).is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
                self.last_warned.insert(name.to_owned(), Instant::now());
                let problem = format_args!(
                    "the memory for trackers is full, so `{name}` has forgotten events that it \
                     still needs, and may miss findings or repeat them"
                );
                warnings.push(Diagnostic::warning(problem).help("raise `--state-memory`"));
            }
        }
        warnings
    }

    /// Gives the counts since they were last taken.
    pub fn take_counters(&mut self) -> Counters {
        let retired = self.retired.iter_mut().map(|(_, handle)| handle);
        for handle in retired.chain([&mut self.handle]) {
            self.counters.add(handle.take_counters());
        }
        std::mem::take(&mut self.counters)
    }
}
