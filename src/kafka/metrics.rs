//! What a worker has committed and how it fares, for Prometheus and a health check.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;
use rdkafka::Statistics;
use tiny_http::{Header, Response, Server};

use crate::diagnostic::Diagnostic;
use crate::engine::Counters;
use crate::pipeline::{LiveEngine, Summary};

/// A stage that has not been in touch with its group for this long is not healthy.
const MAX_SILENCE: Duration = Duration::from_secs(10);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Debug, Default)]
pub(super) struct Metrics {
    pub engine: OnceLock<LiveEngine>,
    totals: Mutex<Totals>,
    /// Of the events and of the trackers, if anyone can ask.
    heartbeats: OnceLock<[Arc<Heartbeat>; 2]>,
}

#[derive(Debug, Default)]
struct Totals {
    summary: Summary,
    transactions: u64,
    restarts: u64,
    state_keys: usize,
    state_bytes: usize,
}

/// A stage's last sign of life.
#[derive(Debug, Default)]
pub(super) struct Heartbeat {
    last: Mutex<Option<Instant>>,
    /// The unread offsets of each topic and partition.
    lag: Mutex<Vec<(String, i32, u64)>>,
}

impl Heartbeat {
    pub fn beat(&self) {
        *self.last.lock().unwrap() = Some(Instant::now());
    }

    pub fn report(&self, statistics: &Statistics) {
        if statistics.cgrp.as_ref().is_some_and(|group| group.state == "up") {
            self.beat();
        }
        let lag = statistics.topics.values().flat_map(|topic| {
            let owned = topic.partitions.values().filter(|it| it.desired && it.ls_offset >= 0);
            owned.map(|it| {
                // Its own `consumer_lag` knows nothing of offsets that commit in transactions.
                let next = if it.app_offset >= 0 { it.app_offset } else { it.next_offset.max(0) };
                (topic.topic.clone(), it.partition, (it.ls_offset - next).max(0) as u64)
            })
        });
        *self.lag.lock().unwrap() = lag.collect();
    }

    fn is_alive(&self) -> bool {
        self.last.lock().unwrap().is_some_and(|last| last.elapsed() < MAX_SILENCE)
    }
}

impl Metrics {
    /// Adds what one transaction has committed.
    pub fn count(&self, counters: Counters, rejected: u64) {
        let mut totals = self.totals.lock().unwrap();
        totals.summary.counters.add(counters);
        totals.summary.rejected += rejected;
        totals.transactions += 1;
    }

    pub fn count_restart(&self) {
        self.totals.lock().unwrap().restarts += 1;
    }

    /// Sets the size of the trackers' state.
    pub fn hold(&self, keys: usize, bytes: usize) {
        let mut totals = self.totals.lock().unwrap();
        totals.state_keys = keys;
        totals.state_bytes = bytes;
    }

    pub fn summary(&self) -> Summary {
        self.totals.lock().unwrap().summary.clone()
    }

    pub fn events_heartbeat(&self) -> Option<Arc<Heartbeat>> {
        self.heartbeats.get().map(|[events, _]| Arc::clone(events))
    }

    pub fn trackers_heartbeat(&self) -> Option<Arc<Heartbeat>> {
        self.heartbeats.get().map(|[_, trackers]| Arc::clone(trackers))
    }

    /// Answers at `/metrics` and `/health` until the endpoint is dropped.
    pub fn serve(self: &Arc<Self>, address: &str) -> Result<Endpoint, Diagnostic> {
        let failed = |cause: &dyn fmt::Display| {
            Diagnostic::error(format_args!("cannot serve metrics at {address}: {cause}"))
        };
        let server = Arc::new(Server::http(address).map_err(|cause| failed(&cause))?);
        let endpoint = Endpoint(Arc::clone(&server));
        let mut registry = Registry::default();
        let heartbeats = self.heartbeats.get_or_init(Default::default).clone();
        registry.register_collector(Box::new(Arc::clone(self)));
        let answer = move || {
            for request in server.incoming_requests() {
                let plain =
                    |status: u16, text| Response::from_string(text).with_status_code(status);
                let response = match request.url().split('?').next() {
                    Some("/metrics") => {
                        let mut body = String::new();
                        text::encode(&mut body, &registry).expect("writing to memory cannot fail");
                        let kind = Header::from_bytes("Content-Type", OPEN_METRICS);
                        Response::from_string(body).with_header(kind.expect("it is ASCII"))
                    }
                    Some("/health") if heartbeats.iter().all(|it| it.is_alive()) => {
                        plain(200, "ok\n")
                    }
                    Some("/health") => plain(503, "not in touch with the group\n"),
                    _ => plain(404, "there are only /metrics and /health\n"),
                };
                // A client that has left needs no answer.
                let _ = request.respond(response);
            }
        };
        thread::Builder::new().name("metrics".into()).spawn(answer).map_err(|it| failed(&it))?;
        Ok(endpoint)
    }
}

