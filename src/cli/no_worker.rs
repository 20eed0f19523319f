//! `sidereal worker`, in a build without Kafka.

use std::ffi::OsString;

use super::{Options, Outcome};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    #[arg(hide = true, allow_hyphen_values = true)]
    _any: Vec<OsString>,
}

pub fn run(_: Arguments, _: &Options) -> Outcome {
    Err(super::brokers::not_built().into())
}
