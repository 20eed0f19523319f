//! Starting and stopping a worker.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::thread;

use super::connection::Connection;
use super::failure::{Failure, Result};
use super::metrics::Metrics;
use super::results::ResultTopics;
use super::tables::{self, Mirror};
use super::topics::{TopicAdmin, TrackerTopics};
use super::{Cluster, events, inputs, trackers};
use crate::compile::Config;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Counters;
use crate::pipeline::{
    self, FailureWatch, LiveEngine, Notice, STACK_BYTES, Summary, cannot_start_thread,
};

/// The longest name that leaves room for the rest of a topic's.
const MAX_GROUP_BYTES: usize = 200;

/// Runs rules between Kafka topics, and shares the load with the others of its group. Start from
/// [`new`](Self::new) and set the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Worker {
    /// The consumer group, which also starts the names of its internal topics.
    pub group: String,
    /// The topics of events.
    pub from: Vec<String>,
    /// The topic for results and findings.
    pub to: String,
    /// A topic that gets a copy of each alert, and of each event on which a rule failed.
    pub alerts_to: Option<String>,
    /// A topic for the rejections, in place of [`to`](Self::to).
    pub rejects_to: Option<String>,
    /// How many threads run events. The default is one for each core.
    pub threads: NonZeroUsize,
    /// The memory for the trackers' state in the whole group, in bytes.
    pub state_memory: usize,
    /// How many parts the trackers' keys are divided into. The default is the number that the
    /// group has, or 16 for a new one.
    pub tracker_partitions: Option<NonZeroUsize>,
    /// The address at which to serve `/metrics` and `/health`.
    pub metrics: Option<String>,
}

/// What a stage has for one stay in its group.
pub(super) struct StageContext<'a> {
    pub worker: &'a Worker,
    /// Tells this worker's transactions from the others'.
    pub id: &'a str,
    pub connection: &'a Connection,
    pub engine: &'a LiveEngine,
    pub metrics: &'a Metrics,
    pub results: ResultTopics,
    pub trackers: TrackerTopics,
    /// The topics of events, each once.
    pub inputs: &'a [String],
    /// Whether one of them has been deleted.
    pub lacks_input: &'a Arc<AtomicBool>,
    failures: &'a Mutex<FailureWatch>,
}

impl StageContext<'_> {
    /// Counts what a transaction has committed, and warns of rules that have started to fail.
    pub fn count(&self, counters: Counters, rejected: u64) {
        for warning in self.failures.lock().unwrap().warnings(&counters) {
            self.connection.log.notify(Notice::Problem(warning));
        }
        self.metrics.count(counters, rejected);
    }
}

impl Worker {
    /// A worker with the default settings.
    pub fn new(group: impl Into<String>, from: Vec<String>, to: impl Into<String>) -> Self {
        let pipeline::Options { threads, state_memory, .. } = pipeline::Options::default();
        Self {
            group: group.into(),
            from,
            to: to.into(),
            alerts_to: None,
            rejects_to: None,
            threads,
            state_memory,
            tracker_partitions: None,
            metrics: None,
        }
    }

