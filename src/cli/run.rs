//! `sidereal run`.

use super::{Options, Outcome};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments, _: &Options) -> Outcome {
    Err("this command is not built yet".into())
}
