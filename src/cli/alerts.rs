//! `sidereal alerts`.

mod export;
mod screen;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use indicatif::ProgressDrawTarget;
use sidereal::authoring::{Alert, AlertTable, Grouping, counted, read_scored};
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{self, Output, Pipeline};
use sidereal::{Config, Diagnostic, printable};

use super::options::{InputOptions, count};
use super::outcome::show;
use super::progress::progress_bar;
use super::run::summary::Report;
use super::run::watch::Watch;
use super::style;
use super::{Options, Outcome, Status};
use super::{run, size};

#[derive(clap::Args)]
pub struct Arguments {
    /// Log files or folders [default: standard input]
    #[arg(value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,

    /// Hide alerts that score less than this
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = score)]
    min_score: Option<f64>,

    /// How to group the rows [default: by rule and entity]
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    by: Option<By>,

    /// Write the rows as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    /// Print each row, and the final summary, as a line of JSON
    #[arg(long)]
    json: bool,

    /// Read the output of `sidereal run`, and run no rules
    #[arg(long, conflicts_with_all = ["sensor", "state_memory"])]
    scored: bool,

    /// Send every event to this sensor [default: chosen for each event]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    #[command(flatten)]
    reading: InputOptions,

    /// Number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = count())]
    threads: Option<NonZeroUsize>,

    /// Memory limit for tracker state, such as 2GiB [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    state_memory: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// A host, user or account, with its rules
    Entity,
    /// A rule, with its entities
    Rule,
    /// Each different reason that a rule gave for an entity
    Reason,
}

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score: &f64| score.is_finite()).ok_or("it is not a number")
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor.clone_from(&arguments.sensor);
    config.identifies_alerts = true;
    let events = arguments.reading.open(&arguments.inputs, &config.settings)?;
    let grouping = match arguments.by {
        None => Grouping::RuleAndEntity,
        Some(By::Entity) => Grouping::Entity,
        Some(By::Rule) => Grouping::Rule,
        Some(By::Reason) => Grouping::Reason,
    };
    let table = AlertTable::new(grouping, arguments.min_score);
    if arguments.scored {
        read_output(&arguments, events, table)
    } else {
        run_rules(&arguments, &config, events, table)
    }
}

fn run_rules(arguments: &Arguments, config: &Config, events: Events, table: AlertTable) -> Outcome {
    let mut options = pipeline::Options::default();
    options.alerts_only = true;
    options.threads = arguments.threads.unwrap_or(options.threads);
    options.state_memory = arguments.state_memory.unwrap_or(options.state_memory);
    let mut watch = Watch::new(&events);
    let pipeline = Pipeline::load(config, options, watch.notifier())?;
    if !announce_terminal(arguments) {
        watch.show_bar();
    }

    let table = Arc::new(Mutex::new(table));
    let output = collector(Arc::clone(&table));
    watch.begin()?;
    let run = pipeline.start(events, output, Some(Output::new("nowhere", io::sink())))?;
    let mut summary = watch.finish(run, |_| {})?;
    let elapsed = watch.elapsed();

    let is_whole = print(arguments, &table.lock().unwrap(), summary.counters.alerts)?;
    // The table tells of the findings, so a tracker is worth a line only for what it has lost.
    summary.counters.trackers.retain(|_, count| {
        arguments.json || count.late + count.no_key + count.no_time + count.evicted > 0
    });
    Report { summary: &summary, elapsed }.show(arguments.json);
    watch.conclude(&summary).map(|status| if is_whole { status } else { Status::Failure })
}

fn read_output(arguments: &Arguments, events: Events, mut table: AlertTable) -> Outcome {
    let bar = progress_bar(events.total_bytes());
    let bytes_read = events.bytes_read();
    if !announce_terminal(arguments) {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    let log = read_scored(events, &mut table, || {
        bar.set_position(bytes_read.load(Ordering::Relaxed));
    });
    bar.finish_and_clear();

    let is_whole = print(arguments, &table, log.alerts)?;
    if arguments.json {
        show(&printable(&serde_json::to_string(&log)?));
    } else {
        let mut lines =
            vec![[counted(log.events, "record"), counted(log.alerts, "alert")].join(", ")];
        lines.extend(log.unread.problems());
        if log.unchecked > 0 {
            lines.push(format!(
                "the run rejected or failed on {}",
                counted(log.unchecked, "record")
            ));
        }
        if log.alerts == 0 && log.events > 0 {
            lines.push("if this is not the output of `sidereal run`, leave out `--scored`".into());
        }
        show(&Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n  "));
    }
    Ok(if is_whole && log.unread.is_empty() { Status::Success } else { Status::Failure })
}

/// Says so if the events are to be typed, and tells whether they are.
fn announce_terminal(arguments: &Arguments) -> bool {
    let is_typed = run::reads_stdin(&arguments.inputs) && io::stdin().is_terminal();
    if is_typed {
        show(&run::TYPING_HINT);
    }
    is_typed
}

/// Prints the rows, and tells whether they are all there.
fn print(arguments: &Arguments, table: &AlertTable, all_alerts: u64) -> io::Result<bool> {
    let printed = style::print(|out| match (arguments.csv, arguments.json) {
        (true, _) => export::csv(out, table),
        (_, true) => export::json(out, table),
        _ => screen::write(out, table, screen::width()),
    });
    // A reader who left early, as `head` does, has still to hear of what could not be read.
    printed.or_else(|it| if it.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(it) })?;
    let below = all_alerts.saturating_sub(table.alerts());
    if let Some(score) = arguments.min_score.filter(|_| below > 0 && !arguments.json) {
        show(&format_args!("left out {} with a score under {score}", counted(below, "alert")));
    }
    if table.dropped_rows() > 0 {
        let problem = format_args!(
            "the rows took more than the limit of 256 MiB, so {} with the lowest scores were \
             dropped, and some counts may be too low",
            counted(table.dropped_rows(), "row")
        );
        show(&Diagnostic::error(problem).help("narrow them with `--min-score` or `--by rule`"));
    }
    Ok(table.dropped_rows() == 0)
}

/// Folds the pipeline's output into the table.
fn collector(table: Arc<Mutex<AlertTable>>) -> Output {
    Output::parallel("the table of alerts", move |lines| {
        let alerts = read_alerts(lines);
        let table = Arc::clone(&table);
        move || {
            let mut table = table.lock().unwrap();
            alerts.map(|alerts| alerts.iter().for_each(|alert| table.add(alert)))
        }
    })
}

fn read_alerts(lines: &[u8]) -> io::Result<Vec<Alert>> {
    let lines = str::from_utf8(lines).map_err(io::Error::other)?.lines();
    Ok(lines.filter_map(|line| Alert::from_json(line).transpose()).collect::<Result<_, _>>()?)
}
