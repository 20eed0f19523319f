//! Following files, and continuing from saved state through rotations, stops and crashes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};

use crate::common::{Done, Live, Scratch, gzip, signal, wait_until};
use crate::summary;

/// The finding for an event with `last` tells how many events the trackers have counted.
const RULES: &str = "
sensor s when true
track total {
  per 'all'
  window 1d
  events := COUNT()
  marks := SUM(COALESCE(last, 0))
  emit when marks >= 1
}";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.stellar", RULES);
    fs::create_dir(scratch.path("logs")).unwrap();
    scratch
}

fn arguments(more: &str) -> Vec<&str> {
    ["run", "--rules", "s.stellar"].into_iter().chain(more.split(' ')).collect()
}

fn start(scratch: &Scratch, more: &str) -> Live {
    Live::start(scratch.command(&arguments(more)))
}

fn append(scratch: &Scratch, name: &str, text: impl AsRef<[u8]>) {
    let mut file = File::options().append(true).create(true).open(scratch.path(name)).unwrap();
    file.write_all(text.as_ref()).unwrap();
}

fn rename(scratch: &Scratch, from: &str, to: &str) {
    fs::rename(scratch.path(from), scratch.path(to)).unwrap();
}

fn lines(numbers: impl IntoIterator<Item = u64>) -> String {
    let line = |n| format!("{}\n", json!({"n": n, "timestamp": 1_700_000_000_000 + n}));
    numbers.into_iter().map(line).collect()
}

fn numbers(events: &[Value]) -> Vec<u64> {
    events.iter().filter_map(|event| event["n"].as_u64()).collect()
}

