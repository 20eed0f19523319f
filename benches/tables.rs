//! Tables: loading each format and starting a run, as whole processes, and single look-ups.
//!
//! `cargo bench --bench tables -- large` adds ten million rows, which takes 2 GB of disk.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sidereal::Arena;
use sidereal::tables::Store;

/// A file's name, its start, a row with `KEY` in it, what parts two rows, and its end.
type Format = [&'static str; 5];

const CSV: Format = ["csv", "indicator,source,confidence\n", "KEY,botnet-feed,75", "\n", "\n"];
const ROW: &str = r#"{"indicator":"KEY","source":"botnet-feed","confidence":75}"#;
const OTHER_FORMATS: [Format; 9] = [
    ["quoted-csv", "# id,ioc,type\n", r#""1", "KEY", "botnet, c2""#, "\r\n", ""],
    [
        "zeek-intel",
        "#fields\tindicator\tindicator_type\tmeta.source\n",
        "KEY\tIntel::ADDR\tfeed",
        "\n",
        "",
    ],
    ["list", "", "KEY", "\n", ""],
    ["hosts", "", "0.0.0.0 KEY", "\n", ""],
    ["json-lines", "", ROW, "\n", ""],
    ["json-array", "[", ROW, ",", "]"],
    ["json-object", "{", r#""KEY":{"source":"botnet-feed","confidence":75}"#, ",", "}"],
    [
        "stix",
        r#"{"type":"bundle","objects":["#,
        r#"{"type":"indicator","id":"indicator--KEY","modified":"2026-01-02T03:04:05Z","name":"C2","pattern":"[domain-name:value = 'KEY']"}"#,
        ",",
        "]}",
    ],
    [
        "misp",
        r#"{"Event":{"info":"A campaign","Attribute":["#,
        r#"{"type":"domain","to_ids":true,"value":"KEY"}"#,
        ",",
        "]}}",
    ],
];

/// Different numbers give different addresses, spread over all networks.
fn address(n: u32) -> String {
    Ipv4Addr::from(n.wrapping_mul(2_654_435_761)).to_string()
}

fn host(n: u32) -> String {
    format!("cdn.site-{:x}.example.com", n.wrapping_mul(2_654_435_761))
}

fn indicator(n: u32) -> String {
    if n.is_multiple_of(2) { address(n) } else { host(n) }
}

fn time_process(folder: &Path, arguments: &[&str]) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sidereal"));
    command.args(arguments).args(["--offline", "--store", "store"]).current_dir(folder);
    let start = Instant::now();
    let done = command.stdin(Stdio::null()).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    start.elapsed()
}

fn load(
    folder: &Path,
    [name, start, row, between, end]: Format,
    rows: u32,
    key: fn(u32) -> String,
) {
    let mut file = BufWriter::new(File::create(folder.join("feed")).unwrap());
    for n in 0..rows {
        write!(file, "{}{}", if n == 0 { start } else { between }, row.replace("KEY", &key(n)))
            .unwrap();
    }
    file.write_all(end.as_bytes()).unwrap();
    file.into_inner().unwrap().sync_all().unwrap();
    let time = time_process(folder, &["table", "load", "threat", "feed"]);
    println!("load {rows} rows of {name:<12} {time:>10.2?}");
}

/// Gives the median of short batches, which other processes seldom interrupt. No key repeats
/// within a pass, and the first pass only maps the pages.
fn look_up(folder: &Path, name: &str, keys: impl Iterator<Item = String>) {
    const BATCH: u32 = 1000;
    let table = Store::new(folder.join("store")).table("threat").unwrap();
    let (keys, mut arena): (Vec<_>, _) = (keys.take(1_000_000).collect(), Arena::default());
    let mut finds = |key: &&String| {
        arena.reset();
        black_box(table.indicator(key.as_str().into(), None, &arena).unwrap()).is_some()
    };
    let hits = keys.iter().filter(&mut finds).count();
    let batches = keys.chunks(BATCH as usize).map(|batch| {
        let start = Instant::now();
        black_box(batch.iter().filter(&mut finds).count());
        start.elapsed() / BATCH
    });
    let mut times: Vec<_> = batches.collect();
    times.sort();
    let median = times[times.len() / 2].as_nanos();
    println!("  INDICATOR, {name:<24} {median:>6} ns  ({hits} of {} found)", keys.len());
}

fn measure(folder: &Path, rows: u32) {
    load(folder, CSV, rows, indicator);
    let start = (0..5).map(|_| time_process(folder, &["run", "--rules", "s.stellar"])).min();
    println!("  {:<34} {:>10.2?}", "a run with no events", start.unwrap());
    look_up(folder, "an unlisted address", (rows..).map(address));
    look_up(folder, "an unlisted host", (rows..).map(host));
    look_up(folder, "an unlisted URL", (rows..).map(|n| format!("https://{}/a/b?c={n}", host(n))));
    look_up(folder, "a listed address or host", (0..).map(indicator));
}

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = scratch.path();
    std::fs::write(folder.join("s.stellar"), "sensor s\nthreat { hit := INDICATOR('threat', ip) }")
        .unwrap();
    measure(folder, 1_000_000);
    for format in OTHER_FORMATS {
        // One MISP event cannot be as large as the others.
        load(folder, format, if format[0] == "misp" { 500_000 } else { 1_000_000 }, indicator);
    }
    load(folder, ["networks", "", "KEY", "\n", ""], 30_000, |n| {
        format!("{}/{}", address(n), if n < 17 { 16 + n } else { 24 + n % 9 })
    });
    look_up(folder, "17 prefix lengths", (1 << 20..).map(address));
    for feed in 0..15 {
        let rows = (0..5000).map(|n| indicator(100_000 + 5000 * feed + n) + "\n");
        std::fs::write(folder.join("more"), rows.collect::<String>()).unwrap();
        time_process(folder, &["table", "load", "threat", "more", "--feed", &feed.to_string()]);
    }
    look_up(folder, "those and 15 more feeds", (1 << 20..).map(address));
    time_process(folder, &["table", "drop", "threat"]);
    if std::env::args().any(|argument| argument == "large") {
        measure(folder, 10_000_000);
    }
}
