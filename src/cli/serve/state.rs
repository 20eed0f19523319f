//! What requests share: the logs, the saved rules, and the last drafts that were asked about.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use sidereal::authoring::sample_fields;
use sidereal::authoring::workbench::{Cancel, Corpus, Drafts, Project, Refusal, Rules, Run};
use sidereal::{Config, Diagnostic};

use crate::cli::options::InputOptions;
use crate::cli::outcome::show;

/// How many events are read for the names of fields.
const FIELD_SAMPLE: usize = 5000;

pub struct State {
    pub project: Project,
    pub reading: InputOptions,
    saved: Mutex<Arc<Version>>,
    /// An edit leads to several questions about the same drafts.
    edited: Mutex<Option<Edited>>,
    /// Held during a check, which is slow to stop, so that typing cannot pile them up.
    pub checking: Mutex<()>,
}

struct Edited {
    drafts: Drafts,
    version: Arc<Version>,
    /// The saved version at the time.
    base: Arc<Version>,
}

#[derive(Clone, Default)]
pub struct Logs {
    pub corpus: Corpus,
    pub are_samples: bool,
    /// What could not be read of those on the command line.
    pub problems: Vec<String>,
}

/// Rules with logs, and what comes of the two.
pub struct Version {
    pub rules: Arc<Rules>,
    pub logs: Logs,
    run: Mutex<Option<Arc<Run>>>,
    fields: OnceLock<BTreeSet<String>>,
}

impl Version {
    fn new(rules: Arc<Rules>, logs: Logs) -> Arc<Self> {
        Arc::new(Self { rules, logs, run: Mutex::default(), fields: OnceLock::new() })
    }

    /// Rules that do not load raise no alerts.
    pub fn run(&self, cancel: Cancel<'_>) -> Result<Arc<Run>, Refusal> {
        let Ok(engine) = self.rules.engine() else { return Ok(Arc::default()) };
        let mut run = lock(&self.run);
        if let Some(run) = &*run {
            return Ok(Arc::clone(run));
        }
        Ok(Arc::clone(run.insert(Arc::new(Run::new(engine, &self.logs.corpus, cancel)?))))
    }

    pub fn fields(&self) -> &BTreeSet<String> {
        self.fields.get_or_init(|| sample_fields(self.logs.corpus.sample(FIELD_SAMPLE)))
    }
}

impl State {
    /// Rules that do not load are no reason not to start, since the page can fix them.
    pub fn new(
        config: Config,
        reading: InputOptions,
        inputs: &[PathBuf],
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let named = config.rules.clone().unwrap_or_default();
        let project = Project::new(config)
            .map_err(|error| format!("cannot read {}: {error}", named.display()))?;
        let mut logs = Logs::default();
        if inputs.is_empty() {
            logs = Logs { corpus: Corpus::samples(), are_samples: true, ..logs };
        } else {
            let events = reading.open(inputs, &project.config().settings)?;
            logs.problems = logs.corpus.read(events, &|| false)?.problems().collect();
            logs.problems.iter().for_each(|problem| show(&Diagnostic::warning(problem)));
        }
        let rules = project.load(None);
        rules.problems().iter().for_each(|problem| show(problem));
        let saved = Mutex::new(Version::new(Arc::new(rules), logs));
        Ok(Self { project, reading, saved, edited: Mutex::default(), checking: Mutex::default() })
    }

    pub fn saved(&self) -> Arc<Version> {
        Arc::clone(&lock(&self.saved))
    }

    /// The saved version, after any change to its files or tables.
    pub fn reload(&self) -> Arc<Version> {
        let mut saved = lock(&self.saved);
        if !saved.rules.are_current() {
            let rules = self.project.load(Some(&saved.rules));
            *saved = Version::new(Arc::new(rules), saved.logs.clone());
        }
        Arc::clone(&saved)
    }

    /// The saved version, and the same with `drafts`.
    pub fn with_drafts(
        &self,
        drafts: &Drafts,
        cancel: Cancel<'_>,
    ) -> Result<(Arc<Version>, Arc<Version>), Refusal> {
        let base = self.saved();
        if drafts.is_empty() {
            return Ok((Arc::clone(&base), base));
        }
        let mut edited = lock(&self.edited);
        if let Some(last) = &*edited
            && last.drafts == *drafts
            && Arc::ptr_eq(&last.base, &base)
        {
            return Ok((base, Arc::clone(&last.version)));
        }
        if cancel() {
            return Err(Refusal::Cancelled);
        }
        let rules = base.rules.edit(drafts, &base.logs.corpus, &*base.run(cancel)?, cancel)?;
        let version = Version::new(Arc::new(rules), base.logs.clone());
        let both = (Arc::clone(&base), Arc::clone(&version));
        *edited = Some(Edited { drafts: drafts.clone(), version, base });
        Ok(both)
    }

    /// No other change, to the logs or to a rule file, overlaps this one.
    pub fn change<T>(
        &self,
        change: impl FnOnce(&Rules, &mut Logs) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut saved = lock(&self.saved);
        let mut logs = saved.logs.clone();
        let outcome = change(&saved.rules, &mut logs)?;
        *saved = Version::new(Arc::clone(&saved.rules), logs);
        Ok(outcome)
    }
}

/// What these locks guard is replaced whole, so a panic leaves it sound.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
