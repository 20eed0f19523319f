//! `sidereal serve` over HTTP. `tests/workbench/run` drives its page in a browser.

mod answers;
#[path = "../common/mod.rs"]
mod common;
mod guards;
mod server;
