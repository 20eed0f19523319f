//! The worker against a real broker. `tests/kafka/run` runs these tests, and stops it afterwards.

mod alerts;
mod backlog;
mod client;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod inputs;
mod operating;
mod rejections;
mod results;
mod rig;
mod sigma;
mod tables;
mod trackers;
mod upgrade;
