//! Noticing that an input topic has been deleted. Its consumer only stops getting records.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};

use super::connection::Connection;
use super::failure::Result;
use super::log::Log;

/// The pause between two looks, in ticks.
const INTERVAL: u32 = 20;

/// Short, since a stop waits for it. The stages report brokers that do not answer.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Keeps `lacks_input` current until the worker stops.
pub(super) fn watch(
    connection: &Connection,
    topics: &[String],
    lacks_input: &AtomicBool,
) -> Result<()> {
    let probe: BaseConsumer<Log> = connection.client(&connection.config())?;
    let is_missing = |topic: &&String| {
        let metadata = probe.fetch_metadata(Some(topic), TIMEOUT);
        metadata.is_ok_and(|found| found.topics().iter().all(|it| it.partitions().is_empty()))
    };
    while !connection.is_stopping() {
        let missing = topics.iter().take_while(|_| !connection.is_stopping()).find(is_missing);
        lacks_input.store(missing.is_some(), Ordering::Relaxed);
        if let Some(topic) = missing {
            let problem = format_args!("the input topic `{topic}` is gone; waiting for it");
            connection.log.warn("inputs", problem);
        }
        while probe.poll(Duration::ZERO).is_some() {}
        connection.pause(INTERVAL);
    }
    Ok(())
}
