//! `sidereal explain`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use serde::Serialize;
use sidereal::Diagnostic;
use sidereal::authoring::{
    Choice, Explainer, Explanation, RuleStatus, RuleTrace, StatementTrace, TrackerTrace, counted,
};
use sidereal::pipeline::formats::{Batch, Events, Record};

use crate::cli::options::InputOptions;
use crate::cli::outcome::show;
use crate::cli::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::cli::{Options, Outcome, Status};

const INDENT: &str = "    ";

#[derive(clap::Args)]
pub struct Arguments {
    /// A log file; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// Explain the event that starts on this line [default: the first event]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    line: Option<u64>,

    /// Explain the Nth event, where many share a line
    #[arg(long, value_name = "N", conflicts_with = "line", value_parser = clap::value_parser!(u64).range(1..))]
    nth: Option<u64>,

    /// Show only the rules and trackers whose name contains this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,

    /// Send the event to this sensor [default: chosen as in a run]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,

    #[command(flatten)]
    reading: InputOptions,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'r> {
    origin: &'r str,
    #[serde(flatten)]
    explanation: &'r Explanation,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor.clone_from(&arguments.sensor);
    let events = arguments.reading.open(slice::from_ref(&arguments.input), &config.settings)?;
    let mut explainer = Explainer::load(&config)?;
    explainer.warnings().iter().for_each(|warning| show(warning));
    let (origin, explained) = with_chosen(events, &arguments, |record| {
        let line = record.event.map_err(|rejection| rejection.message.to_owned());
        let explained = line.and_then(|line| explainer.explain(line).map_err(|it| it.to_string()));
        (record.origin.to_string(), explained)
    })?;
    let mut explanation = match explained {
        Ok(explanation) => explanation,
        Err(problem) => {
            show(&Diagnostic::error(format_args!("{origin} is not an event: {problem}")));
            return Ok(Status::Failure);
        }
    };
    if let Some(text) = &arguments.only {
        explanation.keep_only(text)?;
    }
    if arguments.json {
        style::print_json(&Report { origin: &origin, explanation: &explanation })?;
    } else {
        style::print(|out| write(out, &origin, &explanation))?;
    }
    Ok(Status::Success)
}

/// Reads only as far as the record that the arguments choose.
fn with_chosen<T>(
    mut events: Events,
    arguments: &Arguments,
    take: impl FnOnce(Record<'_>) -> T,
) -> Result<T, Diagnostic> {
    let Arguments { line, nth, .. } = *arguments;
    let mut batch = Batch::default();
    let mut passed = 0;
    let mut nearest = None;
    'reading: while events.fill(&mut batch).map_err(Diagnostic::error)? {
        for record in batch.records() {
            passed += 1;
            if line.map_or(passed == nth.unwrap_or(1), |line| line == record.origin.line) {
                return Ok(take(record));
            }
            if line.is_some_and(|line| line < record.origin.line) {
                nearest.get_or_insert(record.origin.line);
                break 'reading;
            }
            nearest = Some(record.origin.line);
        }
    }
    let file = arguments.input.display();
    Err(match line.zip(nearest) {
        Some((line, nearest)) => {
            Diagnostic::error(format_args!("no event starts on line {line} of {file}"))
                .help(format_args!("one starts on line {nearest}"))
        }
        None => Diagnostic::error(format_args!("{file} has {}", counted(passed, "event"))),
    })
}

pub fn write(out: &mut dyn Write, origin: &str, explanation: &Explanation) -> io::Result<()> {
    write_choice(out, origin, explanation)?;
    write_section(out, "assignments", &explanation.assignments, write_assignment)?;
    write_section(out, "rules", &explanation.rules, write_rule)?;
    if let count @ 1.. = explanation.unfired_sigma.len() {
        let rules = counted(count as u64, "Sigma rule");
        writeln!(
            out,
            "  {}",
            paint(DIM, format_args!("{rules} did not fire; `--only TITLE` shows why one did not"))
        )?;
    }
    write_section(out, "trackers", &explanation.trackers, write_tracker)?;
    write_verdict(out, explanation)
}

