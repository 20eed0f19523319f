//! Logs in the orders in which they really come, from files and through a pipe.

use serde_json::{Value, json};

use super::{findings, json_lines, with_rules};
use crate::common::Scratch;

/// In epoch seconds.
const START: i64 = 1_800_000_000;
const DAY: i64 = 86_400;

/// The findings of a tracker, which must be as many from these files as from a pipe.
#[track_caller]
fn found(
    scratch: &Scratch,
    flags: &[&str],
    tracker: &str,
    files: &[(&str, Vec<Value>)],
) -> Vec<Value> {
    let texts: Vec<_> = files.iter().map(|(_, events)| json_lines(events)).collect();
    for ((name, _), text) in files.iter().zip(&texts) {
        scratch.write(&format!("logs/{name}"), text);
    }
    let [from_files, from_pipe] = [
        scratch.run(&[&["run", "logs"], flags].concat()),
        scratch.pipe(&[&["run"], flags].concat(), texts.concat()),
    ]
    .map(|done| {
        let all = findings(&done.succeeds()).into_iter();
        Vec::from_iter(all.filter(|finding| finding["source.type"] == tracker))
    });
    assert_eq!(from_files.len(), from_pipe.len());
    from_files
}

fn packaged(tracker: &str, files: &[(&str, Vec<Value>)]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("threat.txt", "203.0.113.66\n");
    scratch.run(&["table", "load", "threat", "threat.txt"]).succeeds();
    found(&scratch, &[], tracker, files)
}

fn zeek(path: &str, ts: i64, source: &str, target: &str) -> Value {
    json!({
        "_path": path, "ts": ts, "id.orig_h": source, "id.orig_p": 50000, "id.resp_h": target,
        "id.resp_p": 22, "proto": "tcp", "conn_state": "S0",
    })
}

#[test]
fn the_logs_of_a_week_add_up_for_each_host() {
    // Each log has one alert of 70 or more for a host, and it takes all three to reach 200.
    let log = |path| {
        let alert =
            |host| zeek(path, START + host * DAY / 18, &format!("10.0.0.{host}"), "203.0.113.66");
        let later = |host| zeek(path, START + 9 * DAY, &format!("10.0.0.{host}"), "203.0.113.66");
        (path, (0..126).map(alert).chain((0..126).map(later).filter(|_| path == "conn")).collect())
    };
    assert_eq!(packaged("host_risk", &["conn", "dns", "http"].map(log)).len(), 126);
}

#[test]
fn a_scan_of_permissions_is_found_across_the_folders_of_regions() {
    let denied = |minute: i64, call: String| {
        json!({
            "eventTime": START + minute * 60, "eventSource": "ec2.amazonaws.com", "eventName": call,
            "errorCode": "AccessDenied", "userIdentity": {"arn": "arn:aws:iam::1:user/kim"},
        })
    };
    let region = |name| {
        let scan = (0..3).map(|call| denied(call, format!("Describe{name}{call}")));
        (name, scan.chain([denied(600, "Later".to_owned())]).collect())
    };
    assert_eq!(
        packaged("permission_scan", &["a/log", "b/log", "c/log", "d/log"].map(region)).len(),
        1
    );
}

#[test]
fn a_log_and_its_rotated_copies_report_a_host_once() {
    let names: Vec<_> = (0..13).map(|age| format!("conn.log.{age:02}")).collect();
    let week = |age: i64| (0..7).map(move |day| START - age * 7 * DAY + day * DAY);
    let log = |age| week(age).map(|ts| zeek("conn", ts, "10.0.0.5", "192.0.2.1")).collect();
    let files: Vec<_> = names.iter().zip(0..).map(|(name, age)| (&**name, log(age))).collect();
    assert_eq!(packaged("new_host", &files)[0]["timestamp"], (START - 84 * DAY) * 1000);
    assert_eq!(packaged("new_host", &files).len(), 1);
}

