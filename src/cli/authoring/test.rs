//! `sidereal test`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{fs, slice};

use serde::Serialize;
use sidereal::Diagnostic;
use sidereal::authoring::{FailedExpectation, TestResult, Tests, Untested, counted};

use super::junit;
use crate::cli::outcome::show;
use crate::cli::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::cli::{Options, Outcome};

/// The report for people names no more untested rules than this.
const MAX_UNTESTED: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the tests whose name, or whose sensor's name, contains this text
    #[arg(value_name = "TEXT")]
    filter: Option<String>,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// Also write the results to this file as JUnit XML, for CI
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'r> {
    passed: usize,
    failed: usize,
    tests: &'r [TestResult],
    /// Known only if all the tests ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    untested: Option<Vec<Untested>>,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let filter = arguments.filter.as_deref().unwrap_or_default().to_lowercase();
    let tests = Tests::load(&options.config())?;
    tests.warnings().iter().for_each(|warning| show(warning));
    let results = tests
        .run(|sensor, test| [sensor, test].iter().any(|it| it.to_lowercase().contains(&filter)));
    if let (Some(filter), []) = (&arguments.filter, &results[..]) {
        let problem = Diagnostic::error(format_args!("no test has `{filter}` in its name"));
        return Err(problem.help("to choose a rule file or folder, use --rules").into());
    }
    let failed = results.iter().filter(|result| !result.failures.is_empty()).count();
    let untested = arguments.filter.is_none().then(|| tests.untested(&results));
    let report = Report { passed: results.len() - failed, failed, tests: &results, untested };
    if let Some(file) = arguments.junit {
        fs::write(&file, junit::report(&results))
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    }
    let printed = if arguments.json {
        style::print_json(&report)
    } else {
        style::print(|out| write(out, &report))
    };
    super::conclude(failed == 0, printed)
}

fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    if report.tests.is_empty() {
        return writeln!(out, "the rules have no `test` blocks");
    }
    for results in report.tests.chunk_by(|one, next| one.sensor == next.sensor) {
        writeln!(out, "{}", paint(BOLD, &results[0].sensor))?;
        results.iter().try_for_each(|result| write_result(out, result))?;
    }
    write_untested(out, report.untested.as_deref().unwrap_or_default())?;
    let tests = counted(report.tests.len() as u64, "test");
    match report.failed {
        0 => writeln!(out, "\n{}", paint(GREEN.bold(), format_args!("{tests} passed"))),
        failed => {
            writeln!(out, "\n{}", paint(RED.bold(), format_args!("{failed} of {tests} failed")))
        }
    }
}

fn write_untested(out: &mut dyn Write, untested: &[Untested]) -> io::Result<()> {
    if !untested.is_empty() {
        writeln!(out, "\n{}", paint(YELLOW, "no test fires"))?;
    }
    let (shown, rest) = untested.split_at(untested.len().min(MAX_UNTESTED));
    let width = style::column(shown.iter().map(|rule| &rule.name), 50);
    for rule in shown {
        writeln!(out, "  {:<width$}  {}", paint(PLAIN, &rule.name), paint(DIM, &rule.place))?;
    }
    if !rest.is_empty() {
        writeln!(out, "  and {} more, which --json lists", rest.len())?;
    }
    Ok(())
}

/// What [`write_result`] writes, without its colours.
pub fn plain_result(result: &TestResult) -> String {
    let mut out = Vec::new();
    write_result(&mut out, result).expect("writing to memory cannot fail");
    anstream::adapter::strip_str(&String::from_utf8_lossy(&out)).to_string()
}

pub fn write_result(out: &mut dyn Write, result: &TestResult) -> io::Result<()> {
    let (style, verdict) =
        if result.failures.is_empty() { (GREEN, "ok") } else { (RED.bold(), "FAIL") };
    writeln!(out, "  {:<4} {}", paint(style, verdict), paint(PLAIN, &result.name))?;
    result.failures.iter().try_for_each(|unmet| write_unmet(out, unmet))?;
    for error in &result.errors {
        writeln!(out, "       {} {}", paint(YELLOW, "warning:"), paint(PLAIN, error))?;
    }
    Ok(())
}

fn write_unmet(out: &mut dyn Write, unmet: &FailedExpectation) -> io::Result<()> {
    const INDENT: &str = "       ";
    writeln!(out, "{INDENT}{}", paint(DIM, &unmet.place))?;
    writeln!(out, "{INDENT}expect {}", style::step(&unmet.expect))?;
    style::tree(out, &unmet.expect.parts, INDENT)?;
    for (rule, when) in &unmet.conditions {
        writeln!(out, "{INDENT}the condition of {}", paint(BOLD, rule))?;
        style::tree(out, slice::from_ref(when), INDENT)?;
    }
    let fired = if unmet.fired.is_empty() { "nothing".into() } else { unmet.fired.join(", ") };
    writeln!(out, "{INDENT}{} {}", paint(DIM, "fired:"), paint(PLAIN, fired))
}
