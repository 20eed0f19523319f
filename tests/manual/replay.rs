//! Runs the blocks of a page from the top, in one folder.
//!
//! - A block of rules starts with `// FILE` and is saved as that file, or with `// added to FILE`
//!   and is appended to it.
//! - A `console` block is commands, each with what it prints and any status but 0. The closing
//!   summary of a run is left out, since it holds a time. `$ cat FILE` saves what follows as that
//!   file, and `$ sidereal repl` runs on a terminal.
//! - Each line of a `stellar expressions` block is an expression, then `//` and its value for the
//!   event in `event.json`, or `error:` and a part of the message.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use sidereal::Expression;
use sidereal::authoring::Continuation;

use crate::common::{Scratch, Terminal};

static PROMPT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\w+( \d+/\d+)?> ").unwrap());
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[\d,]+ events?, .* events/s\)\n(  .*\n)*").unwrap());

/// The page as it should be, with what its examples now give.
pub fn page(text: &str, scratch: &Scratch) -> String {
    let pieces = text.split("```").enumerate().map(|(position, piece)| match position % 2 {
        0 => piece.to_owned(),
        _ => block(piece, scratch),
    });
    pieces.collect::<Vec<_>>().join("```")
}

fn block(text: &str, scratch: &Scratch) -> String {
    let (language, body) = text.split_once('\n').unwrap();
    let replayed: String = match language {
        "console" => {
            let body = format!("\n{}", body.trim_end());
            body.split("\n$ ").skip(1).map(|transcript| command(transcript, scratch)).collect()
        }
        "stellar expressions" => body.lines().map(|line| expression(line, scratch)).collect(),
        "stellar" | "jsonc" => {
            save(body, scratch);
            body.to_owned()
        }
        _ => body.to_owned(),
    };
    format!("{language}\n{replayed}")
}

fn save(rules: &str, scratch: &Scratch) {
    let name = rules.lines().next().and_then(|line| line.strip_prefix("// "));
    let name = name.unwrap_or_else(|| panic!("this names no file, so it is never run:\n{rules}"));
    match name.strip_prefix("added to ") {
        Some(name) => {
            scratch.write(name, fs::read_to_string(scratch.path(name)).unwrap() + "\n" + rules)
        }
        None => scratch.write(name, rules),
    };
}

fn expression(line: &str, scratch: &Scratch) -> String {
    let (source, shown) = line.rsplit_once(" // ").unwrap();
    let event = fs::read_to_string(scratch.path("event.json")).unwrap();
    let outcome = Expression::compile(source, &scratch.config())
        .map_err(|problems| problems.0[0].message.clone())
        .and_then(|expression| {
            let value = expression.eval(event.trim()).and_then(|value| value.get().to_json());
            value.map_err(|error| error.to_string())
        });
    match (outcome, shown.strip_prefix("error: ")) {
        (Ok(value), _) => format!("{source} // {value}\n"),
        (Err(message), Some(part)) if message.contains(part) => format!("{line}\n"),
        (Err(message), _) => format!("{source} // error: {message}\n"),
    }
}

fn command(transcript: &str, scratch: &Scratch) -> String {
    let (line, shown) = transcript.split_once('\n').unwrap_or((transcript, ""));
    let printed = if let Some(name) = line.strip_prefix("cat ") {
        scratch.write(name, format!("{shown}\n"));
        format!("{shown}\n")
    } else if line.starts_with("sidereal repl") && !line.contains('<') {
        converse(Terminal::start(shell(&format!("exec {line}"), scratch), "dumb"), shown)
    } else {
        let output = shell(line, scratch).output().unwrap();
        let status = output.status.code().filter(|code| *code != 0);
        let status = status.map(|code| format!("[exit {code}]\n"));
        let printed = String::from_utf8(output.stdout).unwrap();
        SUMMARY.replace(&printed, "").into_owned() + &status.unwrap_or_default()
    };
    format!("$ {line}\n{printed}")
}

fn shell(line: &str, scratch: &Scratch) -> Command {
    let sidereal = scratch.command(&[]);
    let mut shell = Command::new("sh");
    let folder = Path::new(sidereal.get_program()).parent().unwrap();
    shell
        .args(["-c", &format!("exec 2>&1; {line}")])
        .current_dir(scratch.path(""))
        .env_clear()
        .envs(sidereal.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("PATH", format!("{}:{}", folder.display(), env::var("PATH").unwrap()));
    shell
}

/// Types what follows each prompt of `shown`, and gives what the screen then holds.
fn converse(mut terminal: Terminal, shown: &str) -> String {
    let last_line = |text: &str| text.rfind('\n').map_or(0, |end| end + 1);
    let mut screen = terminal.read_until(|seen| PROMPT.is_match(&seen[last_line(seen)..]));
    let mut lines = shown.lines();
    while let Some(first) = lines.find(|line| PROMPT.is_match(line)) {
        let mut entry = PROMPT.replace(first, "") + "\n";
        let mut more = Continuation::default();
        while !entry.starts_with(['%', '#', '?']) && more.goes_on(&entry) {
            entry.to_mut().extend([lines.next().unwrap(), "\n"]);
        }
        terminal.press(&entry);
        screen += &terminal.read_until(|seen| PROMPT.is_match(&seen[last_line(seen)..]));
    }
    assert_eq!(terminal.finish(), Some(0));
    screen[..last_line(&screen)].replace(env!("CARGO_PKG_VERSION"), "0.1.0")
}
