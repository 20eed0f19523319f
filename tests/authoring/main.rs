//! The commands for rule authors, and the shell, through the real binary.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod shell;
mod terminal;
mod transcripts;
