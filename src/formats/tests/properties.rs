//! Seeded runs over logs of random events, whole and damaged.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

const EVENTS: usize = 12;
const ROUNDS: usize = 100;

/// A log as its parts, so that one record can be damaged.
struct Log {
    start: String,
    records: Vec<String>,
    between: &'static str,
    end: &'static str,
}

impl Log {
    fn text(&self, damaged: usize, damage: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut records: Vec<Vec<u8>> = self.records.iter().map(|one| one.clone().into()).collect();
        damage(&mut records[damaged]);
        [self.start.as_bytes(), &records.join(self.between.as_bytes()), self.end.as_bytes()]
            .concat()
    }
}

fn events(rng: &mut Rng) -> Vec<Value> {
    let pieces = ["a", "é", " ", ",", ";", "\"", "\\", "{", "}", "[", "]", ":", "\t", "#", "-"];
    let event = |id| {
        let text: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
        json!({"id": id, "text": format!("<{text}>"), "port": rng.u16(..)})
    };
    (0..EVENTS).map(event).collect()
}

fn logs(events: &[Value]) -> Vec<Log> {
    let log = |start: &str, between, end, write: &dyn Fn(&Value) -> String| Log {
        start: start.into(),
        records: events.iter().map(write).collect(),
        between,
        end,
    };
    let text = |event: &Value| event["text"].as_str().unwrap().to_owned();
    let csv = |event: &Value| {
        format!("{},\"{}\",{}", event["id"], text(event).replace('"', "\"\""), event["port"])
    };
    let tsv = |event: &Value| {
        let text = text(event).replace('\\', r"\\").replace('\t', r"\x09");
        format!("{}\t{text}\t{}", event["id"], event["port"])
    };
    vec![
        log("", "\n", "\n", &Value::to_string),
        log("", "\n", "\n", &|event| format!("{event:#}")),
        log("[\n  ", ",\n  ", "\n]", &|event| format!("{event:#}").replace('\n', "\n  ")),
        log("{\"Records\":[", ",", "]}", &Value::to_string),
        log("id,text,port\r\n", "\r\n", "", &csv),
        log("#fields\tid\ttext\tport\n#types\tcount\tstring\tport\n", "\n", "\n", &tsv),
    ]
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let at = rng.usize(..bytes.len());
    let byte = *rng.choice(b"\"\\{}[],:\t\n x\0\xff").unwrap();
    match rng.u8(..4) {
        0 => bytes.truncate(at.max(1)),
        1 if bytes.len() > 1 => drop(bytes.remove(at)),
        2 => bytes.insert(at, byte),
        _ => bytes[at] = byte,
    }
}

fn parsed(found: &[String]) -> Vec<Value> {
    found.iter().filter_map(|line| serde_json::from_str(line.split_once(' ')?.1).ok()).collect()
}

#[test]
fn every_format_gives_the_same_events_in_pieces_of_any_size() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let events = events(&mut rng);
        for log in logs(&events) {
            let found = read_in_pieces(log.text(0, |_| {}), None, rng.usize(1..100));
            assert_eq!((parsed(&found), found.len()), (events.clone(), EVENTS));
        }
    }
}

#[test]
fn a_damaged_record_costs_no_other() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..ROUNDS {
        let events = events(&mut rng);
        for log in logs(&events) {
            // It is the first record that shows `Records` to be a list of events.
            let damaged = rng.usize(usize::from(log.start.contains("Records"))..EVENTS);
            let text = log.text(damaged, |record| mutate(&mut rng, record));
            let found = read_in_pieces(&text, None, rng.usize(1..400));
            let mut kept = parsed(&found).into_iter();
            for (_, event) in events.iter().enumerate().filter(|(at, _)| *at != damaged) {
                let text = String::from_utf8_lossy(&text);
                assert!(kept.any(|kept| kept == *event), "{event} is lost:\n{text}\n{found:#?}");
            }
        }
    }
}

#[test]
fn any_damage_gives_events_on_one_line_and_origins_in_order() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..ROUNDS {
        for log in logs(&events(&mut rng)) {
            let mut text = log.text(0, |_| {});
            (0..rng.usize(1..20)).for_each(|_| mutate(&mut rng, &mut text));
            let format = rng.choice(Format::ALL).filter(|_| rng.bool());
            let found = read_in_pieces(&text, format, rng.usize(1..400));
            assert!(found.iter().all(|line| !line.contains('\n')), "{found:?}");
            let line = |found: &String| found.split(['!', ' ']).next()?.parse::<usize>().ok();
            assert!(found.iter().filter_map(line).is_sorted(), "{found:?}");
        }
    }
}
