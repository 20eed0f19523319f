//! The `%` commands. One table runs them, completes them and makes the help.

use std::path::PathBuf;

use sidereal::authoring::counted;
use sidereal::pipeline::formats::Origin;
use sidereal::{Diagnostic, OwnedValue};

use super::shell::{Done, Shell};
use super::{manual, reports};
use crate::cli::authoring::{backtest, explain};
use crate::cli::style::{self, BOLD, PLAIN, paint};

pub struct Command {
    pub name: &'static str,
    /// In brackets if it may be left out.
    pub argument: &'static str,
    pub about: &'static str,
    run: fn(&mut Shell, &str) -> Done,
}

const fn command(
    (name, argument): (&'static str, &'static str),
    about: &'static str,
    run: fn(&mut Shell, &str) -> Done,
) -> Command {
    Command { name, argument, about, run }
}

pub const COMMANDS: &[Command] = &[
    command(("load", "FILE"), "Read a log, or a folder of them", load),
    command(("event", "[JSON]"), "Show the current event, or type one", event),
    command(("next", "[N]"), "Go to the next event", |shell, by| step(shell, by, 1)),
    command(("prev", "[N]"), "Go to the event before", |shell, by| step(shell, by, -1)),
    command(("find", "[EXPR]"), "Go to an event that matches; alone, to the next match", find),
    command(("count", "EXPR"), "Count the events that match", count),
    command(("top", "EXPR"), "Show its most common values in all the events", top),
    command(("fields", "[TEXT]"), "List the events' fields, or those with this text", fields),
    command(("sensor", "[NAME]"), "List the sensors, or work inside one; `-` leaves it", sensor),
    command(("run", ""), "Show the output for the current event", run_event),
    command(("explain", "[TEXT]"), "Show why each rule did or did not fire on it", explain),
    command(("backtest", ""), "Count each rule's hits on all the events", backtest),
    command(("reload", ""), "Read the rule files and tables again", reload),
    command(("blocks", ""), "Show the blocks typed so far, to copy into a file", blocks),
    command(("vars", ""), "List the variables", |shell, _| variables(shell, false)),
    command(("define", "NAME := EXPR"), "Set a global", define),
    command(("globals", ""), "List the globals", |shell, _| variables(shell, true)),
    command(("undefine", "NAME"), "Remove a variable, a global or a typed block", undefine),
    command(("tables", ""), "List the tables", tables),
    command(
        ("functions", "[TEXT]"),
        "List the functions whose name contains the text",
        manual::list,
    ),
    command(("help", ""), "Show this", |_, _| manual::help()),
];

impl Command {
    pub fn takes_code(&self) -> bool {
        self.argument.contains("EXPR") || self.argument.contains("JSON")
    }

    pub fn usage(&self) -> String {
        format!("%{} {}", self.name, self.argument).trim_end().to_owned()
    }
}

/// A command's name, and all that follows it.
pub fn split(entry: &str) -> Option<(&str, &str)> {
    let rest = entry.trim_start().strip_prefix('%')?;
    Some(rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len())))
}

pub fn named(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name))
}

pub fn run(shell: &mut Shell, name: &str, argument: &str) -> Done {
    let command = named(name).ok_or_else(|| {
        let problem = Diagnostic::error(format_args!("there is no command `%{name}`"));
        problem.help("`%help` lists them").did_you_mean(name, COMMANDS.iter().map(|it| it.name))
    })?;
    if argument.is_empty() != command.argument.is_empty() && !command.argument.starts_with('[') {
        return Err(format!("write it as `{}`", command.usage()).into());
    }
    (command.run)(shell, argument)
}

/// Without the quotes that a user may have put around it.
fn unquoted(argument: &str) -> &str {
    let inside = |quote| argument.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'', '`'].into_iter().find_map(inside).unwrap_or(argument)
}

/// The whole argument is one path, in which completion escapes spaces.
fn load(shell: &mut Shell, argument: &str) -> Done {
    let path = rustyline::completion::unescape(unquoted(argument), Some('\\'));
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    shell.load(&[in_home.unwrap_or_else(|| PathBuf::from(&*path))])
}

fn event(shell: &mut Shell, json: &str) -> Done {
    if json.is_empty() { print_current(shell) } else { Ok(shell.session.set_event(json)?) }
}

