//! Trackers whose memory is full.

use serde_json::{Value, json};

use super::{T0, findings, run, run_file, with_rules};
use crate::common::Live;
use crate::summary;

const NEW: &str = "track new {\n per k\n window 1d\n seen := COUNT()\n emit when seen >= 1\n}\n";
const SCAN: &str = "track scan {\n when exists(port)\n per k\n window 5m\n ports := DISTINCT(port)\n emit when ports >= 5\n}\n";

fn count(found: &[Value], tracker: &str) -> usize {
    found.iter().filter(|finding| finding["source.type"] == tracker).count()
}

#[test]
fn a_flood_of_keys_evicts_the_least_recently_used() {
    let at = |key: Value| json!({"k": key, "timestamp": T0});
    let flood = (0..2000).flat_map(|key| [at(json!(key)), at(json!("busy"))]);
    let events: Vec<_> = flood.chain([at(json!(0))]).collect();
    let scratch = with_rules(NEW);
    let done = run(&scratch, &["--state-memory", "32KiB", "--threads", "1"], &events);
    let reports = |key: Value| findings(&done).iter().filter(|found| found["k"] == key).count();
    assert_eq!([reports(json!("busy")), reports(json!(0))], [1, 2]);
    assert!(summary(&done)["trackers"]["new"]["evicted"].as_u64() > Some(1800));
    let threaded = run(&scratch, &["--state-memory", "32KiB", "--threads", "3"], &events);
    assert!(threaded.stdout == done.stdout);
}

#[test]
fn idle_trackers_take_no_memory_from_a_busy_one() {
    let idle = (0..200).map(|n| NEW.replace("new {", &format!("idle{n} {{\n when exists(never)")));
    let scratch = with_rules(&(idle.collect::<String>() + NEW));
    let events: Vec<_> = (0..6000).map(|n| json!({"k": n % 2000, "timestamp": T0 + n})).collect();
    let done = run(&scratch, &["--state-memory", "1MiB"], &events);
    assert_eq!((findings(&done).len(), done.stderr.lines().count()), (2000, 1));
}

#[test]
fn a_flood_in_one_tracker_leaves_the_keys_of_a_smaller_one() {
    let events = (0..5000).map(|n| match n % 1000 {
        0 => json!({"k": "scanner", "timestamp": T0 + n, "port": n}),
        _ => json!({"k": n, "timestamp": T0 + n}),
    });
    let scratch = with_rules(&[NEW, SCAN].concat());
    let done = run_file(&scratch, &["--state-memory", "64KiB"], &events.collect::<Vec<_>>());
    assert_eq!(count(&findings(&done), "scan"), 1);
    assert!(done.stderr.contains("`new` has forgotten") && !done.stderr.contains("`scan` has"));
}

#[test]
fn what_has_left_its_window_goes_first_and_in_silence_until_an_event_needs_it() {
    let scratch =
        with_rules(&[NEW.replace("per k", "when exists(known)\n per k"), SCAN.into()].concat());
    let known =
        |time: i64| (0..150).map(move |n| json!({"k": n, "timestamp": time, "known": true}));
    let passing = (0..5000).map(|n| json!({"k": n, "timestamp": T0 + n * 10_000, "port": 1}));
    let mut events: Vec<_> = known(T0).chain(passing).chain(known(T0 + 50_000_000)).collect();
    let done = run(&scratch, &["--state-memory", "96KiB"], &events);
    assert_eq!((count(&findings(&done), "new"), done.stderr.lines().count()), (150, 1));

    events.push(json!({"k": 0, "timestamp": T0, "port": 2}));
    let done = run(&scratch, &["--state-memory", "96KiB"], &events);
    assert!(done.stderr.contains("`scan` has forgotten"));
    assert_eq!(summary(&done)["trackers"]["scan"]["late"], 1);
}

#[test]
fn losing_a_key_is_a_warning_while_the_stream_goes_on() {
    let scratch = with_rules(NEW);
    let mut live =
        Live::start(scratch.command(&["run", "--rules", "rules", "--state-memory", "4KiB"]));
    (0..30).for_each(|key| drop(live.ask(json!({"k": key, "timestamp": T0}))));
    live.wait_for_message("the memory for trackers is full, so `new`");
}
