//! State that outlives a run.

use std::fs;
use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};
use sidereal::Config;
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};

use super::{T0, findings, model, run, with_rules};
use crate::common::{Live, Scratch, project};

const STATE: [&str; 2] = ["--state", "state"];

fn known(name: &str, window: &str) -> String {
    format!(
        "track {name} {{\n per k\n window {window}\n seen := COUNT()\n emit when seen >= 1\n}}\n"
    )
}

fn host(name: &str) -> Value {
    json!({"k": name, "timestamp": T0})
}

fn config(scratch: &Scratch) -> Config {
    let mut config = scratch.config();
    config.rules = Some(scratch.path("rules"));
    config
}

#[test]
fn a_run_that_is_stopped_and_resumed_gives_what_an_unbroken_one_does() {
    let scratch = with_rules(model::RULES);
    let events = model::traffic(11, 2000, true);
    let unbroken = run(&scratch, &[], &events).succeeds().stdout;
    let parts = events.chunks(173).zip(["1", "3"].iter().cycle()).map(|(part, threads)| {
        run(&scratch, &["--state", "state", "--threads", threads], part).succeeds().stdout
    });
    assert!(parts.collect::<String>() == unbroken);
}

#[test]
fn a_signal_on_a_quiet_pipe_saves_the_state_which_no_other_run_may_use_meanwhile() {
    let scratch = with_rules(&known("new", "1d"));
    let mut live = Live::start(scratch.command(&["run", "--rules", "rules", "--state", "state"]));
    live.ask(host("a"));
    run(&scratch, &STATE, &[]).fails(2, "another run is using the state");
    assert!(live.signal("TERM").success());
    let found = findings(&run(&scratch, &STATE, &[host("a"), host("b")]));
    assert_eq!((found.len(), &found[0]["k"]), (1, &json!("b")));
}

#[test]
fn state_is_saved_while_the_run_goes_on() {
    let scratch = with_rules(&known("new", "1d"));
    let mut options = Options::default();
    options.state = Some(scratch.path("state"));
    options.save_every = Duration::from_millis(10);
    let pipeline = Pipeline::load(&config(&scratch), options, |notice| panic!("{notice}")).unwrap();
    let (reader, mut writer) = io::pipe().unwrap();
    let events = Events::from_reader("pipe", reader, None, None);
    let mut running = pipeline.start(events, Output::new("nothing", io::sink()), None).unwrap();
    writeln!(writer, "{}", host("a")).unwrap();
    let is_saved =
        |_| !running.wait(Duration::from_millis(10)) && scratch.path("state/new.state").exists();
    assert!((0..6000).any(is_saved));
    drop(running);
    assert!(findings(&run(&scratch, &STATE, &[host("a")]).succeeds()).is_empty());
}

#[test]
fn an_edit_resets_one_tracker_and_one_that_is_absent_keeps_its_file() {
    let scratch = with_rules(&[known("a", "1d"), known("b", "1d"), known("c", "1d")].concat());
    assert_eq!(findings(&run(&scratch, &STATE, &[host("x")])).len(), 3);

    let write = |body: String| {
        scratch.write("rules/main.stellar", format!("sensor main when true\n{body}"))
    };
    write(
        known("b", "2d")
            + &known("a", "24h").replace("COUNT()", " COUNT( )").replace(">= 1", "> 0"),
    );
    let done = run(&scratch, &STATE, &[host("x")]);
    assert!(
        done.stderr.starts_with("the tracker `b` was reset") && done.stderr.lines().count() == 2
    );
    assert_eq!((findings(&done).len(), &findings(&done)[0]["source.type"]), (1, &json!("b")));

    write(known("c", "1d"));
    assert!(findings(&run(&scratch, &STATE, &[host("x")]).succeeds()).is_empty());
}

#[test]
fn a_damaged_or_newer_file_stops_the_start_and_is_left_alone() {
    let scratch = with_rules(&known("new", "1d"));
    run(&scratch, &STATE, &[host("a"), host("b")]).succeeds();
    let good = fs::read(scratch.path("state/new.state")).unwrap();
    let changed = |position: usize| {
        let mut bytes = good.clone();
        bytes[position] += 1;
        bytes
    };
    let cut =
        [0, 30, 32, 40, good.len() - 4].map(|length| (good[..length].to_vec(), "it is damaged"));
    let altered =
        [(changed(good.len() / 2 + 16), "it is damaged"), (changed(23), "format version 2")];
    for (bytes, message) in cut.into_iter().chain(altered) {
        let path = scratch.write("state/new.state", &bytes);
        run(&scratch, &STATE, &[host("c")]).fails(2, "state/new.state").fails(2, message);
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_the_saved_state_as_it_was() {
    let scratch = with_rules(&known("new", "1d"));
    run(&scratch, &STATE, &[host("a")]).succeeds();
    run(&scratch, &["--state", "state", "-o", "/dev/full"], &[host("b")]).fails(2, "/dev/full");
    std::os::unix::fs::symlink("/dev/full", scratch.path("state/new.draft")).unwrap();
    run(&scratch, &STATE, &[host("b")]).fails(2, "cannot write state/new.state: No space left");
    let found = findings(&run(&scratch, &STATE, &[host("a"), host("b")]));
    assert_eq!((found.len(), &found[0]["k"]), (1, &json!("b")));
}

/// Never write this fixture again: every release must read it as it is.
#[test]
fn state_in_format_version_1_opens() {
    let scratch = Scratch::new();
    let fixture = project("tests/fixtures/state-v1");
    scratch.write("rules/main.stellar", fs::read(fixture.join("main.stellar")).unwrap());
    scratch.write("state/all.state", fs::read(fixture.join("all.state")).unwrap());
    let keys = [json!("10.0.0.1"), json!("2001:db8::1"), json!(443), json!("k".repeat(100))];
    let events = keys.map(|key| json!({"k": key, "timestamp": T0 + 7000, "x": 1, "text": "a"}));
    let found = findings(&run(&scratch, &STATE, &events).succeeds());
    assert_eq!(found.len(), 4);
    for finding in found {
        let aggregates = ["distinct", "sum", "min", "max", "mean", "last", "values"];
        let expected = json!([2, 7.5, 1, 4, 2.5, {"deep": true}, ["a", "b"]]);
        assert_eq!(json!(aggregates.map(|name| &finding[name])), expected);
    }
}