fn written(scratch: &Scratch, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(scratch.path(name)).unwrap_or_default();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn resume(scratch: &Scratch, input: &str) -> Done {
    scratch.run(&arguments(&format!("{input} --state state")))
}

#[test]
fn a_followed_file_is_read_through_half_lines_and_both_kinds_of_rotation() {
    let scratch = scratch();
    scratch.write("a.log.1", lines([99]));
    let mut run = start(&scratch, "--follow a.log");
    run.wait_for_message("waiting for a.log");
    append(&scratch, "a.log", lines([0]) + "{\"n\":");
    assert_eq!(run.next()["n"], 0);
    append(&scratch, "a.log", "1}\n");
    assert_eq!(run.next()["n"], 1);

    rename(&scratch, "a.log", "elsewhere");
    append(&scratch, "a.log", lines([2]));
    assert_eq!(run.next()["n"], 2);
    append(&scratch, "elsewhere", lines([3]));
    assert_eq!(run.next()["n"], 3);

    // The file has grown back past its old length before it is looked at again.
    run.notify("STOP");
    append(&scratch, "a.log", lines([4]));
    fs::copy(scratch.path("a.log"), scratch.path("a.log.1")).unwrap();
    scratch.write("a.log", lines(5..9));
    run.notify("CONT");
    let mut rest = numbers(&[(); 5].map(|()| run.next()));
    rest.sort();
    assert_eq!(rest, [4, 5, 6, 7, 8]);
    assert!(run.signal("TERM").success());
    assert!(run.stderr.contains("9 events"), "{}", run.stderr);
}

#[test]
fn a_followed_folder_gives_its_new_files_in_any_format_and_no_copy() {
    let scratch = scratch();
    scratch.write("s.stellar", "sensor s when true");
    scratch.write("logs/conn.log", "#separator \\x09\n#path\tconn\n#fields\tn\n0\n");
    let mut run = start(&scratch, "--follow logs");
    assert_eq!(run.next()["n"], 0);
    append(&scratch, "logs/conn.log", "#separator \\x09\n#path\tdns\n#fields\tm\tn\nx\t1\n");
    assert_eq!(run.next(), json!({"_path": "dns", "m": "x", "n": 1}));

    scratch.write("logs/old/conn.log.gz", gzip(fs::read(scratch.path("logs/conn.log")).unwrap()));
    let archive = gzip("{\"Records\":[{\"n\":2}]}");
    append(&scratch, "logs/trail.gz", &archive[..15]);
    append(&scratch, "logs/auth.log", "Mar  1 10:00:00 h a: b\n\tc\n");
    assert_eq!(run.next()["message"], "b\n\tc");
    append(&scratch, "logs/trail.gz", &archive[15..]);
    assert_eq!(run.next()["n"], 2);
    assert!(run.signal("TERM").success(), "{}", run.stderr);
    assert!(run.stderr.contains("4 events"), "{}", run.stderr);
}

#[test]
fn more_files_than_stay_open_are_all_followed() {
    let scratch = scratch();
    let mut run = start(&scratch, "--follow logs");
    for round in [0, 300] {
        (0..300).for_each(|n| append(&scratch, &format!("logs/{n}"), lines([round + n])));
        let mut found = numbers(&[(); 300].map(|()| run.next()));
        found.sort();
        assert_eq!(found, Vec::from_iter(round..round + 300));
    }
}

#[test]
fn the_same_command_again_reads_only_what_is_new_and_says_so() {
    let scratch = scratch();
    scratch.write("logs/a.csv", "n,m\n0,x\n");
    scratch.write("logs/b.gz", gzip(lines([1])));
    scratch.write("logs/c", lines([2]) + "{\"n\":");
    assert_eq!(numbers(&resume(&scratch, "logs").fails(1, "1 rejected").events()), [0, 1, 2]);
    assert_eq!(resume(&scratch, "logs").fails(0, "already been read: 3 files").stdout, "");

    append(&scratch, "logs/a.csv", "3,y\n");
    append(&scratch, "logs/c", "4}\n");
    rename(&scratch, "logs/c", "logs/d");
    scratch.write("logs/e", lines([1]));
    let done = resume(&scratch, "logs").fails(0, "already been read: 2 files and 2 records");
    assert_eq!(numbers(&done.events()), [3, 4]);
}

#[test]
fn a_file_that_only_starts_like_a_known_one_is_read_whole() {
    let scratch = scratch();
    for (name, log) in
        [("a", vec![0, 1, 2]), ("b", vec![0, 3, 4]), ("a", vec![0, 1]), ("c", vec![0, 5, 6, 7])]
    {
        scratch.write(name, lines(log.clone()));
        assert_eq!(numbers(&resume(&scratch, name).succeeds().events()), log);
    }
}

#[test]
fn a_named_file_is_continued_in_whatever_it_was_rotated_to() {
    let scratch = scratch();
    scratch.write("a.log.9", lines([99]));
    File::open(scratch.path("a.log.9")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    scratch.write("a.log", lines([0]));
    assert_eq!(numbers(&resume(&scratch, "a.log").events()), [0]);

    scratch.write("a.log.2.gz", gzip(lines([0, 1])));
    sleep(Duration::from_millis(20));
    scratch.write("a.log.1", lines([2]));
    scratch.write("a.log", lines([3]));
    assert_eq!(numbers(&resume(&scratch, "a.log").succeeds().events()), [1, 2, 3]);

    append(&scratch, "a.log", lines([4]));
    rename(&scratch, "a.log", "kept");
    scratch.write("a.log", lines([5]));
    assert_eq!(numbers(&resume(&scratch, "a.log").succeeds().events()), [4, 5]);
}

#[test]
fn an_interrupted_run_and_its_repeat_give_what_one_run_does() {
    let scratch = scratch();
    // In the order of the file, each key's first event would look like its newest.
    let rules = "sensor s when true\ntrack alone {\n per k\n window 1m\n seen := COUNT()\n sum := SUM(n)\n emit when seen == 1\n}";
    scratch.write("s.stellar", rules);
    let event = |n: u64| {
        format!(
            "{}\n",
            json!({"n": n, "k": n % 50, "timestamp": 1_700_000_020_000 - n, "pad": " ".repeat(200)})
        )
    };
    scratch.write("log", (0..10_000).map(event).collect::<String>());
    let unbroken = scratch.run(&arguments("log")).succeeds().stdout;

    let mut command = scratch.command(&arguments("log --state state --threads 1"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.fill_buf().unwrap();
    signal(&child, "TERM");
    // The unread output holds the run up until it has seen the signal.
    sleep(Duration::from_millis(500));
    let mut first = String::new();
    output.read_to_string(&mut first).unwrap();
    assert!(!child.wait().unwrap().success() && first.lines().count() < 10_000);
    assert!(first + &resume(&scratch, "log").succeeds().stdout == unbroken);
    assert_eq!(resume(&scratch, "log").succeeds().stdout, "");
}

#[test]
fn the_output_is_appended_to_and_reopened_on_sighup() {
    let scratch = scratch();
    scratch.write("out", "{\"n\":0}\n{\"n\":");
    scratch.write("a.log", lines([1]));
    let mut run = start(&scratch, "--follow a.log --state state -o out --json");
    wait_until(|| numbers(&written(&scratch, "out")) == [0, 1]);
    rename(&scratch, "out", "out.1");
    run.notify("HUP");
    wait_until(|| scratch.path("out").exists());
    append(&scratch, "a.log", lines([2]));
    wait_until(|| numbers(&written(&scratch, "out")) == [2]);
    assert!(run.signal("TERM").success());
    assert_eq!(numbers(&written(&scratch, "out.1")), [0, 1]);
}

#[test]
fn what_cannot_be_followed_or_would_be_read_back_is_refused() {
    let scratch = scratch();
    scratch.write("a.log", "");
    for (line, message) in [
        ("--follow -", "only files and folders"),
        ("--follow no/such", "no/such"),
        ("--follow logs -o logs/out", "would be read as an input"),
        ("logs --state logs/state", "would be read as an input"),
        ("--follow a.log -o a.log.1", "would be read as an input"),
        ("a.log --metrics nowhere", "cannot serve metrics"),
    ] {
        scratch.run(&arguments(line)).fails(2, message);
    }
    scratch.write("state/inputs.positions", "noise");
    resume(&scratch, "a.log").fails(2, "inputs.positions: it is damaged");
}

#[test]
fn the_metrics_tell_of_events_failed_reloads_and_the_age_of_feeds() {
    let scratch = scratch();
    scratch.write("bad.txt", "203.0.113.9\n");
    scratch.run(&["table", "load", "threat", "bad.txt"]).succeeds();
    scratch.write("a.log", lines(0..3));
    let mut run = start(&scratch, "--follow a.log --metrics 127.0.0.1:0");
    run.wait_for_message("/metrics");
    let address = run.stderr.split('/').rev().nth(1).unwrap().to_owned();
    let get = |path: &str| {
        let mut stream = TcpStream::connect(&address).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        std::io::read_to_string(stream).unwrap()
    };
    let shows = |sample: &str| get("/metrics").contains(&format!("\nsidereal_{sample}"));
    wait_until(|| shows("events_total 3\n"));
    assert!(get("/health").ends_with("ok\n") && shows("state_keys 1\n"));
    assert!(shows("feed_age_seconds{table=\"threat\",feed=\"bad"), "{}", get("/metrics"));
    scratch.write("s.stellar", "sensor (");
    wait_until(|| shows("reload_broken 1\n") && !shows("reload_failures_total 0\n"));
    scratch.write("s.stellar", RULES);
    wait_until(|| shows("reload_broken 0\n"));
}

/// Writes numbered events, with pauses in the middle of lines, and rotates as logrotate does.
struct Writer<'s> {
    scratch: &'s Scratch,
    random: fastrand::Rng,
    count: u64,
    rotations: usize,
}

impl Writer<'_> {
    fn write(&mut self) {
        for _ in 0..self.random.usize(1..4) {
            let more = self.random.u64(1..300);
            let text = lines(self.count..self.count + more);
            self.count += more;
            let (first, second) = text.split_at(self.random.usize(..text.len()));
            for part in [first, second] {
                append(self.scratch, "logs/a.log", part);
                sleep(Duration::from_millis(self.random.u64(..120)));
            }
            if self.random.bool() {
                self.rotate();
            }
        }
    }

    fn rotate(&mut self) {
        self.rotations += 1;
        let rotated = format!("logs/a.log.{}", self.rotations);
        if self.random.bool() {
            rename(self.scratch, "logs/a.log", &rotated);
        } else {
            fs::copy(self.scratch.path("logs/a.log"), self.scratch.path(&rotated)).unwrap();
            sleep(Duration::from_millis(self.random.u64(..120)));
        }
        self.scratch.write("logs/a.log", "");
        if self.random.bool() {
            let archive = gzip(fs::read(self.scratch.path(&rotated)).unwrap());
            self.scratch.write(&format!("{rotated}.gz"), archive);
            fs::remove_file(self.scratch.path(&rotated)).unwrap();
        }
    }
}

/// Runs `serve` several times, with writes before and during each, and then reads the rest. Gives
/// how often each event came out, after checking that the tracker counted each once.
fn live_through(seed: u64, input: &str, serve: impl Fn(&Scratch, &mut Writer<'_>)) -> Vec<usize> {
    let scratch = scratch();
    let random = fastrand::Rng::with_seed(seed);
    let mut writer = Writer { scratch: &scratch, random, count: 0, rotations: 0 };
    scratch.write("logs/a.log", "");
    resume(&scratch, input).succeeds();
    for _ in 0..6 {
        writer.write();
        serve(&scratch, &mut writer);
    }
    append(&scratch, "logs/a.log", "{\"last\":1,\"timestamp\":1700001000000}\n");
    let done = resume(&scratch, &format!("{input} -o out --json")).succeeds();
    assert_eq!(summary(&done)["trackers"]["total"]["findings"], 1);
    let output = written(&scratch, "out");
    assert_eq!(output.last().unwrap()["events"], writer.count + 1, "seed {seed}");
    assert_eq!(output.iter().find(|it| it["source.type"] == "error"), None, "seed {seed}");
    let mut times = BTreeMap::new();
    numbers(&output).into_iter().for_each(|n| *times.entry(n).or_insert(0) += 1);
    assert!(times.keys().copied().eq(0..writer.count), "seed {seed} lost events");
    times.into_values().collect()
}

/// For each kind of input, on threads of their own.
fn each_seed(test: impl Fn(u64, &str) + Sync) {
    std::thread::scope(|scope| {
        for (seed, input) in (0..4).zip(["logs", "logs/a.log"].into_iter().cycle()) {
            let test = &test;
            scope.spawn(move || test(seed, input));
        }
    });
}

#[test]
fn clean_stops_at_random_points_give_each_event_exactly_once() {
    each_seed(|seed, input| {
        let times = live_through(seed, input, |scratch, writer| {
            let mut run = start(scratch, &format!("--follow {input} --state state -o out"));
            writer.write();
            run.notify("TERM");
            run.wait_for_exit();
        });
        assert!(times.iter().all(|times| *times == 1), "seed {seed}");
    });
}

#[test]
fn kills_at_random_points_lose_nothing_and_trackers_count_each_event_once() {
    each_seed(|seed, input| {
        live_through(seed + 10, input, |scratch, writer| {
            let mut run = start(scratch, &format!("--follow {input} --state state -o out"));
            writer.write();
            run.notify(if writer.random.u8(..3) == 0 { "TERM" } else { "KILL" });
            run.wait_for_exit();
        });
    });
}

/// A run that is dropped saves nothing more, as one that is killed.
#[test]
fn a_crash_after_saves_in_passing_loses_nothing_and_trackers_count_each_event_once() {
    each_seed(|seed, input| {
        live_through(seed + 20, input, |scratch, writer| {
            let mut config = scratch.config();
            config.rules = Some(scratch.path("s.stellar"));
            let mut options = Options::default();
            options.state = Some(scratch.path("state"));
            options.save_every = Duration::from_millis(writer.random.u64(20..200));
            let mut pipeline = None;
            // A child that another test is starting may hold the lock for a moment.
            wait_until(|| {
                pipeline = Pipeline::load(&config, options.clone(), drop).ok();
                pipeline.is_some()
            });
            let events = Events::follow(&[scratch.path(input)], None, None).unwrap();
            let out = File::options().append(true).create(true).open(scratch.path("out")).unwrap();
            let mut run = pipeline.unwrap().start(events, Output::file("out", out), None).unwrap();
            std::thread::scope(|scope| {
                let writing = scope.spawn(|| writer.write());
                while !writing.is_finished() {
                    assert!(!run.wait(Duration::from_millis(1)));
                }
            });
        });
    });
}