fn print_current(shell: &Shell) -> Done {
    let current = shell.session.current().ok_or("there is no event; see `%load` and `%event`")?;
    style::print(|out| reports::position(out, &current))?;
    Ok(shell.print_value(OwnedValue::from_json(&String::from_utf8_lossy(current.json))?.get())?)
}

fn step(shell: &mut Shell, by: &str, direction: isize) -> Done {
    let count = if by.is_empty() { Ok(1) } else { by.replace([',', '_'], "").parse::<u32>() };
    let count = count.map_err(|_| format!("expected a number of events, found `{by}`"))?;
    shell.session.step(count as isize * direction)?;
    print_current(shell)
}

fn find(shell: &mut Shell, condition: &str) -> Done {
    let matches = shell.session.find(Some(condition).filter(|it| !it.is_empty()))?;
    style::print(|out| reports::failures(out, &matches))?;
    if matches.hits > 0 {
        return print_current(shell);
    }
    Ok(style::print(|out| writeln!(out, "{}", reports::share(0, matches.events)))?)
}

fn count(shell: &mut Shell, condition: &str) -> Done {
    let matches = shell.session.count(condition)?;
    Ok(style::print(|out| {
        writeln!(out, "{}", reports::share(matches.hits, matches.events))?;
        reports::failures(out, &matches)
    })?)
}

fn top(shell: &mut Shell, expression: &str) -> Done {
    let top = shell.session.top(expression)?;
    Ok(style::print(|out| reports::top(out, &top))?)
}

fn fields(shell: &mut Shell, only: &str) -> Done {
    let fields = shell.session.fields(unquoted(only))?;
    Ok(style::print(|out| reports::fields(out, &fields))?)
}

fn sensor(shell: &mut Shell, name: &str) -> Done {
    if !name.is_empty() {
        return Ok(shell
            .session
            .choose_sensor(Some(unquoted(name)).filter(|name| *name != "-"))?);
    }
    let names = shell.session.sensor_names()?;
    let chosen = shell.session.sensor();
    Ok(style::print(|out| {
        names.iter().try_for_each(|name| match chosen == Some(name) {
            true => writeln!(out, "* {}", paint(BOLD, name)),
            false => writeln!(out, "  {}", paint(PLAIN, name)),
        })
    })?)
}

fn run_event(shell: &mut Shell, _: &str) -> Done {
    let output = shell.session.explain()?.output;
    Ok(shell.print_value(output.get())?)
}

fn explain(shell: &mut Shell, only: &str) -> Done {
    let mut explanation = shell.session.explain()?;
    if !only.is_empty() {
        explanation.keep_only(unquoted(only))?;
    }
    let loaded = shell.session.current().filter(|current| current.number.is_some());
    let origin = loaded.map(|it| it.origin).as_ref().map_or("the event".into(), Origin::to_string);
    Ok(style::print(|out| explain::write(out, &origin, &explanation))?)
}

fn backtest(shell: &mut Shell, _: &str) -> Done {
    let report = shell.session.backtest()?;
    Ok(style::print(|out| backtest::write(out, &report))?)
}

fn reload(shell: &mut Shell, _: &str) -> Done {
    shell.session.reload()?;
    let sensors = counted(shell.session.sensor_names()?.len() as u64, "sensor");
    Ok(style::print(|out| writeln!(out, "read {sensors}"))?)
}

fn blocks(shell: &mut Shell, _: &str) -> Done {
    let text = shell.session.blocks().collect::<Vec<_>>().join("\n\n").replace('\t', "  ");
    Ok(style::print(|out| text.lines().try_for_each(|it| writeln!(out, "{}", paint(PLAIN, it))))?)
}

fn variables(shell: &mut Shell, globals: bool) -> Done {
    let mut listed = shell.session.variables().filter(|(_, it)| it.is_global == globals);
    Ok(style::print(|out| listed.try_for_each(|(name, it)| reports::variable(out, name, it)))?)
}

fn define(shell: &mut Shell, assignment: &str) -> Done {
    let value = shell.session.define_global(assignment)?;
    Ok(shell.print_value(value.get())?)
}

fn undefine(shell: &mut Shell, name: &str) -> Done {
    Ok(shell.session.undefine(unquoted(name))?)
}

fn tables(shell: &mut Shell, _: &str) -> Done {
    let store = shell.settings.table_store()?;
    let declared = shell.session.vocabulary().tables;
    let stored = store.list()?;
    Ok(style::print(|out| reports::tables(out, &declared, &stored))?)
}
