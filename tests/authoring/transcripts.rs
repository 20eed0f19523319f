//! Replays the manual's pages and the golden ones, each from the top in a folder of its own.
//!
//! - A block that starts with `// FILE` is saved as that file; with `// added to FILE`, appended.
//! - A `console` block is commands, each with all that it prints and any status but 0.
//!   `$ cat FILE` saves what follows as that file, and `$ sidereal repl` runs on a terminal.
//!
//! With `BLESS=1` the pages are rewritten to say what the commands now print.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use sidereal::authoring::Continuation;

use crate::common::{Scratch, project};
use crate::terminal::Terminal;

static PROMPT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\w+( \d+/\d+)?> ").unwrap());

#[test]
fn tutorial() {
    replay("docs/tutorial.md", &Scratch::new());
}

#[test]
fn page_on_authoring() {
    replay("docs/authoring.md", &fixture());
}

#[test]
fn page_on_the_shell() {
    replay("docs/repl.md", &fixture());
}

#[test]
fn check() {
    replay("tests/authoring/goldens/check.md", &fixture());
}

#[test]
fn test() {
    replay("tests/authoring/goldens/test.md", &fixture());
}

#[test]
fn explain() {
    replay("tests/authoring/goldens/explain.md", &fixture());
}

#[test]
fn backtest() {
    replay("tests/authoring/goldens/backtest.md", &fixture());
}

#[test]
fn repl() {
    replay("tests/authoring/goldens/repl.md", &fixture());
}

/// A folder with `rules/conn.stellar` and `conn.jsonl`.
pub fn fixture() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules/conn.stellar", include_str!("fixture/rules/conn.stellar"));
    scratch.write("conn.jsonl", include_str!("fixture/conn.jsonl"));
    scratch
}

fn replay(path: &str, scratch: &Scratch) {
    let page = fs::read_to_string(project(path)).unwrap();
    let pieces = page.split("```").enumerate().map(|(position, piece)| match position % 2 {
        0 => piece.to_owned(),
        _ => block(piece, scratch),
    });
    let replayed = pieces.collect::<Vec<_>>().join("```");
    if env::var_os("BLESS").is_some() {
        return fs::write(project(path), replayed).unwrap();
    }
    for (number, (said, is)) in (1..).zip(page.lines().zip(replayed.lines())) {
        assert_eq!(said, is, "{path}:{number} is not what the command prints");
    }
    assert_eq!(page, replayed);
}

fn block(text: &str, scratch: &Scratch) -> String {
    let (language, body) = text.split_once('\n').unwrap();
    if language == "console" {
        let body = format!("\n{}", body.trim_end());
        let commands = body.split("\n$ ").skip(1).map(|transcript| command(transcript, scratch));
        return format!("console\n{}", commands.collect::<String>());
    }
    let name = body.lines().next().and_then(|line| line.strip_prefix("// "));
    let name = name.unwrap_or_else(|| panic!("this is never run:\n{body}"));
    match name.strip_prefix("added to ") {
        Some(name) => {
            scratch.write(name, fs::read_to_string(scratch.path(name)).unwrap() + "\n" + body)
        }
        None => scratch.write(name, body),
    };
    text.to_owned()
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
        String::from_utf8(output.stdout).unwrap() + &status.unwrap_or_default()
    };
    format!("$ {line}\n{printed}")
}

fn shell(line: &str, scratch: &Scratch) -> Command {
    let (sidereal, mut shell) = (scratch.command(&[]), Command::new("sh"));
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
        let (mut entry, mut more) = (PROMPT.replace(first, "") + "\n", Continuation::default());
        while !entry.starts_with(['%', '#', '?']) && more.goes_on(&entry) {
            entry.to_mut().extend([lines.next().unwrap(), "\n"]);
        }
        terminal.press(&entry);
        screen += &terminal.read_until(|seen| PROMPT.is_match(&seen[last_line(seen)..]));
    }
    assert_eq!(terminal.finish(), Some(0));
    screen[..last_line(&screen)].replace(env!("CARGO_PKG_VERSION"), "0.1.0")
}
