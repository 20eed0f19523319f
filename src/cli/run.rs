//! `sidereal run`.

mod files;
pub(super) mod summary;
pub(super) mod watch;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sidereal::Diagnostic;
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{self, Pipeline};
use signal_hook::consts::SIGHUP;

use super::options::{InputOptions, count};
use super::outcome::show;
use super::{Options, Outcome, Status, size};
use summary::Report;
use watch::Watch;

pub(super) const TYPING_HINT: &str =
    "reading events from the terminal, one on each line; Ctrl-D ends them";

#[derive(clap::Args)]
pub struct Arguments {
    /// Log files or folders [default: standard input]
    #[arg(value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,

    /// Keep reading as files grow, appear and rotate, like tail -F
    #[arg(short, long, requires = "inputs")]
    follow: bool,

    /// Write the events to this file; with --state, append them [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Send every event to this sensor [default: chosen for each event]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    /// Write only alerts, rejected records and events on which a rule failed
    #[arg(long)]
    alerts_only: bool,

    /// Write records that cannot be parsed to this file [default: in the output]
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,

    #[command(flatten)]
    reading: InputOptions,

    /// Number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = count())]
    threads: Option<NonZeroUsize>,

    /// Save tracker state and file positions in this folder, and resume from them
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// Memory limit for tracker state, such as 2GiB [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    state_memory: Option<usize>,

    /// Serve Prometheus /metrics and /health at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,

    /// Print the final summary as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn pipeline_options(&self) -> pipeline::Options {
        let mut options = pipeline::Options::default();
        options.threads = self.threads.unwrap_or(options.threads);
        options.alerts_only = self.alerts_only;
        options.state.clone_from(&self.state);
        options.state_memory = self.state_memory.unwrap_or(options.state_memory);
        options
    }
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor.clone_from(&arguments.sensor);
    let open = if arguments.follow { InputOptions::follow } else { InputOptions::open };
    let events = open(&arguments.reading, &arguments.inputs, &config.settings)?;
    files::keep_apart(&arguments, &events)?;
    for missing in arguments.inputs.iter().filter(|path| arguments.follow && !path.exists()) {
        show(&Diagnostic::warning(format_args!("waiting for {} to appear", missing.display())));
    }
    let hangup = catch_hangup(&arguments, &events)?;

    let mut watch = Watch::new(&events);
    let pipeline = Pipeline::load(&config, arguments.pipeline_options(), watch.notifier())?;
    let endpoint = arguments.metrics.as_deref().map(|it| pipeline.serve_metrics(it)).transpose()?;
    endpoint.iter().for_each(|url| show(&format_args!("serving {url}")));
    let sources = [events.files(), &pipeline.engine().files()].concat();
    let (output, rejects) = files::open(&arguments, &sources)?;
    if reads_stdin(&arguments.inputs) && io::stdin().is_terminal() {
        show(&TYPING_HINT);
    } else if arguments.output.is_some() || !io::stdout().is_terminal() {
        watch.show_bar();
    }

    watch.begin()?;
    let summary = watch.finish(pipeline.start(events, output, rejects)?, |run| {
        if hangup.swap(false, Ordering::Relaxed) {
            match files::reopen(&arguments) {
                Ok((output, rejects)) => run.redirect(output, rejects),
                Err(problem) => show(&problem.help("the output that is open stays in use")),
            }
        }
    });
    let summary = match summary {
        Err(error) if files::is_closed_pipe(&error, &arguments) => return Ok(Status::Success),
        summary => summary?,
    };
    Report { summary: &summary, elapsed: watch.elapsed() }.show(arguments.json);
    watch.conclude(&summary)
}

pub(super) fn reads_stdin(inputs: &[PathBuf]) -> bool {
    inputs.is_empty() || inputs.iter().any(|input| input == "-")
}

/// SIGHUP asks a run that has no end to reopen its files. Any other run it ends, as usual.
fn catch_hangup(arguments: &Arguments, events: &Events) -> io::Result<Arc<AtomicBool>> {
    let caught = Arc::default();
    let has_files = arguments.output.is_some() || arguments.rejects.is_some();
    let is_service = arguments.follow && !io::stdout().is_terminal();
    if is_service || has_files && events.total_bytes().is_none() {
        signal_hook::flag::register(SIGHUP, Arc::clone(&caught))?;
    }
    Ok(caught)
}
