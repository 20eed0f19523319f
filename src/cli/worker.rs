//! `sidereal worker`.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::time::Instant;

use sidereal::kafka::Worker;

use super::brokers::Brokers;
use super::outcome::show;
use super::run::summary::Report;
use super::run::{catch_signals, count, size};
use super::{Options, Outcome, Status};

#[derive(clap::Args)]
#[command(mut_arg("brokers", |brokers| brokers.global(false).required(true)))]
pub struct Arguments {
    /// The topics to read events from
    #[arg(long, required = true, num_args = 1.., value_delimiter = ',', value_name = "TOPIC")]
    from: Vec<String>,

    /// The topic to write results and findings to
    #[arg(long, value_name = "TOPIC")]
    to: String,

    /// The consumer group, whose workers share the load
    #[arg(long, value_name = "NAME")]
    group: String,

    /// Also write each alert to this topic
    #[arg(long, value_name = "TOPIC")]
    alerts_to: Option<String>,

    /// Write the rejected records to this topic [default: in their place in the output]
    #[arg(long, value_name = "TOPIC")]
    rejects_to: Option<String>,

    /// Give every event to this sensor [default: choose for each event]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    /// How many threads run events [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count())]
    threads: Option<NonZeroUsize>,

    /// The memory for the trackers' state in the whole group, such as 2GiB [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    state_memory: Option<usize>,

    /// How many workers can share the trackers; it cannot change later [default: 16]
    #[arg(long, value_name = "N", value_parser = count())]
    tracker_partitions: Option<NonZeroUsize>,

    /// Serve /metrics and /health at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,

    /// Give the closing summary as one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    brokers: Brokers,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor = arguments.sensor;
    let cluster = arguments.brokers.cluster()?.expect("`--brokers` is required");
    let mut worker = Worker::new(arguments.group, arguments.from, arguments.to);
    worker.alerts_to = arguments.alerts_to;
    worker.rejects_to = arguments.rejects_to;
    worker.threads = arguments.threads.unwrap_or(worker.threads);
    worker.state_memory = arguments.state_memory.unwrap_or(worker.state_memory);
    worker.tracker_partitions = arguments.tracker_partitions;
    worker.metrics = arguments.metrics;

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_freed_memory();
    let signal = catch_signals()?;
    let started = Instant::now();
    let should_stop = move || signal.load(Ordering::Relaxed) != 0;
    let summary = worker.run(&cluster, &config, should_stop, |notice| show(&notice))?;
    Report { summary: &summary, elapsed: started.elapsed() }.show(arguments.json);
    Ok(Status::Success)
}

/// librdkafka allocates megabytes for each fetch. glibc would hand them back each time, and having
/// the kernel clear them again took a tenth of a worker's time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the standard library cannot tune the allocator")]
fn keep_freed_memory() {
    use libc::{M_MMAP_THRESHOLD, M_TOP_PAD, M_TRIM_THRESHOLD};
    for (setting, mebibytes) in [(M_MMAP_THRESHOLD, 32), (M_TOP_PAD, 64), (M_TRIM_THRESHOLD, 128)] {
        // SAFETY: the call takes no pointer, and no other thread has been started yet.
        unsafe { libc::mallopt(setting, mebibytes << 20) };
    }
}
