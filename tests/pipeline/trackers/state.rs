//! State that outlives a run.

use std::fs;
use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};
use sidereal::Config;
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};

use super::{T0, findings, json_lines, model, run, run_file, with_rules};
use crate::common::{Live, Scratch};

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
    let [.., (_, events), _] = model::disordered(11, &model::traffic(11, 2000, 4));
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
        [(changed(good.len() / 2 + 16), "it is damaged"), (changed(23), "format version 3")];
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

#[test]
fn a_later_run_may_bring_older_files() {
    let scratch = with_rules(&known("t", "5m").replace(">= 1", ">= 2"));
    let at = |minutes: i64| json!({"k": 1, "timestamp": T0 + minutes * 60_000});
    assert!(findings(&run_file(&scratch, &STATE, &[at(0), at(600)]).succeeds()).is_empty());
    assert_eq!(findings(&run_file(&scratch, &STATE, &[at(1)]).succeeds()).len(), 1);
}

#[test]
fn only_a_change_of_meaning_resets_a_tracker() {
    let scratch = with_rules("");
    let reports = |key: &str| {
        let tracker = known("t", "1d").replace("per k", &format!("per {key}"));
        scratch.write("rules/main.stellar", format!("sensor main when true\n{tracker}"));
        findings(&run(&scratch, &STATE, &[host("a")]).succeeds()).len()
    };
    assert_eq!(reports("COALESCE(k, 'a b')"), 1);
    assert_eq!(reports("COALESCE( (k) , /* else */ \"a b\")"), 0);
    assert_eq!(reports("COALESCE(k, 'ab')"), 1);
}

#[test]
fn state_outlives_a_tracker_that_is_gone_for_a_while_and_waits_for_one_that_comes_later() {
    let scratch = with_rules(&known("later", "1d"));
    run(&scratch, &STATE, &[host("b")]).succeeds();
    let write =
        |body: &str| scratch.write("rules/main.stellar", format!("sensor main when true\n{body}"));
    write(&known("first", "1d"));
    let mut live = Live::start(scratch.command(&["run", "--rules", "rules", "--state", "state"]));
    live.ask(host("a"));
    assert_eq!(live.next()["source.type"], "first");

    let mut reports_after = |rules: &str, key| {
        write(rules);
        live.wait_for_message("reloaded");
        live.ask(host(key));
        // The findings would come before the next event.
        std::iter::successors(Some(live.ask("{}")), |it| (*it != json!({})).then(|| live.next()))
            .count()
            - 1
    };
    assert_eq!(reports_after(&known("other", "1d"), "a"), 1);
    assert_eq!(reports_after(&known("first", "1d"), "a"), 0);
    assert_eq!(reports_after(&known("later", "1d"), "b"), 0);
    assert_eq!(reports_after("", "a"), 0);
    assert!(live.close().success());
    write(&known("first", "1d"));
    assert!(findings(&run(&scratch, &STATE, &[host("a")]).succeeds()).is_empty());
}

#[test]
fn no_room_to_sort_is_an_error_that_leaves_the_saved_state_as_it_was() {
    let wide: String = (0..50).map(|n| format!("x{n} := LAST(x)\n")).collect();
    let scratch = with_rules(&known("new", "1d").replace("seen :=", &format!("{wide} seen :=")));
    run(&scratch, &STATE, &[host("a")]).succeeds();
    let saved = fs::read(scratch.path("state/new.state")).unwrap();
    scratch.write(
        "log",
        json_lines(&vec![json!({"k": "b", "timestamp": T0, "x": "x".repeat(256)}); 3000]),
    );
    let arguments = ["run", "log", "--rules", "rules", "--state", "state"];
    // A limit on the size of files stands in for the end of the disk.
    let output = std::process::Command::new("/bin/sh")
        .args(["-c", r#"trap '' XFSZ && ulimit -f 1000 && exec "$0" "$@""#])
        .arg(scratch.command(&[]).get_program())
        .args(arguments)
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("cannot write a temporary file") && message.contains("TMPDIR"),
        "{message}"
    );
    assert_eq!(
        (output.status.code(), fs::read(scratch.path("state/new.state")).unwrap()),
        (Some(2), saved)
    );
    assert_eq!(findings(&scratch.run(&arguments).succeeds()).len(), 1);
}
