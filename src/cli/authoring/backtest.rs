//! `sidereal backtest`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use indicatif::{HumanCount, ProgressDrawTarget};
use sidereal::Engine;
use sidereal::authoring::{
    Assessment, Backtest, Backtested, Bucket, Change, Comparison, Example, PartResult, counted,
};

use crate::cli::options::{InputOptions, count};
use crate::cli::outcome::show;
use crate::cli::progress::progress_bar;
use crate::cli::style::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::cli::{Options, Outcome};

const BAR_WIDTH: u64 = 40;
const NAME_WIDTH: usize = 48;
const EXAMPLE_WIDTH: usize = 160;
const LISTED_IDLE: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Log files or folders; `-` is standard input
    #[arg(value_name = "FILE|DIR", required = true)]
    inputs: Vec<PathBuf>,

    /// Also run these older rules, and show the events whose verdict has changed
    #[arg(long, value_name = "RULES")]
    against: Option<PathBuf>,

    /// How many changed events of each kind to list
    #[arg(long, value_name = "N", default_value_t = 10, requires = "against")]
    changes: usize,

    /// Send every event to this sensor [default: chosen for each event]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    #[command(flatten)]
    reading: InputOptions,

    /// Number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = count())]
    threads: Option<NonZeroUsize>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor = arguments.sensor;
    let events = arguments.reading.open(&arguments.inputs, &config.settings)?;
    let engine = Engine::load(&config)?;
    engine.warnings().iter().for_each(|warning| show(warning));
    let mut backtest = Backtest::new(&engine);
    if let Some(threads) = arguments.threads {
        backtest = backtest.threads(threads);
    }
    if let Some(rules) = arguments.against {
        config.rules = Some(rules);
        let old = Engine::load(&config)?;
        let unseen = old.warnings().iter().filter(|it| !engine.warnings().contains(it));
        unseen.for_each(|warning| show(warning));
        backtest = backtest.against(&old, arguments.changes);
    }

    let bar = progress_bar(events.total_bytes());
    let bytes_read = events.bytes_read();
    bar.set_draw_target(ProgressDrawTarget::stderr());
    let report = backtest.run(events, || bar.set_position(bytes_read.load(Ordering::Relaxed)));
    bar.finish_and_clear();
    let printed = if arguments.json {
        style::print_json(&report)
    } else {
        style::print(|out| write(out, &report))
    };
    super::conclude(report.unread.is_empty(), printed)
}

pub fn write(out: &mut dyn Write, report: &Backtested) -> io::Result<()> {
    let (busy, idle): (Vec<_>, Vec<_>) = report.sensors.iter().partition(|(_, taken)| *taken > 0);
    let mut parts: HashMap<&str, Vec<_>> = HashMap::new();
    report.rules.iter().for_each(|part| parts.entry(&part.sensor).or_default().push(part));
    let mut parts_of = |sensor: &str| parts.remove(sensor).unwrap_or_default();
    for (sensor, taken) in busy {
        writeln!(out, "{} {}", paint(BOLD, sensor), paint(DIM, counted(*taken, "event")))?;
        write_parts(out, parts_of(sensor))?;
    }
    let shared = parts_of("");
    if !shared.is_empty() {
        writeln!(out, "{}", paint(BOLD, "across sensors"))?;
        write_parts(out, shared)?;
    }
    // A sensor whose `when` always fails takes nothing, and its error is the reason.
    for (sensor, _) in &idle {
        let mut failing = parts_of(sensor);
        failing.retain(|part| part.activity.errors > 0);
        if !failing.is_empty() {
            writeln!(out, "{} {}", paint(BOLD, sensor), paint(DIM, "0 events"))?;
            write_parts(out, failing)?;
        }
    }
    write_histogram(out, &report.scores)?;
    if let Some(comparison) = &report.comparison {
        write_comparison(out, comparison)?;
    }
    if !idle.is_empty() {
        let names: Vec<_> = idle.iter().map(|(sensor, _)| sensor.as_str()).collect();
        writeln!(out, "{}", paint(DIM, format_args!("took no events: {}", names.join(", "))))?;
    }
    write_summary(out, report)
}

/// From the one that fired most, down to a count of those that never did.
fn write_parts(out: &mut dyn Write, mut parts: Vec<&PartResult>) -> io::Result<()> {
    parts.sort_by_key(|part| (Reverse((part.activity.hits, part.activity.errors)), &part.place));
    let busy = parts.partition_point(|part| part.activity.hits + part.activity.errors > 0);
    let idle = parts.split_off(busy);
    let hits = |part: &PartResult| match part.activity.hits {
        // These have nothing to fire, and are listed for their errors.
        0 if matches!(part.kind, "field" | "sensor" | "event") => paint(PLAIN, ""),
        0 => paint(YELLOW, "never"),
        hits => paint(BOLD, HumanCount(hits)),
    };
    let width = style::column(parts.iter().map(|part| &part.name), NAME_WIDTH);
    for part in parts {
        let kind = paint(DIM, part.kind);
        let name = paint(PLAIN, &part.name);
        write!(out, "{:>11}  {kind:<8}  ", hits(part))?;
        match part.activity.examples.first() {
            Some(first) => writeln!(out, "{name:<width$}  {}", example(first))?,
            None => writeln!(out, "{name}")?,
        }
        write_errors(out, part, 23)?;
    }
    write_idle(out, &idle)?;
    writeln!(out)
}

