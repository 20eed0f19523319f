//! The sensor model, its two loaders, and the engine that runs it.
//!
//! A [`model::SensorModel`] compiles to a [`program::Program`]: statements that fill slots, then
//! rules that give a verdict, then writes that put both into the event.

mod compile;
mod config;
mod engine;
mod enrichment;
mod expression;
mod handle;
mod history;
mod index;
pub(crate) mod load;
pub(crate) mod model;
mod program;
mod report;
mod router;
mod rules;
mod scope;
mod scoring;
#[cfg(test)]
mod tests;
mod tracker;
mod verdict;
mod writes;

pub use config::Config;
pub(crate) use engine::Compiled;
pub use engine::Engine;
pub use enrichment::{Enrichment, Sensor};
pub use expression::{Evaluator, Expression};
pub(crate) use handle::Route;
pub use handle::{Handle, Outcome};
pub use report::{Count, Counters, Part, PartKind};
pub use tracker::{Finding, TrackerCount};
