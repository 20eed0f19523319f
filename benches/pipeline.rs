//! How `sidereal run` scales to two threads, how its memory grows, and how long an event waits.
//! It needs a quiet machine.
//!
//! ```text
//! cargo bench --bench pipeline [-- RULES EVENTS]
//! ```

mod process;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, absolute};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use process::{Cost, Folder, SENSOR, requests};

const EVENTS: usize = 400_000;

/// How many events the live pipe gets, one each millisecond.
const LIVE_EVENTS: usize = 5_000;

fn main() {
    let folder = Folder::new();
    let given: Vec<_> = env::args_os().skip(1).filter(|it| it != "--bench").collect();
    let (rules, log) = match &given[..] {
        [rules, log] => (absolute(rules).unwrap(), absolute(log).unwrap()),
        _ => (folder.write("web.stellar", SENSOR), folder.write_lines("log", requests(EVENTS))),
    };
    memory(&folder, &rules, &log);
    scaling(&folder, &rules, &log);
    latency(&folder, &rules, &log);
}

fn lines(log: &Path) -> impl Iterator<Item = String> {
    BufReader::new(File::open(log).unwrap()).lines().map(Result::unwrap)
}

fn memory(folder: &Folder, rules: &Path, log: &Path) {
    let [once, tenfold] = [1, 10]
        .map(|times| Cost::of(folder.run(rules, 2).args(vec![log; times])).peak_bytes as f64 / 1e6);
    println!("peak memory: {once:.1} MB, and {tenfold:.1} MB for ten times the events");
}

fn scaling(folder: &Folder, rules: &Path, log: &Path) {
    let events = lines(log).count() as f64;
    let compare = |source: &str, cost: &dyn Fn(usize) -> Cost| {
        let [one, two] = [1, 2].map(|threads| events / cost(threads).elapsed.as_secs_f64());
        println!("{source}: {one:.0} events/s on one thread, {two:.0} on two: {:.2}x", two / one);
    };
    let piped = |threads, pour: fn(File, &mut Child)| {
        let feed = |child: &mut Child| pour(File::open(log).unwrap(), child);
        Cost::with(folder.run(rules, threads).stdin(Stdio::piped()), feed)
    };
    compare("file", &|threads| Cost::of(folder.run(rules, threads).arg(log)));
    compare("pipe, from a writer that copies", &|threads| piped(threads, copy));
    #[cfg(target_os = "linux")]
    compare("pipe, from a writer that splices", &|threads| piped(threads, splice));
}

/// As `cat` does. With only two cores, its work is taken from the second thread.
fn copy(log: File, child: &mut Child) {
    let mut log = BufReader::with_capacity(128 << 10, log);
    io::copy(&mut log, &mut child.stdin.take().unwrap()).unwrap();
}

/// Fills the pipe with almost no work, like a writer that has a core of its own.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library does not splice from a file")]
fn splice(log: File, child: &mut Child) {
    use std::os::fd::AsRawFd;
    let pipe = child.stdin.take().unwrap();
    let no_offset = std::ptr::null_mut();
    let from = log.as_raw_fd();
    let to = pipe.as_raw_fd();
    let mut moved = 1;
    while moved > 0 {
        // SAFETY: both descriptors are open, and the offsets may be null.
        moved = unsafe { libc::splice(from, no_offset, to, no_offset, 1 << 20, 0) };
    }
    assert_eq!(moved, 0, "{}", io::Error::last_os_error());
}

/// Each event's wait counts from when it was due, so a stall is charged to all that it holds up.
fn latency(folder: &Folder, rules: &Path, log: &Path) {
    let mut command = folder.run(rules, 2);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = child.stdout.take().unwrap();
    let started = Instant::now();
    let due = move |position: usize| started + Duration::from_millis(position as u64);
    let mut waits: Vec<_> = thread::scope(|scope| {
        scope.spawn(move || {
            for (position, line) in lines(log).take(LIVE_EVENTS).enumerate() {
                thread::sleep(due(position).saturating_duration_since(Instant::now()));
                input.write_all((line + "\n").as_bytes()).unwrap();
            }
        });
        BufReader::new(output).lines().enumerate().map(|(at, _)| due(at).elapsed()).collect()
    });
    assert!(child.wait().unwrap().success());
    assert_eq!(waits.len(), LIVE_EVENTS, "each event must give one line");
    waits.sort();
    let [median, slow, worst] = [50, 99, 100].map(|rank| waits[LIVE_EVENTS * rank / 100 - 1]);
    println!("at 1,000 events/s: median {median:.2?}, 99% within {slow:.2?}, worst {worst:.2?}");
}
