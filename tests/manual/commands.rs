//! Generates `docs/commands.md` from the program's help, and checks that it is up to date.

use std::fmt::{self, Write};

use crate::common::{Scratch, assert_recorded, project};

const INTRODUCTION: &str = "\
# Command reference

<!-- Generated from the flags in src/cli by `BLESS=1 cargo test --test manual`. -->

`sidereal COMMAND --help` prints the same text. The exit status is 0 for success, 1 if input was rejected or a check or test failed,
and 2 if the command could not start or continue.
";

/// The heading of the options that every command takes.
const GLOBAL: &str = "Rules and data";

#[test]
fn the_command_reference_is_up_to_date() {
    assert_recorded(&project("docs/commands.md"), &reference().unwrap());
}

#[test]
fn the_program_alone_prints_its_help() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&[]).succeeds().stdout, scratch.run(&["-h"]).stdout);
}

fn reference() -> Result<String, fmt::Error> {
    let help = Help::of(&[]);
    let commands = help.rows(|heading| heading == "Commands");
    let mut page = format!("{INTRODUCTION}\n| Command | Purpose |\n|---|---|\n");
    for (name, purpose) in &commands {
        writeln!(page, "| [`{name}`](#sidereal-{name}) | {purpose} |")?;
    }
    writeln!(page, "\n## Options of every command")?;
    write_options(&mut page, &help.rows(|heading| heading == GLOBAL))?;
    for (name, _) in commands {
        write_command(&mut page, &[name], &[])?;
    }
    Ok(page)
}

/// The options that a command inherits are listed under its parent alone.
fn write_command(page: &mut String, path: &[&str], inherited: &[Row<'_>]) -> fmt::Result {
    let help = Help::of(path);
    let level = "#".repeat(path.len() + 1);
    writeln!(
        page,
        "\n{level} sidereal {}\n\n`{}`\n\n{}.",
        path.join(" "),
        help.usage(),
        help.about()
    )?;
    let mut options = help.rows(|heading| !["Commands", GLOBAL].contains(&heading));
    options.retain(|option| !inherited.contains(option));
    write_options(page, &options)?;
    for (name, _) in help.rows(|heading| heading == "Commands") {
        write_command(page, &[path, &[name]].concat(), &options)?;
    }
    Ok(())
}

fn write_options(page: &mut String, options: &[Row<'_>]) -> fmt::Result {
    if !options.is_empty() {
        writeln!(page, "\n| Argument | Meaning |\n|---|---|")?;
    }
    for (name, meaning) in options {
        let cells = [format!("`{name}`"), meaning.replace("=]", "]")];
        writeln!(page, "| {} |", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))?;
    }
    Ok(())
}

/// A command or an option, and its description.
type Row<'h> = (&'h str, &'h str);

/// What `-h` prints.
struct Help(String);

impl Help {
    fn of(command: &[&str]) -> Self {
        // The help would show the values of the variables.
        let output = Scratch::new().command(command).arg("-h").env_clear().output().unwrap();
        Self(String::from_utf8(output.stdout).unwrap())
    }

    fn about(&self) -> &str {
        self.0.lines().next().unwrap()
    }

    fn usage(&self) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap()
    }

    fn rows(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Row<'_>> {
        let sections = self.0.split("\n\n").filter_map(|section| section.split_once(":\n"));
        let wanted = sections.filter(|(heading, _)| is_wanted(heading));
        (wanted.flat_map(|(_, rows)| rows.lines()))
            .map(|row| row.trim().split_once("  ").unwrap_or_else(|| panic!("no help: {row}")))
            .map(|(name, description)| (name, description.trim()))
            .filter(|(name, _)| !["help", "-h, --help"].contains(name))
            .collect()
    }
}
