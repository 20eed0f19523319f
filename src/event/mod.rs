//! Scanning and rewriting one JSON line, without ever building the event.
//!
//! The [`Scanner`] validates a line and notes where its members lie. A [`View`] decodes the few
//! that rules read. A [`Rewriter`] copies the line's bytes and adds what the rules wrote.

mod additions;
mod block;
mod edits;
mod existing;
mod keys;
mod loose;
mod owned;
mod padded;
mod patch;
mod rewrite;
mod scan;
mod scanner;
mod schema;
mod small_map;
mod snippet;
#[cfg(test)]
mod tests;
mod view;

pub(crate) use loose::name_inside;
pub use owned::Event;
pub(crate) use rewrite::{Rewriter, Style};
pub(crate) use scan::Scan;
pub use scanner::NotAnEvent;
pub(crate) use scanner::Scanner;
pub(crate) use schema::{
    Conclusion, FieldId, Schema, Target, is_set_by_engine, is_verdict, prefixes,
};
pub(crate) use snippet::Snippet;
pub(crate) use view::View;

/// The largest event, in bytes of JSON.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