    /// Works until `should_stop`, then commits what it has read, leaves the group, and tells what
    /// it has committed in all. It waits for brokers that are down, and fails only at what no
    /// waiting can cure. Both functions are called from several threads.
    pub fn run(
        &self,
        cluster: &Cluster,
        config: &Config,
        should_stop: impl Fn() -> bool + Send + Sync + 'static,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Summary, Diagnostics> {
        self.check_names()?;
        let connection = &Connection::new(cluster, should_stop, notify);
        let metrics = &Arc::<Metrics>::default();
        let endpoint = self.metrics.as_deref().map(|address| metrics.serve(address)).transpose()?;
        endpoint
            .iter()
            .for_each(|endpoint| connection.log.info(format_args!("serving {endpoint}")));
        let topic = &cluster.tables_topic;
        let store = &config.settings.table_store().map_err(Diagnostic::error)?;
        let mirror = || Mirror::new(connection, &self.group, topic, store);
        let prepare = || {
            self.inspect_topics(connection)?;
            tables::create_topic(&mut TopicAdmin::new(connection)?, topic)?;
            mirror()?.catch_up()
        };
        if connection.retry(&self.group, prepare)?.is_none() {
            return Ok(Summary::default());
        }
        let log = connection.log.clone();
        let engine = LiveEngine::load(config, move |notice| log.notify(notice))?;
        let engine = metrics.engine.get_or_init(|| engine);

        let id = &format!("{:032x}", fastrand::u128(..));
        // librdkafka reads nothing if it is given a topic twice.
        let inputs = &Vec::from_iter(BTreeSet::from_iter(self.from.iter().cloned()));
        let lacks_input = &Arc::default();
        let failures = &Mutex::default();
        let stage = |name: &str, serve: fn(&StageContext<'_>) -> Result<()>| {
            connection.retry(name, || {
                let (results, trackers) = self.inspect_topics(connection)?;
                let served = serve(&StageContext {
                    worker: self,
                    id,
                    connection,
                    engine,
                    metrics,
                    results,
                    trackers,
                    inputs,
                    lacks_input,
                    failures,
                });
                if let Err(Failure::Transient(_)) = served {
                    metrics.count_restart();
                }
                served
            })
        };
        run_concurrently(
            connection,
            [
                ("events", &|name| stage(name, events::serve)),
                ("trackers", &|name| stage(name, trackers::serve)),
                ("tables", &|name| connection.retry(name, || mirror()?.follow())),
                ("inputs", &|name| {
                    connection.retry(name, || inputs::watch(connection, inputs, lacks_input))
                }),
            ],
        )?;
        Ok(metrics.summary())
    }

    fn check_names(&self) -> Result<(), Diagnostic> {
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=MAX_GROUP_BYTES).contains(&self.group.len()) || !self.group.bytes().all(is_legal) {
            return Err(Diagnostic::error(format_args!(
                "a group's name has 1 to {MAX_GROUP_BYTES} letters, digits, dots, dashes and \
                 underscores, because topics are named after it"
            )));
        }
        let mut outputs = [&self.to].into_iter().chain(&self.alerts_to).chain(&self.rejects_to);
        if let Some(topic) = outputs.find(|topic| self.from.contains(topic)) {
            let problem =
                format_args!("`{topic}` is both read and written, so events would circle");
            return Err(Diagnostic::error(problem));
        }
        if self.alerts_to.as_ref() == Some(&self.to) {
            let problem = format_args!("`{}` would get each alert twice", self.to);
            return Err(Diagnostic::error(problem).help("the output has the alerts in any case"));
        }
        Ok(())
    }

    /// Looks anew each time, since a topic's limit may be what made the last try fail.
    fn inspect_topics(&self, connection: &Connection) -> Result<(ResultTopics, TrackerTopics)> {
        let mut admin = TopicAdmin::new(connection)?;
        self.from.iter().try_for_each(|topic| admin.partitions(topic).map(drop))?;
        let optional =
            |topic: &Option<String>| topic.as_ref().map(|it| admin.output(it)).transpose();
        let events = admin.output(&self.to)?;
        let alerts = optional(&self.alerts_to)?;
        let rejects = optional(&self.rejects_to)?.unwrap_or_else(|| events.clone());
        let trackers =
            admin.tracker_topics(&self.group, self.tracker_partitions.map(usize::from))?;
        Ok((ResultTopics { events, alerts, rejects }, trackers))
    }
}

type Task<'a> = &'a (dyn Fn(&str) -> Result<Option<()>, Diagnostic> + Sync);

/// Gives each task a thread, and waits for all. The first to end stops the others.
fn run_concurrently<const N: usize>(
    connection: &Connection,
    tasks: [(&str, Task<'_>); N],
) -> Result<(), Diagnostic> {
    struct StopOnDrop<'l>(&'l Connection);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.stop();
        }
    }
    thread::scope(|scope| {
        let threads = tasks.map(|(name, task)| {
            let stop = StopOnDrop(connection);
            let thread = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, move || {
                let _stop = stop;
                task(name)
            })
        });
        threads.into_iter().try_for_each(|thread| {
            let ended = thread.map_err(cannot_start_thread)?.join();
            ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(drop)
        })
    })
}
