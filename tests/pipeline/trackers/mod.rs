//! `track` blocks, through the real binary and the library.

mod aggregates;
mod chains;
mod disorder;
mod findings;
mod memory;
mod model;
mod refused;
mod state;
mod upgrade;

use serde_json::Value;

use crate::common::{Done, Scratch, json_lines};

/// A multiple of every slice in these tests, in epoch milliseconds.
const T0: i64 = 1_800_000_000_000;

/// A folder with one sensor that takes every event.
fn with_rules(body: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules/main.stellar", format!("sensor main when true\n{body}\n"));
    scratch
}

/// Through a pipe.
fn run(scratch: &Scratch, flags: &[&str], events: &[Value]) -> Done {
    scratch.pipe(&[&["run", "--rules", "rules", "--json"], flags].concat(), json_lines(events))
}

fn run_file(scratch: &Scratch, flags: &[&str], events: &[Value]) -> Done {
    scratch.write("log", json_lines(events));
    scratch.run(&[&["run", "--rules", "rules", "--json", "log"], flags].concat())
}

fn findings(done: &Done) -> Vec<Value> {
    let is_finding = |event: &Value| event.get("window.end").or(event.get("window")).is_some();
    done.events().into_iter().filter(is_finding).collect()
}
