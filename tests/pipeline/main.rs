//! `sidereal run` from end to end: formats, order, reloading and trackers.

#[path = "../common/mod.rs"]
mod common;
mod formats;
mod panics;
mod properties;
mod reload;
mod run;
mod service;
mod threads;
mod trackers;

/// The closing summary of a run with `--json`.
fn summary(done: &common::Done) -> serde_json::Value {
    serde_json::from_str(done.stderr.lines().last().unwrap()).unwrap()
}
