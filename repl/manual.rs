//! The shell's help, and that of the functions.

use std::io::{self, Write};

use sidereal::track::{AGGREGATES, Aggregate};
use sidereal::{BUILTINS, Diagnostic, Function};

use super::commands::COMMANDS;
use super::shell::{Done, Shell};
use crate::cli::style::{self, BOLD, CYAN, DIM, PLAIN, RED, paint};

const ENTRIES: [(&str, &str); 5] = [
    ("EXPR", "Show its value for the current event"),
    ("NAME := EXPR", "Set a variable"),
    ("alert \"NAME\" { ... }", "Try it, or any other line or block of a rule file"),
    ("?NAME", "Describe a function"),
    ("quit", "Leave, as Ctrl-D does; Ctrl-C only cancels"),
];

const LINE_WIDTH: usize = 80;

pub fn functions() -> impl Iterator<Item = &'static Function> {
    BUILTINS.iter().flat_map(|(_, functions)| *functions)
}

pub fn help() -> Done {
    let entries = ENTRIES.map(|(usage, about)| (usage.to_owned(), about));
    let commands = COMMANDS.iter().map(|command| (command.usage(), command.about));
    let mut lines = entries.into_iter().chain(commands);
    Ok(style::print(|out| {
        lines.try_for_each(|(usage, about)| writeln!(out, "{:<21} {about}", paint(BOLD, usage)))
    })?)
}

pub fn list(_: &mut Shell, text: &str) -> Done {
    let wanted = text.to_uppercase();
    let mut lines = Vec::new();
    let functions =
        BUILTINS.iter().map(|(subject, all)| (*subject, all.iter().map(Function::name).collect()));
    let aggregates: Vec<_> = AGGREGATES.iter().map(Aggregate::name).collect();
    for (subject, mut names) in functions.chain([("Trackers' aggregates", aggregates)]) {
        names.retain(|name| name.contains(&wanted));
        names.sort_unstable();
        if !names.is_empty() {
            lines.push(paint(BOLD, subject).to_string());
            lines.extend(wrapped(&names.join(", ")));
        }
    }
    if lines.is_empty() {
        return Err(format!("no function has `{text}` in its name").into());
    }
    Ok(style::print(|out| writeln!(out, "{}", lines.join("\n")))?)
}

pub fn describe(shell: &Shell, name: &str) -> Done {
    let name = name.trim_end_matches(['(', ')']);
    let definitions = shell.session.vocabulary().definitions;
    if name.is_empty() {
        return help();
    } else if let Some((_, signature)) = definitions.iter().find(|(own, _)| own == name) {
        return Ok(style::print(|out| writeln!(out, "def {}", paint(BOLD, signature)))?);
    }
    let function = functions().find(|it| it.name().eq_ignore_ascii_case(name));
    let aggregate = AGGREGATES.iter().find(|it| it.name().eq_ignore_ascii_case(name));
    if function.is_none() && aggregate.is_none() {
        let names = functions().map(Function::name).chain(AGGREGATES.iter().map(Aggregate::name));
        let problem = Diagnostic::error(format_args!("there is no function `{name}`"));
        return Err(problem.help("`%functions` lists them").did_you_mean(name, names).into());
    }
    Ok(style::print(|out| {
        function.iter().try_for_each(|function| write_function(out, function))?;
        aggregate.iter().try_for_each(|aggregate| write_aggregate(out, aggregate))
    })?)
}

fn write_function(out: &mut dyn Write, function: &Function) -> io::Result<()> {
    writeln!(out, "{}", paint(BOLD, function.signature()))?;
    for paragraph in function.doc().split("\n\n") {
        writeln!(out, "{}", wrapped(paragraph).join("\n"))?;
    }
    function.examples().iter().try_for_each(|example| {
        let result = match example.result {
            Ok(json) => paint(CYAN, json),
            Err(message) => paint(RED, format_args!("fails: {message}")),
        };
        writeln!(out, "    {} {} {result}", paint(PLAIN, example.source), paint(DIM, "→"))
    })
}

fn write_aggregate(out: &mut dyn Write, aggregate: &Aggregate) -> io::Result<()> {
    writeln!(
        out,
        "{} {}",
        paint(BOLD, aggregate.signature),
        paint(DIM, "as a tracker's aggregate")
    )?;
    writeln!(out, "{}\n    {}", wrapped(aggregate.doc).join("\n"), aggregate.example)
}

/// Indented lines that fit a terminal.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < LINE_WIDTH => line.extend([" ", word]),
            _ => lines.push(format!("  {word}")),
        }
    }
    lines
}
