//! Times `sidereal run` on the same events in each format, as a whole process.
//!
//! ```text
//! cargo bench --bench formats
//! ```

mod process;

use std::io::Write;

use process::{Cost, Folder, SENSOR, requests};
use serde_json::{Value, json};

const FEW: usize = 10;
const MANY: usize = 100_000;

type Writer = fn(&[Value]) -> Vec<u8>;

const FORMATS: [(&str, Writer); 11] = [
    ("JSON lines", |events| lines(events).into()),
    ("gzip", gzip),
    ("zstd", |events| zstd::encode_all(lines(events).as_bytes(), 3).unwrap()),
    ("UTF-16", utf16),
    ("Records", |events| json!({"Records": events}).to_string().into()),
    ("pretty array", |events| format!("{:#}", json!(events)).into()),
    ("Zeek", zeek),
    ("CSV", |events| table(events, "\t").replace('"', "").into()),
    ("quoted CSV", |events| table(events, ",").into()),
    ("key=value", |events| pairs(events, "", Value::to_string)),
    ("CEF", |events| {
        pairs(events, "CEF:0|a|b|1|2|c|3|", |it| {
            it.to_string().replace('"', "").replace('=', r"\=")
        })
    }),
];

fn main() {
    let folder = Folder::new();
    let events = requests(MANY).collect::<Vec<_>>();
    let rules = folder.write("web.stellar", SENSOR);
    println!("format        {FEW} events  CPU for each of {MANY}  events/s on 2 threads");
    for (name, write) in FORMATS {
        let few = Cost::of(folder.run(&rules, 1).arg(folder.write("log", write(&events[..FEW]))));
        let log = folder.write("log", write(&events));
        let [one, two] = [1, 2].map(|threads| Cost::of(folder.run(&rules, threads).arg(&log)));
        let each = one.cpu_ns_each(MANY);
        let rate = MANY as f64 / two.elapsed.as_secs_f64();
        println!("{name:13} {:9.1?} {each:20} ns {rate:22.0}", few.elapsed);
    }
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn gzip(events: &[Value]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(lines(events).as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(events: &[Value]) -> Vec<u8> {
    format!("\u{feff}{}", lines(events)).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn zeek(events: &[Value]) -> Vec<u8> {
    let types = row(&events[0], "\t", |_, cell| {
        if cell.is_number() { "count" } else { "string" }.to_owned()
    });
    let table = table(events, "\t").replace('"', "");
    let (names, rows) = table.split_once('\n').unwrap();
    format!("#fields\t{names}\n#types\t{types}{rows}").into()
}

fn pairs(events: &[Value], header: &str, spell: fn(&Value) -> String) -> Vec<u8> {
    let line = |event: &Value| {
        let pairs =
            event.as_object().unwrap().iter().map(|(name, it)| format!("{name}={}", spell(it)));
        format!("{header}{}\n", pairs.collect::<Vec<_>>().join(" "))
    };
    events.iter().map(line).collect::<String>().into()
}

/// A header, and rows whose text is quoted.
fn table(events: &[Value], separator: &str) -> String {
    let header = row(&events[0], separator, |name, _| name.to_owned());
    let rows = events.iter().map(|event| row(event, separator, |_, cell| cell.to_string()));
    [header].into_iter().chain(rows).collect()
}

fn row(event: &Value, separator: &str, spell: fn(&str, &Value) -> String) -> String {
    let cells = event.as_object().unwrap().iter().map(|(name, cell)| spell(name, cell));
    cells.collect::<Vec<_>>().join(separator) + "\n"
}
