//! What the shell prints.

use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanCount;
use sidereal::Value;
use sidereal::authoring::{Current, Fields, Matches, Top, Trial, Variable, counted};
use sidereal::tables::TableInfo;

use crate::cli::authoring::{backtest, test};
use crate::cli::style::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW, paint};

/// A list or map that is longer than this is laid out on many lines.
const LINE_WIDTH: usize = 72;
const VARIABLE_WIDTH: usize = 200;
const EXAMPLE_WIDTH: usize = 48;

/// How many values `%top` lists.
const TOP_VALUES: usize = 20;

/// The value as JSON.
pub fn value(out: &mut dyn Write, value: Value<'_>, may_break: bool) -> io::Result<()> {
    if may_break {
        lay_out(out, value, 0)?
    } else {
        write!(out, "{}", paint(PLAIN, value))?
    }
    writeln!(out)
}

fn lay_out(out: &mut dyn Write, value: Value<'_>, indent: usize) -> io::Result<()> {
    let (entries, [open, close]): (Vec<_>, _) = match value {
        Value::Map(map) => (map.iter().map(|(key, it)| (Some(*key), *it)).collect(), ['{', '}']),
        Value::List(all) | Value::Set(all) => {
            (all.iter().map(|it| (None, *it)).collect(), ['[', ']'])
        }
        Value::Text(_) => return write!(out, "{}", paint(GREEN, value)),
        Value::Null => return write!(out, "{}", paint(DIM, value)),
        _ => return write!(out, "{}", paint(YELLOW, value)),
    };
    let fits = entries.len() < LINE_WIDTH && indent + value.to_string().len() <= LINE_WIDTH;
    let line = |indent| if fits { String::new() } else { format!("\n{:indent$}", "") };
    write!(out, "{open}")?;
    for (position, (key, inner)) in entries.into_iter().enumerate() {
        let comma = if position == 0 {
            ""
        } else if fits {
            ", "
        } else {
            ","
        };
        write!(out, "{comma}{}", line(indent + 2))?;
        if let Some(key) = key {
            write!(out, "{}: ", paint(CYAN, Value::Text(key)))?;
        }
        lay_out(out, inner, indent + 2)?;
    }
    write!(out, "{}{close}", line(indent))
}

pub fn position(out: &mut dyn Write, current: &Current<'_>) -> io::Result<()> {
    let Some((number, all)) = current.number else { return Ok(()) };
    let [number, all] = [number, all].map(|count| HumanCount(count as u64));
    writeln!(out, "{}", paint(DIM, format_args!("event {number} of {all}, at {}", current.origin)))
}

/// Such as "12 of 4,000 events".
pub fn share(hits: u64, events: u64) -> String {
    let style = if hits == 0 { YELLOW.bold() } else { BOLD };
    format!("{} of {}", paint(style, HumanCount(hits)), counted(events, "event"))
}

pub fn failures(out: &mut dyn Write, matches: &Matches) -> io::Result<()> {
    let Some(first) = &matches.first_error else { return Ok(()) };
    writeln!(out, "{}, first {}", paint(RED, counted(matches.errors, "error")), paint(PLAIN, first))
}

pub fn top(out: &mut dyn Write, Top { values, matches, .. }: &Top) -> io::Result<()> {
    let (listed, rest) = values.split_at(values.len().min(TOP_VALUES));
    for (value, count) in listed {
        let value = paint(PLAIN, style::cut(value, VARIABLE_WIDTH));
        writeln!(out, "{}  {value}", frequency(*count, matches.events))?;
    }
    if !rest.is_empty() {
        let count = rest.iter().map(|(_, count)| count).sum();
        let others = paint(DIM, counted(rest.len() as u64, "other value"));
        writeln!(out, "{}  {others}", frequency(count, matches.events))?;
    }
    failures(out, matches)
}

