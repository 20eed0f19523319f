//! Serving metrics to Prometheus, and those that `run` and the Kafka worker have in common.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::{fmt, thread};

use jiff::Timestamp;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;
use tiny_http::{Header, Response, Server};

use super::summary::Totals;
use super::{LiveEngine, Summary};
use crate::diagnostic::Diagnostic;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers at `/metrics` and `/health` until it is dropped. It shows as the URL of the metrics.
pub struct Endpoint(Arc<Server>);

impl Endpoint {
    /// `ailment` says what is wrong, if anything is.
    pub(crate) fn serve(
        address: &str,
        collector: impl Collector,
        ailment: impl Fn() -> Option<String> + Send + 'static,
    ) -> Result<Self, Diagnostic> {
        let failed = |cause: &dyn fmt::Display| {
            Diagnostic::error(format_args!("cannot serve metrics at {address}: {cause}"))
        };
        let server = Arc::new(Server::http(address).map_err(|cause| failed(&cause))?);
        let endpoint = Self(Arc::clone(&server));
        let mut registry = Registry::default();
        registry.register_collector(Box::new(collector));
        let answer = move || {
            for request in server.incoming_requests() {
                let plain = |status: u16, text: &str| {
                    Response::from_string(format!("{text}\n")).with_status_code(status)
                };
                let response = match request.url().split('?').next() {
                    Some("/metrics") => {
                        let mut body = String::new();
                        text::encode(&mut body, &registry).expect("writing to memory cannot fail");
                        let kind = Header::from_bytes("Content-Type", OPEN_METRICS);
                        Response::from_string(body).with_header(kind.expect("it is ASCII"))
                    }
                    Some("/health") => ailment().map_or(plain(200, "ok"), |it| plain(503, &it)),
                    _ => plain(404, "there are only /metrics and /health"),
                };
                // A client that has left needs no answer.
                let _ = request.respond(response);
            }
        };
        thread::Builder::new().name("metrics".into()).spawn(answer).map_err(|it| failed(&it))?;
        Ok(endpoint)
    }
}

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

#[derive(Debug)]
pub(super) struct RunMetrics {
    pub totals: Arc<Mutex<Totals>>,
    pub engine: LiveEngine,
}

impl Collector for RunMetrics {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Totals { summary, state_keys, state_bytes, failed_saves } =
            self.totals.lock().unwrap().clone();
        let mut page = Page(encoder);
        page.summary(&summary)?;
        page.state(state_keys, state_bytes)?;
        page.single(
            "unreadable_inputs",
            Counter,
            "Inputs that could not be read",
            summary.unreadable_inputs,
        )?;
        page.single(
            "save_failures",
            Counter,
            "Times that the state could not be saved",
            failed_saves,
        )?;
        page.engine(&self.engine)
    }
}

pub(crate) struct Page<'e>(pub DescriptorEncoder<'e>);

impl Page<'_> {
    pub fn summary(&mut self, summary: &Summary) -> fmt::Result {
        let counters = &summary.counters;
        self.single("events", Counter, "Events run", counters.events)?;
        self.single("alerts", Counter, "Events and findings that were alerts", counters.alerts)?;
        self.single("unmatched", Counter, "Events that no sensor took", counters.unmatched)?;
        self.single("rejected", Counter, "Records that went to the rejects", summary.rejected)?;

        let rules = counters.parts.iter();
        let rules = rules.map(|((sensor, rule), it)| ([("sensor", &**sensor), ("rule", rule)], it));
        let hits = rules.clone().map(|(labels, count)| (labels, count.hits));
        self.family("rule_hits", Counter, "Matches", hits)?;
        let errors = rules.map(|(labels, count)| (labels, count.errors));
        self.family("rule_errors", Counter, "Failures", errors)?;

        let trackers = || counters.trackers.iter().map(|(name, it)| (("tracker", &**name), it));
        let findings = trackers().map(|(name, count)| ([name], count.findings));
        self.family("tracker_findings", Counter, "Findings made", findings)?;
        let evicted = trackers().map(|(name, count)| ([name], count.evicted));
        let help = "Keys that lost events of their window for lack of memory";
        self.family("tracker_evictions", Counter, help, evicted)?;
        let skipped = trackers().flat_map(|(name, it)| {
            let reasons = [("late", it.late), ("no_key", it.no_key), ("no_time", it.no_time)];
            reasons.map(|(reason, count)| ([name, ("reason", reason)], count))
        });
        self.family("tracker_skips", Counter, "Events that a tracker did not count", skipped)
    }

    pub fn state(&mut self, keys: usize, bytes: usize) -> fmt::Result {
        self.single("state_keys", Gauge, "Tracker keys held", keys as u64)?;
        self.single("state_bytes", Gauge, "The memory that they take", bytes as u64)
    }

    /// Reloads, the age of the data, and the caches.
    pub fn engine(&mut self, live: &LiveEngine) -> fmt::Result {
        let reloads = &live.reloads;
        self.single(
            "reloads",
            Counter,
            "New versions put in force",
            reloads.succeeded.load(Ordering::Relaxed),
        )?;
        self.single(
            "reload_failures",
            Counter,
            "New versions that were broken",
            reloads.failed.load(Ordering::Relaxed),
        )?;
        let is_broken = reloads.is_broken.load(Ordering::Relaxed);
        self.single(
            "reload_broken",
            Gauge,
            "1 while an older version stays in force",
            is_broken.into(),
        )?;

        let age = |since: Timestamp| Timestamp::now().duration_since(since).as_secs().max(0) as u64;
        // A store that cannot be read fails the reload, which has its own metric.
        let tables = live.settings.table_store().and_then(|store| store.list()).unwrap_or_default();
        let feeds = tables.iter().flat_map(|table| {
            let labels = |feed| [("table", &*table.name), ("feed", feed)];
            table.feeds.iter().map(move |feed| (labels(&*feed.name), age(feed.loaded)))
        });
        self.family(
            "feed_age_seconds",
            Gauge,
            "Time since a feed was loaded into the store",
            feeds,
        )?;
        let engine = live.current();
        let mut files = engine.snapshot.tables.files();
        files.sort();
        files.dedup();
        let files = files.iter().filter_map(|path| {
            let modified = path.metadata().ok()?.modified().ok()?.try_into().ok()?;
            Some(([("file", path.to_str()?)], age(modified)))
        });
        self.family("table_file_age_seconds", Gauge, "Time since a table's file changed", files)?;

        let caches = engine.snapshot.databases.cache_stats();
        let caches = || caches.iter().map(|(name, stats)| ([("cache", *name)], stats));
        let hits = caches().map(|(name, stats)| (name, stats.hits));
        self.family("cache_hits", Counter, "Answers from a cache", hits)?;
        let misses = caches().map(|(name, stats)| (name, stats.misses));
        self.family("cache_misses", Counter, "Answers that had to be worked out", misses)?;
        let entries = caches().map(|(name, stats)| (name, stats.entries));
        self.family("cache_entries", Gauge, "Answers held", entries)
    }

    pub fn single(&mut self, name: &str, kind: MetricType, help: &str, value: u64) -> fmt::Result {
        self.family(name, kind, help, [([], value)])
    }

    pub fn family<'l, const LABELS: usize>(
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
