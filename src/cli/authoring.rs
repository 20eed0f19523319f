//! The commands for rule authors.

use super::{Options, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Look for mistakes in the rules
    Check,
}

pub fn run(_: Command, _: &Options) -> Outcome {
    Err("this command is not built yet".into())
}
