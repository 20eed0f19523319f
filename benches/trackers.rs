//! What trackers cost `sidereal run`, in memory and in throughput.
//!
//! ```text
//! cargo bench --bench trackers
//! ```

mod process;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use process::{Cost, Folder, SENSOR, requests};
use serde_json::json;
use sidereal::Engine;
use sidereal::track::State;

const KEYS: usize = 1_000_000;
const EVENTS: usize = 400_000;

const KNOWN_HOSTS: &str = "
track new_host {
  per id.orig_h
  window 30d
  seen := COUNT()
  emit when seen >= 1
}";

/// Each takes about a third of the events.
const SCAN_AND_RISK: &str = "
track address_scan {
  when is_failure
  per id.orig_h
  window 5m
  targets := DISTINCT(id.resp_h)
  emit when targets > 250
  score 60
}

track host_risk {
  when threat.triage.score > 0
  per id.orig_h
  window 1d
  risk := SUM(threat.triage.score)
  emit when risk > 1000
  score 80
}";

const AGGREGATES: [&str; 16] = [
    "COUNT()",
    "DISTINCT(id.resp_h)",
    "VALUES(id.resp_h)",
    "SUM(response_body_len)",
    "STDDEV(response_body_len)",
    "PERCENTILE(response_body_len, 95)",
    "MAX(response_body_len)",
    "FIRST(host)",
    "LAST(host)",
    "THIS(host)",
    "PREVIOUS(host)",
    "NEW(id.resp_h)",
    "AGE()",
    "GAPS()",
    "SEQUENCE(status_code == 403, status_code == 404, status_code == 200)",
    "HISTORY(n, 1d)",
];

fn main() {
    let folder = Folder::new();
    memory(&folder, "IPv4", |key| Ipv4Addr::from(key.wrapping_mul(2_654_435_761)).into());
    memory(&folder, "IPv6", |key| Ipv6Addr::from(u128::MAX / 7 - u128::from(key)).into());
    throughput(&folder);
    aggregates(&folder);
}

fn memory(folder: &Folder, family: &str, address: fn(u32) -> IpAddr) {
    let event = |key| json!({"timestamp": 1_750_000_000, "id.orig_h": address(key)});
    let log = folder.write_lines("log", (0..KEYS as u32).map(event));
    let [without, with] = ["", KNOWN_HOSTS].map(|trackers| {
        let rules = folder.write("hosts.stellar", format!("sensor hosts when true\n{trackers}"));
        Cost::of(folder.run(&rules, 1).arg(&log)).peak_bytes
    });
    println!("{KEYS} {family} keys of COUNT(): {} bytes each", (with - without) / KEYS);
}

fn throughput(folder: &Folder) {
    let log = folder.write_lines("log", requests(EVENTS));
    let cost = |trackers: &str| {
        let rules = folder.write("web.stellar", format!("{SENSOR}{trackers}"));
        Cost::of(folder.run(&rules, 1).arg(&log)).cpu_ns_each(EVENTS)
    };
    let without = cost("");
    let usual = [KNOWN_HOSTS, SCAN_AND_RISK].concat();
    println!("no trackers: {without} ns of CPU for each event");
    let unfiltered = usual.replace("\n  when ", "\n  // ");
    for (name, trackers) in [("three", usual), ("three that each take every event", unfiltered)] {
        let with = cost(&trackers);
        println!("{name}: {with} ns, {}% less throughput", 100 - 100 * without / with);
    }
}

/// Each is read by the condition for every event. The window is short, so that all its slices fill.
fn aggregates(folder: &Folder) {
    let log = folder.write_lines("log", requests(EVENTS));
    let rules =
        |trackers: &str| folder.write("web.stellar", format!("sensor web when true\n{trackers}"));
    let cost = |rules: &Path| Cost::of(folder.run(rules, 1).arg(&log)).cpu_ns_each(EVENTS);
    let without = cost(&rules(""));
    for clause in AGGREGATES {
        let rules = rules(&format!(
            "track t {{\n per id.orig_h\n window 5m\n n := COUNT()\n v := {clause}\n emit when [v] == []\n}}"
        ));
        let bytes = bytes_for_each_key(folder, &rules, &log);
        println!(
            "{clause}: {} ns for each event, {bytes} bytes for each key",
            cost(&rules) - without
        );
    }
}

/// On a stream, after one window's events.
fn bytes_for_each_key(folder: &Folder, rules: &Path, log: &Path) -> usize {
    let mut config = folder.config();
    config.rules = Some(rules.into());
    let mut handle = Engine::load(&config).unwrap().handle();
    let mut state = State::default();
    for line in BufReader::new(File::open(log).unwrap()).lines().take(60_000) {
        handle.process(line.unwrap().as_bytes(), &mut Vec::new()).unwrap();
        handle.track(&mut state, |_| ());
    }
    state.bytes() / state.keys()
}
