//! `sidereal check`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::json;
use sidereal::authoring::{Checked, check, counted};
use sidereal::{Diagnostic, Severity, Span};

use crate::cli::options::InputOptions;
use crate::cli::outcome::show;
use crate::cli::style::{self, GREEN, PLAIN, RED, YELLOW, paint};
use crate::cli::{Options, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also run the rules on these logs, to find misspelt fields and rules that fail on real data
    #[arg(long, value_name = "FILE|DIR", num_args = 1..)]
    events: Vec<PathBuf>,

    /// Send every event to this sensor [default: chosen for each event]
    #[arg(long, value_name = "NAME", requires = "events")]
    sensor: Option<String>,

    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    reading: InputOptions,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let mut config = options.config();
    config.sensor = arguments.sensor;
    if let Some(rules) = &config.rules {
        let unreadable =
            |error| Diagnostic::error(format_args!("cannot read {}: {error}", rules.display()));
        rules.metadata().map_err(unreadable)?;
    }
    let samples = (!arguments.events.is_empty())
        .then(|| arguments.reading.open(&arguments.events, &config.settings));
    let checked = check(&config, samples.transpose()?);
    let errors = checked.count(Severity::Error);
    let warnings = checked.count(Severity::Warning);
    let passes = errors == 0 && (warnings == 0 || !arguments.strict);
    let printed = if arguments.json {
        style::print_json(&as_json(&checked))
    } else {
        if !checked.problems.0.is_empty() {
            show(&format_args!("{:#}\n", checked.problems));
        }
        style::print(|out| {
            write_uncovered(out, &checked).and_then(|()| writeln!(out, "{}", summary(&checked)))
        })
    };
    super::conclude(passes, printed)
}

fn write_uncovered(out: &mut dyn Write, checked: &Checked) -> io::Result<()> {
    let mut rows = Vec::from_iter(&checked.uncovered);
    rows.sort_by_key(|(_, count)| Reverse(**count));
    if !rows.is_empty() {
        let all = counted(checked.uncovered.values().sum::<usize>() as u64, "Sigma rule");
        writeln!(out, "No sensor has a `logsource` line for {all}, which can match nothing:")?;
    }
    rows.iter()
        .try_for_each(|(logsource, count)| writeln!(out, "{count:>6}  {}", paint(PLAIN, logsource)))
}

fn summary(checked: &Checked) -> String {
    let mut sizes = vec![(checked.sensors, "sensor"), (checked.rules, "rule")];
    let optional = [(checked.sigma_rules, "Sigma rule"), (checked.trackers, "tracker")];
    sizes.extend(optional.into_iter().filter(|(count, _)| *count > 0));
    sizes.push((checked.tests, "test"));
    let mut subjects = Vec::from_iter(sizes.iter().map(|(n, noun)| counted(*n as u64, noun)));
    subjects.extend(checked.events.map(|count| counted(count, "event")));
    let kinds = [(Severity::Error, "error", RED), (Severity::Warning, "warning", YELLOW)];
    let mut found: Vec<_> = (kinds.into_iter())
        .map(|(severity, noun, style)| (checked.count(severity) as u64, noun, style))
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, style)| paint(style.bold(), counted(count, noun)).to_string())
        .collect();
    if found.is_empty() {
        found.push(paint(GREEN.bold(), "no problems").to_string());
    }
    format!("{}: {}", subjects.join(", "), found.join(", "))
}

fn as_json(checked: &Checked) -> serde_json::Value {
    let problems = checked.problems.0.iter().map(|problem| {
        let span = problem.span.as_ref();
        let fix = problem
            .fix
            .as_ref()
            .map(|fix| json!({"range": fix.span.positions(), "replacement": fix.replacement}));
        json!({
            "severity": if problem.severity == Severity::Error { "error" } else { "warning" },
            "code": problem.code,
            "message": problem.message,
            "file": span.map(|span| span.source().name()),
            "line": span.map(Span::line),
            "range": span.map(Span::positions),
            "help": problem.help,
            "fix": fix,
        })
    });
    json!({
        "sensors": checked.sensors,
        "rules": checked.rules,
        "sigma_rules": checked.sigma_rules,
        "trackers": checked.trackers,
        "uncovered_logsources": checked.uncovered,
        "tests": checked.tests,
        "events": checked.events,
        "errors": checked.count(Severity::Error),
        "warnings": checked.count(Severity::Warning),
        "problems": problems.collect::<Vec<_>>(),
    })
}
