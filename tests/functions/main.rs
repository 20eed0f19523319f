//! The built-in functions, through the library's public interface.

mod builtins;
#[path = "../common/mod.rs"]
mod common;
mod conformance;
mod declarations;
mod edges;
mod hostile;
mod index;
mod lists;
mod reference;
mod spellings;
