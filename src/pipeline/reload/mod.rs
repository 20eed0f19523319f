//! Keeping an engine current while it is in use.

mod stamps;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::{Notice, STACK_BYTES};
use crate::compile::Config;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Engine;
use crate::resources::Settings;
use stamps::Stamps;

/// How often the files are looked at. They are loaded once two looks agree, so that changes which
/// come together take effect together.
const POLL: Duration = Duration::from_millis(200);

/// Thousands of files are looked at less often, so that it takes about a hundredth of the time.
const REST_PER_LOOK: u32 = 100;
const SLOWEST_POLL: Duration = Duration::from_secs(2);

/// Files that never come to rest are loaded after this long, as they are.
const TIMEOUT: Duration = Duration::from_secs(5);

/// An engine that follows its rule files, tables and databases. Clones share it, and it stops
/// following when the last is dropped.
#[derive(Clone, Debug)]
#[cfg_attr(not(any(feature = "cli", feature = "kafka")), expect(dead_code, reason = "for metrics"))]
pub struct LiveEngine {
    current: Arc<Mutex<Arc<Engine>>>,
    pub(super) reloads: Arc<Reloads>,
    pub(super) settings: Settings,
}

#[derive(Debug, Default)]
pub(super) struct Reloads {
    pub succeeded: AtomicU64,
    /// A broken version counts once, however often it is tried.
    pub failed: AtomicU64,
    pub is_broken: AtomicBool,
}

impl LiveEngine {
    /// Loads an engine, and starts a thread that replaces it whenever its sources change. `notify`
    /// hears of each warning and each broken version once.
    pub fn load(
        config: &Config,
        notify: impl Fn(Notice) + Send + 'static,
    ) -> Result<Self, Diagnostics> {
        let started = SystemTime::now();
        let engine = Arc::new(Engine::load(config)?);
        engine.warnings().iter().cloned().map(Notice::Problem).for_each(&notify);
        let live = Self {
            current: Arc::new(Mutex::new(Arc::clone(&engine))),
            reloads: Arc::default(),
            settings: config.settings.clone(),
        };
        let watcher = Watcher {
            live: Arc::downgrade(&live.current),
            reloads: Arc::clone(&live.reloads),
            loaded: Stamps::of_load(engine.files(), started, None),
            engine,
            changing_since: None,
            broken: None,
            notify,
        };
        let thread = thread::Builder::new().name("reload".into()).stack_size(STACK_BYTES);
        thread.spawn(|| watcher.run()).map_err(cannot_start_thread)?;
        Ok(live)
    }

    /// The version in force. Ask once for each batch, and make a new [`Handle`](crate::Handle) when
    /// [`Arc::ptr_eq`] says that it is another.
    pub fn current(&self) -> Arc<Engine> {
        Arc::clone(&self.current.lock().unwrap())
    }
}

pub(crate) fn cannot_start_thread(cause: std::io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot start a thread: {cause}"))
}

struct Watcher<N> {
    live: Weak<Mutex<Arc<Engine>>>,
    reloads: Arc<Reloads>,
    engine: Arc<Engine>,
    /// The files as they were at the last load, whether or not it succeeded.
    loaded: Stamps,
    changing_since: Option<Instant>,
    broken: Option<Broken>,
    notify: N,
}

/// A failed load is tried again now and then, since its cure may lie in a file that the engine in
/// force has never heard of.
struct Broken {
    problems: Diagnostics,
    retry_at: Instant,
    /// The store is among what cannot be loaded, so a change to it calls for no earlier try.
    stays_stale: bool,
}

impl<N: Fn(Notice)> Watcher<N> {
    fn run(mut self) {
        let mut before = self.loaded.clone();
        let mut rest = POLL;
        while self.live.strong_count() > 0 {
            thread::sleep(if self.changing_since.is_some() { POLL } else { rest });
            let timer = Instant::now();
            let now = self.loaded.again();
            rest = (timer.elapsed() * REST_PER_LOOK).clamp(POLL, SLOWEST_POLL);
            if now != self.loaded || self.is_due() {
                let since = self.changing_since.get_or_insert_with(Instant::now);
                let can_wait = since.elapsed() < TIMEOUT;
                if now == before || !can_wait {
                    self.reload(&now, can_wait);
                }
            } else {
                self.changing_since = None;
            }
            before = now;
        }
    }

    /// Whether a load is called for though no file has changed.
    fn is_due(&self) -> bool {
        let is_stale = self.engine.is_stale();
        match &self.broken {
            Some(broken) => Instant::now() >= broken.retry_at || is_stale && !broken.stays_stale,
            None => is_stale,
        }
    }

    fn reload(&mut self, before: &Stamps, can_wait: bool) {
        let started = SystemTime::now();
        let timer = Instant::now();
        let result = self.engine.reload().map_err(|problems| {
            (problems, self.engine.refresh(&before.changed_files(&self.loaded)).map(Arc::new))
        });
        // What changed while it was read may be half of one version and half of the next.
        if can_wait && before.again() != *before {
            return;
        }
        self.changing_since = None;
        self.reloads.is_broken.store(result.is_err(), Ordering::Relaxed);
        match result {
            Ok(engine) => {
                self.loaded = Stamps::of_load(engine.files(), started, Some(before));
                self.broken = None;
                self.reloads.succeeded.fetch_add(1, Ordering::Relaxed);
                self.publish(Arc::new(engine), Notice::Reloaded);
            }
            Err((problems, refreshed)) => {
                if self.broken.as_ref().is_none_or(|known| known.problems != problems) {
                    self.reloads.failed.fetch_add(1, Ordering::Relaxed);
                    (self.notify)(Notice::ReloadFailed(problems.clone()));
                }
                if let Some(engine) = refreshed {
                    self.publish(engine, Notice::Refreshed);
                }
                let retry_at = Instant::now() + (timer.elapsed() * 10).max(Duration::from_secs(1));
                let stays_stale = self.engine.is_stale();
                self.broken = Some(Broken { problems, retry_at, stays_stale });
                self.loaded = before.clone();
            }
        }
    }

    fn publish(&mut self, engine: Arc<Engine>, notice: Notice) {
        let Some(live) = self.live.upgrade() else { return };
        *live.lock().unwrap() = Arc::clone(&engine);
        let former = std::mem::replace(&mut self.engine, Arc::clone(&engine));
        for warning in engine.warnings() {
            if former.warnings().iter().all(|known| known.message != warning.message) {
                (self.notify)(Notice::Problem(warning.clone()));
            }
        }
        // A file that a failed copy has emptied still loads.
        for name in former.sensor_names().filter(|name| engine.sensor_names().all(|it| it != *name))
        {
            let problem = format_args!("the new rules have no sensor `{name}`");
            (self.notify)(Notice::Problem(Diagnostic::warning(problem)));
        }
        for plan in engine.plans() {
            if former.plans().any(|known| known.name == plan.name && known.id != plan.id) {
                (self.notify)(Notice::TrackerReset(plan.name.clone()));
            }
        }
        (self.notify)(notice);
    }
}
