//! A `sidereal run` that is talked to while it runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

/// Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Live {
    child: Child,
    events: Receiver<String>,
    messages: Receiver<String>,
    /// Standard error so far.
    pub stderr: String,
}

impl Live {
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let events = lines(child.stdout.take().unwrap());
        let messages = lines(child.stderr.take().unwrap());
        Self { child, events, messages, stderr: String::new() }
    }

    /// Sends one line, and gives the next that comes out.
    #[track_caller]
    pub fn ask(&mut self, event: impl std::fmt::Display) -> Value {
        self.send(&format!("{event}\n"));
        self.next()
    }

    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Sends a signal, such as `HUP`, that does not end the run.
    pub fn notify(&self, name: &str) {
        signal(&self.child, name);
    }

    /// Sends an event again and again, until it comes out with this value in `field`.
    #[track_caller]
    pub fn ask_until(&mut self, event: &str, field: &str, wanted: impl Into<Value>) {
        let wanted = wanted.into();
        wait_until(|| self.ask(event)[field] == wanted);
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        let Ok(line) = self.events.recv_timeout(TIMEOUT) else {
            let messages = std::iter::from_fn(|| self.messages.recv_timeout(TIMEOUT / 60).ok());
            panic!("no event came after {:#?}", Vec::from_iter(messages));
        };
        serde_json::from_str(&line).unwrap()
    }

    /// Waits for a new line on standard error that holds `text`.
    #[track_caller]
    pub fn wait_for_message(&mut self, text: &str) {
        while let Ok(line) = self.messages.recv_timeout(TIMEOUT) {
            self.stderr += &format!("{line}\n");
            if line.contains(text) {
                return;
            }
        }
        panic!("no {text:?} in:\n{}", self.stderr);
    }

    /// Sends a signal, such as `TERM`, and waits for the end with the input still open.
    pub fn signal(&mut self, name: &str) -> ExitStatus {
        signal(&self.child, name);
        self.wait()
    }

    /// Closes the input and waits for the end.
    pub fn close(&mut self) -> ExitStatus {
        self.child.stdin = None;
        self.wait()
    }

    /// Waits for the end of a run that may give no summary.
    pub fn wait_for_exit(&mut self) {
        self.child.wait().unwrap();
    }

    fn wait(&mut self) -> ExitStatus {
        self.wait_for_message("unmatched");
        self.stderr.extend(self.messages.iter().map(|line| line + "\n"));
        self.child.wait().unwrap()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, name: &str) {
    let signal: Signal = format!("SIG{name}").parse().unwrap();
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}