pub(super) struct Endpoint(Arc<Server>);

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}/metrics", self.0.server_addr())
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let totals = self.totals.lock().unwrap();
        let mut page = Page(encoder);
        let summary = &totals.summary;
        let counters = &totals.summary.counters;
        for (name, kind, help, value) in [
            ("events", Counter, "Events run", counters.events),
            ("alerts", Counter, "Events and findings that were alerts", counters.alerts),
            ("unmatched", Counter, "Events that no sensor took", counters.unmatched),
            ("rejected", Counter, "Records that went to the rejects", summary.rejected),
            ("transactions", Counter, "Transactions committed", totals.transactions),
            ("restarts", Counter, "Failures after which a stage started again", totals.restarts),
            ("state_keys", Gauge, "Tracker keys held", totals.state_keys as u64),
            ("state_bytes", Gauge, "The memory that they take", totals.state_bytes as u64),
        ] {
            page.family(name, kind, help, [([], value)])?;
        }

        let rules = counters.parts.iter();
        let rules = rules.map(|((sensor, rule), it)| ([("sensor", &**sensor), ("rule", rule)], it));
        let hits = rules.clone().map(|(labels, count)| (labels, count.hits));
        page.family("rule_hits", Counter, "Matches", hits)?;
        page.family(
            "rule_errors",
            Counter,
            "Failures",
            rules.map(|(labels, it)| (labels, it.errors)),
        )?;

        let trackers = || counters.trackers.iter().map(|(name, it)| (("tracker", &**name), it));
        let findings = trackers().map(|(name, count)| ([name], count.findings));
        page.family("tracker_findings", Counter, "Findings made", findings)?;
        let evicted = trackers().map(|(name, count)| ([name], count.evicted));
        page.family(
            "tracker_evictions",
            Counter,
            "Keys that lost events of their window for lack of memory",
            evicted,
        )?;
        let skipped = trackers().flat_map(|(name, it)| {
            let reasons = [("late", it.late), ("no_key", it.no_key), ("no_time", it.no_time)];
            reasons.map(|(reason, count)| ([name, ("reason", reason)], count))
        });
        page.family("tracker_skips", Counter, "Events that a tracker did not count", skipped)?;

        let heartbeats =
            self.heartbeats.get().into_iter().flatten().filter(|heartbeat| heartbeat.is_alive());
        let lag = heartbeats.flat_map(|heartbeat| heartbeat.lag.lock().unwrap().clone());
        let lag: Vec<_> =
            lag.map(|(topic, number, lag)| (topic, number.to_string(), lag)).collect();
        let lag = lag
            .iter()
            .map(|(topic, number, lag)| ([("topic", &**topic), ("partition", number)], *lag));
        page.family("lag", Gauge, "Offsets not yet read, in this worker's partitions", lag)?;

        let Some(engine) = self.engine.get().map(LiveEngine::current) else { return Ok(()) };
        let caches = engine.snapshot.databases.cache_stats();
        let caches = || caches.iter().map(|(name, stats)| ([("cache", *name)], stats));
        page.family(
            "cache_hits",
            Counter,
            "Answers from a cache",
            caches().map(|(name, it)| (name, it.hits)),
        )?;
        let misses = caches().map(|(name, stats)| (name, stats.misses));
        page.family("cache_misses", Counter, "Answers that had to be worked out", misses)?;
        page.family(
            "cache_entries",
            Gauge,
            "Answers held",
            caches().map(|(name, it)| (name, it.entries)),
        )
    }
}

struct Page<'e>(DescriptorEncoder<'e>);

impl Page<'_> {
    fn family<'l, const LABELS: usize>(
        &mut self,
        name: &str,
        kind: MetricType,
        help: &str,
        samples: impl IntoIterator<Item = ([(&'l str, &'l str); LABELS], u64)>,
    ) -> fmt::Result {
        let name = format!("sidereal_{name}");
        let mut family = self.0.encode_descriptor(&name, help, None, kind)?;
        let encode = |sample: &mut MetricEncoder<'_>, value| match kind {
            Gauge => sample.encode_gauge(&value),
            _ => sample.encode_counter::<NoLabelSet, u64, u64>(&value, None),
        };
        samples.into_iter().try_for_each(|(labels, value)| match LABELS {
            0 => encode(&mut family, value),
            _ => encode(&mut family.encode_family(&labels)?, value),
        })
    }
}
