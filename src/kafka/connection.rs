//! Making clients, and trying again until the brokers answer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::metadata::Metadata;
use rdkafka::{ClientConfig, ClientContext};

use super::Cluster;
use super::failure::{Failure, Result};
use super::log::Log;
use crate::diagnostic::Diagnostic;
use crate::pipeline::Notice;

/// How long a request may take. librdkafka retries it meanwhile.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

/// How often a wait looks whether it should end.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// The pause after a failure, in ticks.
const BACKOFF: u32 = 10;

/// Where ours differ from librdkafka's. The user's properties replace them.
const DEFAULTS: [(&str, &str); 8] = [
    ("client.id", "sidereal"),
    ("log.thread.name", "false"),
    // With a whole second, a busy worker would drain its queue and then sit idle.
    ("fetch.queue.backoff.ms", "10"),
    ("queue.buffering.max.kbytes", "65536"),
    ("queued.max.messages.kbytes", "8192"),
    ("reconnect.backoff.max.ms", "2000"),
    // For so long a dead worker holds up its partitions, and the readers of its output.
    ("session.timeout.ms", "20000"),
    ("transaction.timeout.ms", "20000"),
];

/// What all of one worker's clients share.
pub(super) struct Connection {
    config: ClientConfig,
    brokers: String,
    pub log: Log,
    should_stop: Box<dyn Fn() -> bool + Send + Sync>,
    is_stopped: AtomicBool,
    has_connected: AtomicBool,
}

impl Connection {
    pub fn new(
        cluster: &Cluster,
        should_stop: impl Fn() -> bool + Send + Sync + 'static,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Self {
        let defaults = DEFAULTS.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut config: ClientConfig = defaults.chain(cluster.properties.clone()).collect();
        config.set("bootstrap.servers", &cluster.brokers).set("allow.auto.create.topics", "false");
        config.set_log_level(RDKafkaLogLevel::Debug);
        Self {
            config,
            brokers: cluster.brokers.clone(),
            log: Log::new(cluster.secrets(), notify),
            should_stop: Box::new(should_stop),
            is_stopped: AtomicBool::new(false),
            has_connected: AtomicBool::new(false),
        }
    }

    pub fn config(&self) -> ClientConfig {
        self.config.clone()
    }

    /// For a consumer that sees only what is committed, and itself commits nothing.
    pub fn consumer_config(&self, group: &str) -> ClientConfig {
        let mut config = self.config();
        config.set("group.id", group).set("group.protocol", "classic");
        config.set("isolation.level", "read_committed").set("auto.offset.reset", "earliest");
        config.set("enable.auto.commit", "false").set("enable.auto.offset.store", "false");
        config
    }

    pub fn client<T: FromClientConfigAndContext<Log>>(&self, config: &ClientConfig) -> Result<T> {
        self.client_with(config, self.log.clone())
    }

    pub fn client_with<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        config: &ClientConfig,
        context: C,
    ) -> Result<T> {
        let client = config.create_with_context(context);
        client.map_err(|error| Diagnostic::error(self.log.redact(error)).into())
    }

    /// The cluster's topics.
    pub fn metadata(&self) -> Result<Metadata> {
        const TRY: Duration = Duration::from_secs(3);
        let probe: BaseConsumer<Log> = self.client(&self.config)?;
        for _ in 0..TIMEOUT.div_duration_f32(TRY) as u32 {
            if let Ok(metadata) = probe.fetch_metadata(None, TRY) {
                self.has_connected.store(true, Ordering::Relaxed);
                return Ok(metadata);
            }
            while probe.poll(TICK).is_some() {}
            self.check_stop()?;
            // Later on, a broker that goes down in a handshake looks the same.
            if !self.has_connected.load(Ordering::Relaxed)
                && let Some(reason) = self.log.take_login_failure()
            {
                return Err(Diagnostic::error(format_args!("cannot connect: {reason}")).into());
            }
        }
        Err(Failure::Transient(format!("no broker answers at {}", self.brokers)))
    }

    /// Repeats `attempt` until it succeeds, its failure is lasting, or the worker stops.
    pub fn retry<T>(
        &self,
        name: &str,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<Option<T>, Diagnostic> {
        while !self.is_stopping() {
            match attempt() {
                Ok(value) => return Ok(Some(value)),
                Err(Failure::Stopped) => {}
                Err(Failure::Transient(reason)) => {
                    self.log.warn(
                        name,
                        format_args!("{name}: interrupted, and starting again: {reason}"),
                    );
                    self.pause(BACKOFF);
                }
                Err(Failure::Permanent(problem)) => return Err(problem),
            }
        }
        Ok(None)
    }

    pub fn pause(&self, ticks: u32) {
        (0..ticks).take_while(|_| !self.is_stopping()).for_each(|_| thread::sleep(TICK));
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed) || (self.should_stop)()
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.is_stopping() { Err(Failure::Stopped) } else { Ok(()) }
    }
}
