//! Sidereal enriches security events, marks threats and scores alerts, with rules in a dialect of
//! Apache Metron's Stellar.
//!
//! Load sensors into an [`Engine`], and run events through a [`Handle`] on each thread. An
//! [`Expression`] is one formula on its own, and a [`Function`] adds to the language. For whole
//! files and streams there is [`pipeline`].

pub mod authoring;
mod compile;
mod csv;
mod diagnostic;
mod engine;
pub mod enrich;
mod eval;
mod event;
mod formats;
mod functions;
mod input;
#[cfg(feature = "kafka")]
pub mod kafka;
mod load;
mod model;
pub mod pipeline;
mod resources;
mod runtime;
mod syntax;
pub mod tables;
pub mod track;
mod value;

pub use compile::Config;
pub use diagnostic::{
    Code, Diagnostic, Diagnostics, Fix, Position, Severity, Source, Span, printable,
};
pub use engine::{
    BatchResults, Count, Counters, Engine, Enrichment, Evaluation, Evaluator, Expression, Finding,
    Handle, Input, Rejected, Sensor,
};
pub use eval::{Example, Function};
pub use event::{Event, MAX_EVENT_BYTES, NotAnEvent};
pub use functions::BUILTINS;
pub use input::Encoding;
pub use load::{SourceProvider, Unsaved};
pub use resources::Settings;
pub use runtime::{Match, Outcome, Part, PartKind};
pub use value::{Arena, Error, List, Map, Opaque, OwnedValue, Result, Value};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
