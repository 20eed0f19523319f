//! The shell, under a script and under a user's keys.

use std::io::Write;
use std::process::Command;

use crate::common::{Scratch, Terminal};

/// The editor turns on bracketed paste as it starts to read.
const READY: &str = "\x1b[?2004h";

#[test]
fn a_script_gets_one_line_of_json_for_each_value_and_no_prompt() {
    let script =
        "\u{feff}x := [1,\r\n 2]\r\n# why\n\n// why\n{'a': x}\nif x\nthen 'y'\nelse 'n'\nquit\n3";
    let done = Scratch::new().pipe(&["repl"], script).succeeds();
    assert_eq!((&*done.stdout, &*done.stderr), ("[1,2]\n{\"a\":[1,2]}\n\"y\"\n", ""));
}

#[test]
fn a_script_goes_on_after_an_error_and_fails_at_the_end() {
    let done = Scratch::new().pipe(&["repl"], b"1 / 0\n'\xff'\n(2").fails(1, "zero");
    assert_eq!(done.stdout, "\"\u{fffd}\"\n");
    assert_eq!(done.stderr.matches("error: ").count(), 2);
}

#[test]
fn variables_come_from_a_file() {
    let scratch = Scratch::new();
    scratch.write("vars.json", "\u{feff}{\"user\": {\"name\": \"ana\"}, \"a.b\": 2}");
    let done = scratch.pipe(&["repl", "-v", "vars.json"], "[user.name, a.b]").succeeds();
    assert_eq!(done.stdout, "[\"ana\",2]\n");
    scratch.write("vars.json", "[]");
    scratch.run(&["repl", "-v", "vars.json"]).fails(2, "it is not a JSON object");
}

#[test]
fn an_expression_sees_what_the_whole_sensor_would_give_it() {
    let scratch = Scratch::with_authoring_fixture();
    let script = "%next\n[outbound, megabytes, known_bad, internal(dst)]\nthreat.triage.score\n\
                  _['megabytes']\n%count is_alert";
    let arguments = ["repl", "--rules", "rules", "--sensor", "conn", "--events", "conn.jsonl"];
    let done = scratch.pipe(&arguments, script).succeeds();
    let answers: Vec<_> = done.stdout.lines().skip(2).collect();
    assert_eq!(answers, ["[true,20,true,false]", "90.0", "20", "2 of 9 events"]);
}

#[test]
fn with_no_sensor_the_verdicts_of_an_earlier_run_can_be_read() {
    let scratch = Scratch::with_authoring_fixture();
    scratch.run(&["run", "conn.jsonl", "--rules", "rules", "-o", "out.jsonl"]).succeeds();
    let done = scratch.pipe(&["repl", "--events", "out.jsonl"], "%count threat.triage.score >= 80");
    assert_eq!(done.succeeds().stdout, "2 of 10 events\n");
}

#[test]
fn rules_that_are_imported_count_as_typed() {
    let scratch = Scratch::with_authoring_fixture();
    scratch.write("more.stellar", "alert \"SSH\" { when port == 22 }");
    let done =
        scratch.pipe(&["repl", "--events", "conn.jsonl"], "import 'more.stellar'\n%backtest");
    assert!(done.succeeds().stdout.ends_with("9 events, 3 alerts\n"));
}

struct User(Terminal);

impl User {
    fn start(command: Command) -> Self {
        let mut terminal = Terminal::start(command, "xterm");
        terminal.wait_for(READY);
        Self(terminal)
    }

    /// Presses keys that end an entry, and gives what is shown up to the next prompt, less colour.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.0.press(keys);
        anstream::adapter::strip_str(&self.0.wait_for(READY)).to_string()
    }

    #[track_caller]
    fn gets(&mut self, keys: &str, answer: &str) {
        let screen = self.enter(keys);
        assert!(screen.ends_with(&format!("\n{answer}\n")), "{screen:?}");
    }
}

#[test]
fn a_terminal_has_completion_hints_colour_and_many_lines() {
    let scratch = Scratch::with_authoring_fixture();
    scratch.write("hosts.csv", "ip,role\n10.0.0.5,web\n");
    let mut user = User::start(scratch.command(&["repl", "--rules", "rules"]));
    user.gets("%lo\tconn.j\t\r", "loaded 9 events");
    user.gets("to_upp\tconn_s\t)\r", "\"SF\"");
    user.enter("%sensor c\t\r");
    user.gets("inter\tsrc) and outb\t\r", "true");
    user.enter("table assets from \"hosts.csv\" key ip\r");
    user.gets("LOOKUP('as\t, src)['role']\r", "\"web\"");
    user.enter("%event {\"user-agent\": 7, \"id\": {\"port\": 1}}\r");
    user.gets("user\t + id.\t\r", "8");
    user.gets("[1,\r2]\r", "[1, 2]");
    user.gets("\x1b[200~a := 1\nb := a\n  + 1\x1b[201~\r", "1\n2");

    user.0.press("TO_LOWER(");
    user.0.wait_for("\x1b[36mTO_LOWER\x1b[0m(\x1b[2m  TO_LOWER(value)");
    user.enter("\x03");
    user.gets("b\r", "2");
    assert_eq!(user.0.finish(), Some(0));
}

#[test]
fn lines_that_are_typed_ahead_are_kept() {
    let scratch = Scratch::new();
    let mut user = User::start(scratch.command(&["repl"]));
    user.gets("a := 6\rb := a + 1\ra * b\r", "6");
    user.gets("", "7");
    user.gets("", "42");
    assert_eq!(user.0.finish(), Some(0));
}

#[test]
fn history_outlives_the_shell() {
    let scratch = Scratch::new();
    for keys in ["6 *\r7\r", "\x1b[A\r"] {
        let mut user = User::start(scratch.command(&["repl"]));
        user.gets(keys, "42");
        assert_eq!(user.0.finish(), Some(0));
    }
}

#[test]
fn an_interrupt_stops_the_work_and_not_the_shell() {
    let scratch = Scratch::new();
    assert!(Command::new("mkfifo").arg(scratch.path("endless")).status().unwrap().success());
    let mut user = User::start(scratch.command(&["repl"]));
    user.0.press("%load endless\r");
    // This returns once the shell has opened the other end.
    let mut events = std::fs::File::options().write(true).open(scratch.path("endless")).unwrap();
    user.0.interrupt();
    while events.write_all(b"{}\n").is_ok() {}
    user.gets("", "error: interrupted");
    user.gets("1 + 1\r", "2");
}
