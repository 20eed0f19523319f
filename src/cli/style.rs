//! How reports look. All text from events and rules passes through here, and is made printable.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use sidereal::authoring::{Answer, Step};
use sidereal::{Value, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// The most characters of an expression, and of a value, that a line shows.
const EXPRESSION_WIDTH: usize = 100;
const VALUE_WIDTH: usize = 400;

/// Writes a report to standard output, in colour on a terminal.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffer: Box<dyn Write> = Box::new(BufWriter::new(io::stdout()));
    let mut out = match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => AutoStream::never(buffer),
        _ => AutoStream::always_ansi(buffer),
    };
    write(&mut out)?;
    out.flush()
}

/// Writes a report as one line of JSON.
pub fn print_json(report: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(&serde_json::to_string(report)?))
}

/// Printable text in a style. A width, as in `{:<8}`, pads it.
pub fn paint(style: Style, text: impl Display) -> Painted {
    Painted(style, printable(&text.to_string()).into_owned())
}

pub struct Painted(Style, String);

impl Display for Painted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.render())?;
        f.pad(&self.1)?;
        write!(f, "{}", self.0.render_reset())
    }
}

pub fn cut(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The width of a column that holds these texts. One long text does not widen it past `most`.
pub fn column<T: AsRef<str>>(texts: impl IntoIterator<Item = T>, most: usize) -> usize {
    let widths = texts.into_iter().map(|text| printable(text.as_ref()).chars().count());
    widths.filter(|width| *width <= most).max().unwrap_or(0)
}

/// A step's expression, on one line.
fn expression(step: &Step) -> String {
    let lines: Vec<_> = step.span.text().lines().map(str::trim).collect();
    cut(&lines.join(" "), EXPRESSION_WIDTH)
}

fn answer(answer: &Answer) -> Painted {
    let style = match answer {
        Answer::Error(_) => RED,
        Answer::Value(value) => match value.get() {
            Value::Bool(true) => GREEN,
            Value::Bool(false) | Value::Null => YELLOW,
            _ => CYAN,
        },
    };
    paint(style, cut(&answer.to_string(), VALUE_WIDTH))
}

/// `expression → answer`, or the answer alone if that would say the same twice.
pub fn step(step: &Step) -> String {
    let source = expression(step);
    let answer = answer(&step.answer);
    match source == answer.1 {
        true => answer.to_string(),
        false => format!("{} {} {answer}", paint(PLAIN, source), paint(DIM, "→")),
    }
}

/// A score, to two decimals.
pub fn score(score: f64) -> String {
    match score.abs() {
        0.005..1e15 | 0.0 => ((score * 100.0).round() / 100.0).to_string(),
        _ => format!("{score:.2e}"),
    }
}

/// Draws steps and their parts as a tree, each line after `indent`.
pub fn tree(out: &mut dyn Write, steps: &[Step], indent: &str) -> io::Result<()> {
    marked_tree(out, steps, indent, None)
}

/// A [`tree`] that points out the step which stopped a rule.
pub fn marked_tree(
    out: &mut dyn Write,
    steps: &[Step],
    indent: &str,
    stopped_by: Option<&Step>,
) -> io::Result<()> {
    for (position, part) in steps.iter().enumerate() {
        let (branch, continuation) =
            if position + 1 == steps.len() { ("└─", "  ") } else { ("├─", "│ ") };
        write!(out, "{} {}", paint(DIM, format_args!("{indent}{branch}")), step(part))?;
        if stopped_by.is_some_and(|stopped_by| stopped_by.span == part.span) {
            write!(out, "  {}", paint(YELLOW.bold(), "← stopped it"))?;
        }
        writeln!(out)?;
        marked_tree(out, &part.parts, &format!("{indent}{continuation} "), stopped_by)?;
    }
    Ok(())
}