/// Names them only if they are few.
fn write_idle(out: &mut dyn Write, idle: &[&PartResult]) -> io::Result<()> {
    let names = match idle.len() {
        0 => return Ok(()),
        1..=LISTED_IDLE => {
            format!(": {}", Vec::from_iter(idle.iter().map(|part| &*part.name)).join(", "))
        }
        _ => "; `--json` lists them".to_owned(),
    };
    let count = counted(idle.len() as u64, "rule");
    writeln!(out, "{:13}{}{}", "", paint(YELLOW, count + " never fired"), paint(DIM, names))
}

pub fn example(example: &Example) -> String {
    let finding = example.finding.as_ref().map(ToString::to_string);
    match example.reason.as_ref().or(finding.as_ref()) {
        Some(text) => {
            let text = paint(PLAIN, style::cut(text, EXAMPLE_WIDTH));
            format!("{}  {text}", paint(DIM, &example.origin))
        }
        None => paint(DIM, &example.origin).to_string(),
    }
}

pub fn write_errors(out: &mut dyn Write, part: &PartResult, indent: usize) -> io::Result<()> {
    let Some(first) = &part.activity.first_error else { return Ok(()) };
    let errors = paint(RED, counted(part.activity.errors, "error"));
    writeln!(out, "{:indent$}{errors}, first {}", "", paint(PLAIN, first))
}

fn write_histogram(out: &mut dyn Write, buckets: &[Bucket]) -> io::Result<()> {
    let Some(most) = buckets.iter().map(|bucket| bucket.count).max() else { return Ok(()) };
    writeln!(out, "{}", paint(BOLD, "scores"))?;
    let labels = buckets.iter().map(|bucket| match bucket.lowest == bucket.highest {
        true => style::score(bucket.lowest),
        false => format!("{} to {}", style::score(bucket.lowest), style::score(bucket.highest)),
    });
    let width = style::column(labels.clone(), NAME_WIDTH).max(9);
    for (label, bucket) in labels.zip(buckets) {
        let bar = "█".repeat((bucket.count * BAR_WIDTH).div_ceil(most) as usize);
        writeln!(out, "  {label:>width$}  {} {}", paint(CYAN, bar), HumanCount(bucket.count))?;
    }
    writeln!(out)
}

fn write_comparison(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    writeln!(out, "{}", paint(BOLD, "against the old rules"))?;
    let kinds = [
        (&comparison.gained, "gained an alert", GREEN),
        (&comparison.lost, "lost an alert", RED),
        (&comparison.rescored, "changed score", YELLOW),
    ];
    for (changes, what, style) in kinds {
        writeln!(out, "{:>11}  {what}", paint(style.bold(), HumanCount(changes.count)))?;
        for Change { origin, tracker, before, after, .. } in &changes.examples {
            let finding = tracker.as_ref().map(|name| format!(" (a finding of {name})"));
            let place = paint(DIM, format_args!("{origin}{}", finding.unwrap_or_default()));
            let [before, after] = [before, after].map(|it| paint(PLAIN, verdict(it)));
            writeln!(out, "{:13}{place}  {before} {} {after}", "", paint(DIM, "→"))?;
        }
        let unlisted = changes.count - changes.examples.len() as u64;
        if unlisted > 0 {
            let rest = paint(DIM, format_args!("and {} more", HumanCount(unlisted)));
            writeln!(out, "{:13}{rest}", "")?;
        }
    }
    writeln!(out)
}

fn verdict(verdict: &Assessment) -> String {
    let fired = style::cut(&verdict.fired.join(", "), EXAMPLE_WIDTH);
    let outcome = match verdict.score {
        Some(score) => style::score(score),
        None if verdict.is_alert => "an alert with no score".to_owned(),
        None => "no alert".to_owned(),
    };
    if fired.is_empty() { outcome } else { format!("{outcome} ({fired})") }
}

fn write_summary(out: &mut dyn Write, report: &Backtested) -> io::Result<()> {
    write_skips(out, report)?;
    for problem in report.unread.problems() {
        writeln!(out, "{}", paint(RED, problem))?;
    }
    if report.events > 0 && report.unmatched == report.events {
        let hint = "no sensor took any event; `explain` shows why, and `--sensor` names one";
        writeln!(out, "{}", paint(YELLOW, hint))?;
    }
    let mut totals = vec![counted(report.events, "event")];
    totals.extend((report.findings > 0).then(|| counted(report.findings, "finding")));
    totals.push(counted(report.alerts, "alert"));
    let unmatched = format!("{} that no sensor took", HumanCount(report.unmatched));
    totals.extend((report.unmatched > 0).then_some(unmatched));
    writeln!(out, "{}", paint(BOLD, totals.join(", ")))
}

/// The events that trackers could not count.
pub fn write_skips(out: &mut dyn Write, report: &Backtested) -> io::Result<()> {
    for (name, count) in &report.trackers {
        let skips = [
            (count.late, "event", "whose window had been evicted"),
            (count.no_key, "event", "with no key"),
            (count.no_time, "event", "with no time"),
            (count.evicted, "key", "for lack of memory"),
        ];
        for (number, noun, why) in skips.into_iter().filter(|(number, ..)| *number > 0) {
            let line = format!("the tracker {name} skipped {} {why}", counted(number, noun));
            writeln!(out, "{}", paint(YELLOW, line))?;
        }
    }
    Ok(())
}
