//! Runs the examples in the language's pages of the manual, from the top, in one folder.
//!
//! - A block that starts with a comment such as `// web.stellar` is saved as that file.
//! - A `console` block is commands and their output, less anything on standard error.
//!   `$ cat FILE` saves its output as that file.
//! - Each line of a `stellar expressions` block is an expression, then `//` and its value for the
//!   event in `event.json`, or `error:` and a part of the message.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use sidereal::{Config, Expression};

use crate::common::{Scratch, project};

#[test]
fn the_language_reference_is_true() {
    run_page("docs/language.md");
}

#[test]
fn the_page_on_metron_is_true() {
    run_page("docs/metron.md");
}

fn run_page(path: &str) {
    let (page, scratch) = (fs::read_to_string(project(path)).unwrap(), Scratch::new());
    fs::copy(project("rules/samples/city.mmdb"), scratch.path("city.mmdb")).unwrap();
    let mut failures = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("console", session) => {
                let session = format!("\n{session}");
                let commands = session.split("\n$ ").skip(1);
                failures.extend(commands.filter_map(|command| run_command(command, &scratch)));
            }
            ("stellar expressions", lines) => {
                let event = fs::read_to_string(scratch.path("event.json")).unwrap();
                failures.extend(lines.lines().filter_map(|line| evaluate(line, event.trim())));
            }
            (_, text) => {
                let name = text.lines().next().and_then(|line| line.strip_prefix("// "));
                scratch.write(name.unwrap_or_else(|| panic!("this is never run:\n{text}")), text);
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn run_command(transcript: &str, scratch: &Scratch) -> Option<String> {
    let (command, shown) = transcript.split_once('\n').unwrap_or((transcript, ""));
    if let Some(name) = command.strip_prefix("cat ") {
        scratch.write(name, shown);
        return None;
    }
    let sidereal = scratch.command(&[]);
    let folder = Path::new(sidereal.get_program()).parent().unwrap();
    let output = Command::new("sh")
        .args(["-c", command])
        .current_dir(scratch.path(""))
        .env_clear()
        .envs(sidereal.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("PATH", format!("{}:{}", folder.display(), env::var("PATH").unwrap()))
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let is_true = stdout.trim_end() == shown.trim_end()
        && output.status.success() != shown.starts_with("error: ");
    (!is_true).then(|| format!("$ {command}\n{stdout}{stderr}"))
}

fn evaluate(line: &str, event: &str) -> Option<String> {
    let (source, shown) = line.rsplit_once(" // ").unwrap();
    let outcome = Expression::compile(source, &Config::default())
        .map_err(|problems| problems.0[0].message.clone())
        .and_then(|expression| {
            expression.eval(event).and_then(|it| it.get().to_json()).map_err(|it| it.to_string())
        });
    let is_true = match (&outcome, shown.strip_prefix("error: ")) {
        (Err(message), Some(part)) => message.contains(part),
        _ => outcome.as_deref() == Ok(shown),
    };
    (!is_true).then(|| format!("{line}\n{outcome:?}"))
}