pub fn fields(out: &mut dyn Write, Fields { events, fields, .. }: &Fields) -> io::Result<()> {
    if fields.is_empty() {
        writeln!(out, "there is no such field")?;
    }
    let width = style::column(fields.keys(), EXAMPLE_WIDTH);
    fields.iter().try_for_each(|(name, field)| {
        let example = style::cut(field.example.as_deref().unwrap_or("null"), EXAMPLE_WIDTH);
        let [name, example] = [paint(CYAN, name), paint(PLAIN, example)];
        writeln!(out, "{}  {name:<width$}  {example}", frequency(field.events, *events))
    })
}

/// A count and its share of all events, in columns. Only none is 0.0%, and only all are 100.0%.
fn frequency(count: u64, events: u64) -> String {
    let width = HumanCount(events).to_string().len();
    let percent = 100.0 * count as f64 / events as f64;
    let percent = if count == 0 || count == events { percent } else { percent.clamp(0.1, 99.9) };
    let share = paint(DIM, format_args!("{percent:5.1}%"));
    format!("{:>width$}  {share}", paint(BOLD, HumanCount(count)))
}

pub fn trial(out: &mut dyn Write, trial: &Trial) -> io::Result<()> {
    if trial.lacks_events {
        writeln!(out, "{}", paint(DIM, "kept; `%load` some events and `%backtest` to try it"))?;
    }
    if let Some(report) = &trial.backtest {
        for part in &report.rules {
            let name = paint(BOLD, &part.name);
            let hits = part.activity.hits;
            match part.kind {
                "field" => writeln!(out, "{name} fails")?,
                "track" => writeln!(out, "{name} makes {}", counted(hits, "finding"))?,
                _ => writeln!(out, "{name} fires for {}", share(hits, report.events))?,
            }
            let condition = trial.conditions.iter().find(|(rule, _)| *rule == part.name);
            if let Some((_, all)) = condition.filter(|(_, all)| all.hits > hits) {
                let holds = counted(all.hits, "event");
                writeln!(out, "  its condition holds for {holds}, but triage scores only alerts")?;
            }
            for example in &part.activity.examples {
                writeln!(out, "  {}", backtest::example(example))?;
            }
            backtest::write_errors(out, part, 2)?;
        }
        backtest::write_skips(out, report)?;
    }
    trial.tests.iter().try_for_each(|result| test::write_result(out, result))
}

pub fn variable(out: &mut dyn Write, name: &str, variable: &Variable) -> io::Result<()> {
    let value = style::cut(&variable.value.to_string(), VARIABLE_WIDTH);
    write!(out, "{} = {}", paint(BOLD, name), paint(PLAIN, &value))?;
    if let Some(expression) = variable.expression.as_ref().filter(|it| **it != value) {
        let expression = style::cut(expression, VARIABLE_WIDTH);
        write!(out, " {}", paint(DIM, format_args!("via `{expression}`")))?;
    }
    writeln!(out)
}

pub fn tables(
    out: &mut dyn Write,
    declared: &[(String, Option<PathBuf>)],
    stored: &[TableInfo],
) -> io::Result<()> {
    let mut lines = indexmap::IndexMap::new();
    for table in stored {
        let rows = counted(table.feeds.iter().map(|feed| feed.rows as u64).sum(), "row");
        lines.insert(&table.name, format!("{rows} in the store"));
    }
    for (name, file) in declared {
        match file {
            Some(file) => drop(lines.insert(name, format!("from {}", file.display()))),
            None => drop(lines.entry(name).or_insert_with(|| "not in the store".to_owned())),
        }
    }
    if lines.is_empty() {
        writeln!(out, "there are none; type `table NAME from \"FILE\"`, or see `sidereal table`")?;
    }
    let width = style::column(lines.keys(), LINE_WIDTH);
    let line =
        |(name, about)| writeln!(out, "{:<width$}  {}", paint(BOLD, name), paint(PLAIN, about));
    lines.iter().try_for_each(line)
}
