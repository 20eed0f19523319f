//! A panic costs one record.

use std::fs::{self, File};

use serde_json::{Value, json};
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};

use crate::common::{FRAGILE_RULES, Scratch, fragile};

#[test]
fn a_record_that_panics_is_rejected_in_its_place_and_the_run_goes_on() {
    let scratch = Scratch::new();
    let mut config = scratch.config();
    config.rules = Some(scratch.write("rules.stellar", FRAGILE_RULES));
    config.functions.push(fragile());
    let line = |(k, x)| format!("{}\n", json!({"timestamp": 1_800_000_000, "k": k, "x": x}));
    let lines = [("a", "fine"), ("b", "boom"), ("boom", "fine"), ("c", "fine")].map(line);
    let events = Events::from_reader("log", std::io::Cursor::new(lines.concat()), None, None);
    let output = Output::new("out", File::create(scratch.path("out")).unwrap());
    let pipeline = Pipeline::load(&config, Options::default(), |_| ()).unwrap();
    let summary = pipeline.start(events, output, None).unwrap().join().unwrap();

    let written = fs::read_to_string(scratch.path("out")).unwrap();
    let brief = |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        json!([event["source.type"], event.get("k").unwrap_or(&event["origin"]), event["message"]])
    };
    let reason = "internal error: it went boom";
    let expected = [
        json!([null, "a", null]),
        json!(["seen", "a", null]),
        json!(["error", "log:2", reason]),
        json!([null, "boom", null]),
        json!(["error", "tracker seen", reason]),
        json!([null, "c", null]),
        json!(["seen", "c", null]),
    ];
    assert_eq!(written.lines().map(brief).collect::<Vec<_>>(), expected);
    assert_eq!((summary.counters.events, summary.rejected), (3, 2));
}
