//! The commands for rule authors, and the shell, through the real binary. `tests/manual` replays
//! the transcripts in `goldens/`.

mod alerts;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod editing;
mod fmt;
mod lsp;
mod shell;
