//! Compiled sensors, and one event's way through them.
//!
//! A [`Program`] has statements that fill slots, then rules that give a verdict, then writes
//! that put both into the event.

mod identity;
mod index;
mod program;
mod report;
mod router;
mod scoring;
mod shapes;
mod triage;
mod verdict;
mod writes;

pub(crate) use identity::{CompiledIdentity, Identity, entity};
pub(crate) use index::RuleIndex;
pub(crate) use program::{
    CompiledStatement, FindingFacts, Program, Section, VerdictSlots, tag_failures,
};
pub use report::{Part, PartKind};
pub(crate) use report::{PartId, Parts, Report};
pub(crate) use router::{Route, Router, SensorCondition};
pub(crate) use scoring::CompiledScoring;
pub(crate) use shapes::{CompiledShape, Places, Source};
pub(crate) use triage::{
    CompiledRule, CompiledSuppression, Mark, RuleSet, TrackerAlert, Triage, raises_alert,
};

pub use verdict::{Match, Outcome};
pub(crate) use writes::Write;
