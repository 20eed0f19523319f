//! Times reading the same made-up connections in each format, up to their lines of JSON.
//!
//! ```text
//! cargo bench --bench formats
//! ```

use std::hint::black_box;
use std::io::{Cursor, Write};
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, Throughput};
use serde_json::{Value, json};
use sidereal::pipeline::formats::{Batch, Events};

const EVENTS: usize = 20_000;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut group = criterion.benchmark_group("formats");
    group.throughput(Throughput::Elements(EVENTS as u64));
    for (name, log) in logs() {
        let (log, mut batch) = (Arc::from(log), Batch::default());
        group.bench_function(name, |bencher| bencher.iter(|| read(&log, &mut batch)));
    }
}

fn read(log: &Arc<[u8]>, batch: &mut Batch) {
    let mut events = Events::from_reader("log", Cursor::new(log.clone()), None, None);
    let mut count = 0;
    while events.fill(batch).unwrap() {
        count += batch.records().filter(|record| black_box(record.event).is_ok()).count();
    }
    assert_eq!(count, EVENTS);
}

fn logs() -> [(&'static str, Vec<u8>); 8] {
    let mut rng = fastrand::Rng::with_seed(1);
    let events: Vec<Value> = (0..EVENTS).map(|_| connection(&mut rng)).collect();
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(lines.as_bytes()).unwrap();

    let names = events[0].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let kind = |name: &String| if events[0][name].is_number() { "double" } else { "string" };
    let types = names.iter().map(kind).collect::<Vec<_>>().join("\t");
    let rows = |separator| {
        let row = |event: &Value| {
            let cells: Vec<_> = names.iter().map(|name| event[name].to_string()).collect();
            cells.join(separator) + "\n"
        };
        events.iter().map(row).collect::<String>()
    };
    let zeek = format!("#fields\t{}\n#types\t{types}\n{}", names.join("\t"), rows("\t"));
    let csv = format!("{}\n{}", names.join(","), rows(","));
    [
        ("lines", lines.clone().into()),
        ("gzip", gzip.finish().unwrap()),
        ("zstd", zstd::encode_all(lines.as_bytes(), 3).unwrap()),
        ("records", json!({"Records": events}).to_string().into()),
        ("pretty", format!("{:#}", json!(events)).into()),
        ("zeek", zeek.replace('"', "").into()),
        ("csv", csv.replace('"', "").into()),
        ("quoted csv", csv.into()),
    ]
}

fn connection(rng: &mut fastrand::Rng) -> Value {
    let mut word = |length| (0..length).map(|_| rng.alphanumeric()).collect::<String>();
    let (uid, uri) = (word(18), word(60));
    json!({
        "ts": 1.7e9 + f64::from(rng.u32(..)) / 1e3,
        "uid": uid,
        "id.orig_h": format!("10.0.{}.{}", rng.u8(..), rng.u8(..)),
        "id.orig_p": rng.u16(1024..),
        "id.resp_h": format!("203.0.113.{}", rng.u8(..)),
        "id.resp_p": rng.choice([80, 443, 8080]),
        "method": rng.choice(["GET", "POST"]),
        "host": format!("www{}.example.com", rng.u8(..)),
        "uri": format!("/{}", &uri[rng.usize(..60)..]),
        "user_agent": "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "request_body_len": rng.u32(..2_000),
        "response_body_len": rng.u32(..2_000_000),
        "status_code": rng.choice([200, 304, 404]),
        "status_msg": rng.choice(["OK", "Not Modified", "Not Found"]),
    })
}
