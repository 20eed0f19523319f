//! Windows events: their files, and the shapes in which shippers write them.

#[path = "../common/mod.rs"]
mod common;
mod evtx;
mod sensor;
mod shapes;
mod writer;
