//! Starting the worker, in a build with Kafka.

use std::sync::atomic::Ordering;
use std::time::Instant;

use sidereal::kafka::Worker;

use super::Arguments;
use crate::cli::outcome::show;
use crate::cli::run::summary::Report;
use crate::cli::signals::catch_signals;
use crate::cli::{Options, Outcome, Status};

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
