//! What a worker has committed and how it fares, for Prometheus and a health check.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType::{Counter, Gauge};
use rdkafka::Statistics;

use crate::diagnostic::Diagnostic;
use crate::engine::Counters;
use crate::pipeline::metrics::Page;
use crate::pipeline::{Endpoint, LiveEngine, Summary};

/// A stage that has not been in touch with its group for this long is not healthy.
const MAX_SILENCE: Duration = Duration::from_secs(10);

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

    pub fn set_state_size(&self, keys: usize, bytes: usize) {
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
        let heartbeats = self.heartbeats.get_or_init(Default::default).clone();
        Endpoint::serve(address, Arc::clone(self), move || {
            let is_alive = heartbeats.iter().all(|it| it.is_alive());
            (!is_alive).then(|| "not in touch with the group, or an input topic is gone".to_owned())
        })
    }
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let totals = self.totals.lock().unwrap();
        let mut page = Page(encoder);
        page.summary(&totals.summary)?;
        page.state(totals.state_keys, totals.state_bytes)?;
        page.single("transactions", Counter, "Transactions committed", totals.transactions)?;
        let help = "Failures after which a stage started again";
        page.single("restarts", Counter, help, totals.restarts)?;
        drop(totals);

        let heartbeats =
            self.heartbeats.get().into_iter().flatten().filter(|heartbeat| heartbeat.is_alive());
        let lag = heartbeats.flat_map(|heartbeat| heartbeat.lag.lock().unwrap().clone());
        let lag: Vec<_> =
            lag.map(|(topic, number, lag)| (topic, number.to_string(), lag)).collect();
        let lag = lag
            .iter()
            .map(|(topic, number, lag)| ([("topic", &**topic), ("partition", number)], *lag));
        page.family("lag", Gauge, "Offsets not yet read, in this worker's partitions", lag)?;

        self.engine.get().map_or(Ok(()), |engine| page.engine(engine))
    }
}