#[test]
fn a_burst_is_found_in_an_export_that_is_newest_first() {
    let quiet = (0..50).map(|hour| zeek("conn", START + hour * 3600, "10.0.0.5", "10.0.1.1"));
    let burst =
        (0..30).map(|n| zeek("conn", START + DAY + 9 * n, "10.0.0.5", &format!("10.0.2.{n}")));
    let mut events: Vec<_> = quiet.chain(burst).collect();
    events.sort_by_key(|event| -event["ts"].as_i64().unwrap());
    assert_eq!(packaged("address_scan", &[("export", events)]).len(), 1);
}

#[test]
fn connections_that_zeek_logs_when_they_end_count_at_their_start() {
    let tracker = "time ts\ntrack upload {\n per host\n window 5m\n sent := SUM(orig_bytes)\n emit when sent > 1000\n}";
    let connections = (0..200).flat_map(|host| {
        let long = [(0, 3600, 600), (60, 7200, 600)];
        let short = (0..20).map(|n| (n * 400, 1, 1));
        long.into_iter().chain(short).map(move |(start, duration, bytes)| {
            (
                start + duration,
                json!({"ts": START + host + start, "host": host, "orig_bytes": bytes}),
            )
        })
    });
    let mut connections: Vec<_> = connections.collect();
    connections.sort_by_key(|(end, _)| *end);
    let log = connections.into_iter().map(|(_, event)| event).collect();
    assert_eq!(
        found(&with_rules(tracker), &["--rules", "rules"], "upload", &[("log", log)]).len(),
        200
    );
}

#[test]
fn one_scan_that_two_clocks_disagree_on_is_one_finding() {
    let probe = |n: i64| {
        [0, 360].map(|skew| zeek("conn", START + n + skew, "10.0.0.5", &format!("10.0.2.{n}")))
    };
    assert_eq!(packaged("address_scan", &[("log", (0..200).flat_map(probe).collect())]).len(), 1);
}

#[test]
fn a_real_attack_is_reported_after_weeks_of_noise_from_scanners() {
    let noise = (0..25 * 48).map(|n| zeek("conn", START + n * 1800, "203.0.113.66", "10.0.0.5"));
    let attack = zeek("conn", START + 20 * DAY + 5, "10.0.0.5", "203.0.113.66");
    let mut events: Vec<_> = noise.chain([attack]).collect();
    events.sort_by_key(|event| event["ts"].as_i64());
    let found = packaged("host_risk", &[("log", events)]);
    let first_high = found.iter().find(|finding| finding["threat.triage.score"] == 70.0).unwrap();
    assert_eq!(first_high["timestamp"], (START + 20 * DAY + 5) * 1000);
}

#[test]
fn events_within_one_millisecond_are_sorted_too() {
    let tracker =
        "track t {\n per k\n window 1m\n n := COUNT()\n step := LAST(step)\n emit when n == 2\n}";
    let event =
        |step: i32| json!({"k": 1, "timestamp": 1.8e9 + f64::from(step) * 1e-4, "step": step});
    let found = found(
        &with_rules(tracker),
        &["--rules", "rules"],
        "t",
        &[("log", vec![event(2), event(1)])],
    );
    assert_eq!(found[0]["step"], 2);
}

#[test]
fn a_success_that_comes_late_is_checked_at_its_own_time() {
    let tracker =
        "track t {\n per k\n window 1h\n failures := SUM(if ok then 0 else 1)\n ok := LAST(ok)
        emit when ok and failures > 2\n}";
    let event = |(second, ok): (i64, bool)| json!({"k": 1, "timestamp": START + second, "ok": ok});
    let log = [(1, false), (2, false), (3, false), (5, false), (4, true)].map(event).into();
    let found = found(&with_rules(tracker), &["--rules", "rules"], "t", &[("log", log)]);
    assert_eq!([&found[0]["failures"], &found[0]["timestamp"]], [3, (START + 4) * 1000]);
}
