//! Runs the code blocks of a page from the top, in one folder. `CONTRIBUTING.md` describes each kind.
//! A block that would not be run is an error, unless the line above it says why.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use sidereal::Expression;
use sidereal::authoring::Continuation;

use crate::common::{Scratch, Terminal, project};

static EXCUSE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<!-- not replayed: \S.* -->\n$").unwrap());
static PROMPT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\w+( \d+/\d+)?> ").unwrap());
static TIMING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" in [\d.]+ s \([\d,]+ events/s\)").unwrap());
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[\d,]+ events?, .* events/s\)\n(  .*\n)*").unwrap());

/// The page as it should be, with what its examples now give.
pub fn page(text: &str, scratch: &Scratch) -> String {
    let mut replay = Replay { scratch, unused: Vec::new() };
    let mut pieces = Vec::from_iter(text.split("```").map(String::from));
    for position in (1..pieces.len()).step_by(2) {
        if !EXCUSE.is_match(&pieces[position - 1]) {
            pieces[position] = replay.block(&pieces[position]);
        }
    }
    assert!(replay.unused.is_empty(), "no command runs {:?}", replay.unused);
    let store = scratch.path(".local/share/sidereal/store");
    assert!(!store.exists(), "an example writes to the reader's own store; give it `--store`");
    pieces.join("```")
}

struct Replay<'s> {
    scratch: &'s Scratch,
    /// The rule files that no command has named since they were saved.
    unused: Vec<String>,
}

impl Replay<'_> {
    fn block(&mut self, text: &str) -> String {
        let (language, body) = text.split_once('\n').unwrap();
        let replayed: String = match language {
            "console" => {
                let commands =
                    body.trim_end().strip_prefix("$ ").expect("it starts with a command");
                commands.split("\n$ ").map(|transcript| self.command(transcript)).collect()
            }
            "stellar expressions" => {
                body.lines().map(|line| expression(line, self.scratch)).collect()
            }
            "stellar" | "jsonc" => {
                self.save(body);
                body.to_owned()
            }
            _ => panic!("nothing runs this block, and no `not replayed` line says why:\n{body}"),
        };
        format!("{language}\n{replayed}")
    }

    fn save(&mut self, rules: &str) {
        let title = rules.lines().next().and_then(|line| line.strip_prefix("// "));
        let title =
            title.unwrap_or_else(|| panic!("this names no file, so nothing runs it:\n{rules}"));
        let (name, earlier) = match title.strip_prefix("added to ") {
            Some(name) => (name, fs::read_to_string(self.scratch.path(name)).unwrap() + "\n"),
            None => (title, String::new()),
        };
        self.scratch.write(name, earlier + rules);
        self.unused.push(name.to_owned());
    }

    fn command(&mut self, transcript: &str) -> String {
        let (line, shown) = transcript.split_once('\n').unwrap_or((transcript, ""));
        self.unused.retain(|file| !line.split(' ').any(|word| Path::new(file).starts_with(word)));
        let new_file = line.strip_prefix("cat ").filter(|name| !self.scratch.path(name).exists());
        let printed = if let Some(name) = new_file {
            self.scratch.write(name, format!("{shown}\n"));
            format!("{shown}\n")
        } else if line.starts_with("sidereal repl") && !line.contains('<') {
            converse(Terminal::start(self.shell(&format!("exec {line}")), "dumb"), shown)
        } else {
            self.output(line, shown)
        };
        let home = self.scratch.path("");
        format!("$ {line}\n{}", printed.replace(home.to_str().unwrap(), "~/"))
    }

    fn output(&self, line: &str, shown: &str) -> String {
        let mut shell = self.shell(&line.replace("cargo run --", "sidereal"));
        if line.starts_with("cargo run --") {
            shell.current_dir(project(""));
        }
        // A reader sees tables that fit the terminal, unless they go into a pipe.
        if !line.contains(" | ") {
            shell.env("COLUMNS", "120");
        }
        let output = shell.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        // A page may leave out the summary of a run. If it shows one, it keeps its own timing.
        let printed = match TIMING.find(shown) {
            Some(timing) => TIMING.replace(&printed, timing.as_str()),
            None => SUMMARY.replace(&printed, ""),
        };
        match output.status.code().unwrap() {
            0 => printed.into_owned(),
            code => format!("{printed}[exit {code}]\n"),
        }
    }

    fn shell(&self, line: &str) -> Command {
        let folder = Path::new(env!("CARGO_BIN_EXE_sidereal")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("exec 2>&1; {line}")])
            .current_dir(self.scratch.path(""))
            .env_clear()
            .env("HOME", self.scratch.path(""))
            .env("SIDEREAL_OFFLINE", "true")
            .env("PATH", format!("{}:{}", folder.display(), env::var("PATH").unwrap()));
        shell
    }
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
    screen[..last_line(&screen)].to_owned()
}

#[test]
#[should_panic = "nothing runs this block"]
fn a_block_that_is_not_run_needs_a_reason() {
    page("<!-- not replayed: -->\n```sh\nsidereal serve\n```", &Scratch::new());
}

#[test]
#[should_panic = "no command runs"]
fn a_rule_file_needs_a_command_that_names_it() {
    page("```stellar\n// a.stellar\n```\n```console\n$ sidereal eval 1\n```", &Scratch::new());
}

#[test]
#[should_panic = "the reader's own store"]
fn an_example_may_not_load_into_the_default_store() {
    page("```console\n$ echo a.example | sidereal table load threat -\n```", &Scratch::new());
}
