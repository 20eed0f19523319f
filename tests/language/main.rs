//! Rule files in both formats: what they mean, how they fail, and their limits.

#[path = "../common/mod.rs"]
mod common;
mod diagnostics;
mod extend;
mod files;
mod fixes;
mod folders;
mod identity;
mod limits;
mod metron;
mod routing;
