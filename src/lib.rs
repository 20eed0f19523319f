//! Sidereal enriches security events, marks threats and scores alerts, with rules in a dialect of
//! Apache Metron's Stellar.
//!
//! Load sensors into an [`Engine`], and run events through a [`Handle`] on each thread. An
//! [`Expression`] is one formula on its own, and a [`Function`] adds to the language. For whole
//! files and streams there is [`pipeline`].

pub mod authoring;
mod diagnostic;
pub mod enrich;
mod eval;
mod event;
mod functions;
mod input;
#[cfg(feature = "kafka")]
pub mod kafka;
pub mod pipeline;
mod resources;
mod sensor;
mod syntax;
pub mod tables;
pub mod track;
mod value;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, Source, Span, printable};
pub use eval::{Example, Function};
pub use event::{Event, MAX_EVENT_BYTES, NotAnEvent};
pub use functions::BUILTINS;
pub use input::Encoding;
pub use resources::Settings;
pub use sensor::{
    Config, Count, Counters, Engine, Enrichment, Evaluator, Expression, Finding, Handle, Outcome,
    Part, PartKind, Sensor, TrackerCount,
};
pub use value::{Arena, Error, List, Map, Opaque, OwnedValue, Result, Value};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
