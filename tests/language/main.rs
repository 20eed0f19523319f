//! Rule files in both formats: what they mean, how they fail, and their limits.

#[path = "../common/mod.rs"]
mod common;
mod diagnostics;
mod files;
mod fixes;
mod limits;
mod metron;
