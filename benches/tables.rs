//! Tables: loading each format and starting a run, as whole processes, and single look-ups.
//!
//! `cargo bench --bench tables -- large` adds ten million rows, which takes 2 GB of disk.

mod process;

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::time::Instant;

use jiff::Timestamp;
use process::{Cost, Folder};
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

fn load(
    folder: &Folder,
    [name, start, row, between, end]: Format,
    rows: u32,
    key: fn(u32) -> String,
) {
    let mut file = BufWriter::new(File::create(folder.path("feed")).unwrap());
    for n in 0..rows {
        write!(file, "{}{}", if n == 0 { start } else { between }, row.replace("KEY", &key(n)))
            .unwrap();
    }
    file.write_all(end.as_bytes()).unwrap();
    file.into_inner().unwrap().sync_all().unwrap();
    let time = Cost::once(&mut folder.command("table load threat feed --force")).elapsed;
    println!("load {rows} rows of {name:<12} {time:>10.2?}");
}

/// Gives the median of short batches, which other processes seldom interrupt. No key repeats
/// within a pass, and the first pass only maps the pages.
fn look_up(folder: &Folder, name: &str, keys: impl Iterator<Item = String>) {
    const BATCH: u32 = 1000;
    let table = Store::new(folder.path("store")).table("threat").unwrap();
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

fn measure(folder: &Folder, rows: u32) {
    load(folder, CSV, rows, indicator);
    look_up_each_kind(folder, rows);
}

fn look_up_each_kind(folder: &Folder, rows: u32) {
    let start = Cost::of(&mut folder.command("run --rules s.stellar")).elapsed;
    println!("  {:<34} {:>10.2?}", "a run with no events", start);
    look_up(folder, "an unlisted address", (rows..).map(address));
    look_up(folder, "an unlisted host", (rows..).map(host));
    look_up(folder, "an unlisted URL", (rows..).map(|n| format!("https://{}/a/b?c={n}", host(n))));
    look_up(folder, "a listed address or host", (0..rows).map(indicator));
}

/// The same rows, in so many feeds.
fn spread(folder: &Folder, rows: u32, feeds: u32) {
    let store = Store::new(folder.path("store"));
    for feed in 0..feeds {
        let mut load = store.begin("threat", &feed.to_string()).unwrap();
        let keys = (feed..rows).step_by(feeds as usize).map(indicator);
        keys.for_each(|key| load.push(&key, &[("source", "botnet-feed".into())]).unwrap());
        load.commit(Timestamp::now(), None).unwrap();
    }
    println!("{rows} rows in {feeds} feeds");
    look_up_each_kind(folder, rows);
    store.remove("threat", None).unwrap();
}

fn main() {
    let folder = &Folder::new();
    folder.write("s.stellar", "sensor s\nthreat { hit := INDICATOR('threat', ip) }");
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
        folder.write("more", rows.collect::<String>());
        Cost::once(&mut folder.command(&format!("table load threat more --feed {feed}")));
    }
    look_up(folder, "those and 15 more feeds", (1 << 20..).map(address));
    Cost::once(&mut folder.command("table drop threat"));
    for feeds in [1, 1000] {
        spread(folder, 60_000, feeds);
    }
    if std::env::args().any(|argument| argument == "large") {
        measure(folder, 10_000_000);
    }
}