fn write_section<T>(
    out: &mut dyn Write,
    title: &str,
    entries: &[T],
    write: fn(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    if !entries.is_empty() {
        writeln!(out, "\n{}", paint(BOLD.underline(), title))?;
    }
    entries.iter().try_for_each(|entry| write(out, entry))
}

fn write_choice(out: &mut dyn Write, origin: &str, explanation: &Explanation) -> io::Result<()> {
    let (how, conditions) = match &explanation.choice {
        Choice::User => ("as asked", &[][..]),
        Choice::SourceType => ("which its source.type names", &[][..]),
        Choice::Condition(tried) => ("the first whose condition holds", &tried[..]),
    };
    let origin = paint(BOLD, origin);
    match &explanation.sensor {
        Some(sensor) => {
            writeln!(out, "{origin} goes to the sensor {}, {how}", paint(BOLD, sensor))?
        }
        None => writeln!(out, "{origin} goes to no sensor, and passes through unchanged")?,
    }
    for (sensor, when) in conditions {
        writeln!(out, "  {} when {}", paint(PLAIN, sensor), style::step(when))?;
        // Where a sensor took it, why the others did not is seldom the question.
        if explanation.sensor.as_ref().is_none_or(|chosen| chosen == sensor) {
            style::tree(out, &when.parts, INDENT)?;
        }
    }
    if let Some(shape) = &explanation.shape {
        writeln!(out, "  it is read in the shape {}", paint(BOLD, shape))?;
    }
    Ok(())
}

fn write_assignment(out: &mut dyn Write, assigned: &StatementTrace) -> io::Result<()> {
    let keyword = match assigned.kind {
        "field" => String::new(),
        kind => format!("{} ", paint(DIM, kind)),
    };
    write!(out, "  {keyword}{} := {}", paint(BOLD, &assigned.name), style::step(&assigned.value))?;
    if assigned.raises_alert {
        write!(out, "  {}", paint(RED.bold(), "raises the alert"))?;
    }
    writeln!(out)?;
    style::tree(out, &assigned.value.parts, INDENT)?;
    let is_shown = assigned.value.answer.is_error();
    write_errors(out, &assigned.errors[usize::from(is_shown).min(assigned.errors.len())..])
}

fn write_rule(out: &mut dyn Write, rule: &RuleTrace) -> io::Result<()> {
    let (sign, style, fate) = match (rule.fate, rule.kind) {
        (RuleStatus::Fired, _) => ("✓", GREEN.bold(), "fired"),
        (RuleStatus::Stopped, _) => ("✗", YELLOW, "did not fire"),
        (RuleStatus::Suppressed, _) => ("⊘", YELLOW, "was suppressed"),
        (RuleStatus::Failed, _) => ("!", RED.bold(), "failed"),
        (RuleStatus::NotTried, "triage") => ("·", DIM, "was not tried, as the event is no alert"),
        (RuleStatus::NotTried, _) => ("·", DIM, "was not tried, as it has nothing to cancel"),
    };
    let name = paint(BOLD, &rule.name);
    let place = paint(DIM, &rule.place);
    let sign = paint(style, sign);
    let fate = paint(style, fate);
    writeln!(out, "  {sign} {} \"{name}\" {fate}  {place}", rule.kind)?;
    for (clause, step) in [("when", &rule.when), ("score", &rule.score)] {
        let Some(step) = step else { continue };
        writeln!(out, "{INDENT}{clause} {}", style::step(step))?;
        style::marked_tree(out, &step.parts, INDENT, rule.stopped_by.as_ref())?;
    }
    let is_shown = rule.when.iter().chain(&rule.score).any(|step| step.answer.is_error());
    write_errors(out, &rule.errors[usize::from(is_shown).min(rule.errors.len())..])
}

fn write_tracker(out: &mut dyn Write, fed: &TrackerTrace) -> io::Result<()> {
    writeln!(out, "  track {}", paint(BOLD, &fed.name))?;
    if let Some(when) = &fed.when {
        writeln!(out, "{INDENT}when {}", style::step(when))?;
        style::tree(out, &when.parts, INDENT)?;
    }
    fed.per.iter().try_for_each(|key| writeln!(out, "{INDENT}per {}", style::step(key)))?;
    for (name, steps) in &fed.aggregates {
        for step in steps {
            writeln!(out, "{INDENT}{name} takes {}", style::step(step))?;
        }
    }
    write_errors(out, &fed.errors)
}

fn write_errors(out: &mut dyn Write, errors: &[String]) -> io::Result<()> {
    let line = |error| writeln!(out, "{INDENT}{}", paint(RED, format_args!("failed: {error}")));
    errors.iter().try_for_each(line)
}

fn write_verdict(out: &mut dyn Write, explanation: &Explanation) -> io::Result<()> {
    let scores: Vec<_> = explanation.scores.iter().map(|rule| style::score(rule.score)).collect();
    let verdict = match (explanation.is_alert, explanation.score) {
        (false, _) => paint(GREEN.bold(), "not an alert"),
        (true, None) => paint(RED.bold(), "an alert with no score"),
        (true, Some(total)) => {
            let total = style::score(total);
            let aggregator = explanation.aggregator;
            let line =
                format!("an alert that scores {total} = {aggregator}({})", scores.join(", "));
            paint(RED.bold(), line)
        }
    };
    writeln!(out, "\n{verdict}")?;
    let width = style::column(&scores, usize::MAX);
    for (score, rule) in scores.iter().zip(&explanation.scores) {
        let name = paint(PLAIN, rule.name.as_deref().unwrap_or("a rule with no name"));
        match &rule.reason {
            Some(reason) => writeln!(out, "  {score:>width$}  {name}: {}", paint(PLAIN, reason))?,
            None => writeln!(out, "  {score:>width$}  {name}")?,
        }
    }
    Ok(())
}
