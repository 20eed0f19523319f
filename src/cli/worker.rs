//! `sidereal worker`. Every build has its flags, so that the help and the manual are the same in all.

#[cfg(feature = "kafka")]
mod start;

use std::num::NonZeroUsize;

#[cfg(feature = "kafka")]
pub use start::run;

use super::brokers::Brokers;
use super::options::count;
use super::size;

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

    /// Also write alerts, and events on which a rule failed, to this topic
    #[arg(long, value_name = "TOPIC")]
    alerts_to: Option<String>,

    /// Write rejected records to this topic [default: in the output]
    #[arg(long, value_name = "TOPIC")]
    rejects_to: Option<String>,

    /// Send every event to this sensor [default: chosen for each event]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    /// Number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = count())]
    threads: Option<NonZeroUsize>,

    /// Memory limit for tracker state in the whole group, such as 2GiB [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    state_memory: Option<usize>,

    /// How many workers can share the trackers; it cannot change later [default: 16]
    #[arg(long, value_name = "N", value_parser = count())]
    tracker_partitions: Option<NonZeroUsize>,

    /// Serve Prometheus /metrics and /health at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,

    /// Print the final summary as one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    brokers: Brokers,
}

#[cfg(not(feature = "kafka"))]
pub fn run(_: Arguments, _: &super::Options) -> super::Outcome {
    Err(super::brokers::not_built().into())
}

/// There is no use in asking for the flags of a command that this build cannot run.
#[cfg(not(feature = "kafka"))]
pub fn lacks_flags(error: &clap::Error) -> bool {
    error.kind() == clap::error::ErrorKind::MissingRequiredArgument
        && std::env::args_os().any(|argument| argument == "worker")
}
