//! The Kafka worker, and tables that all workers share.
//!
//! A [`Worker`] is a member of two consumer groups, each with transactions of its own:
//!
//! ```text
//! input ──▶ events ──▶ output, alerts, rejects
//!             │                 ▲
//!             ▼                 │ findings
//!        observations ──▶ trackers ◀──▶ state
//! ```
//!
//! One group for both would balance partitions without regard to their topic, so a new worker might
//! get no input, and restoring state would hold up events.
//!
//! Nothing is kept outside Kafka. So a stage has one answer to every failure: it drops its clients
//! and its state, and starts again from what was committed.

mod cluster;
mod connection;
mod events;
mod failure;
mod inputs;
mod log;
mod member;
mod metrics;
mod native;
mod reader;
mod records;
mod replay;
mod results;
mod shards;
mod shorten;
mod tables;
mod topics;
mod trackers;
mod worker;
mod writer;

pub use cluster::Cluster;
pub use tables::{SharedLoad, SharedTables};
pub use worker::Worker;
