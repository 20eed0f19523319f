//! `sidereal samples`.

use std::path::PathBuf;

use super::init::write_new;
use crate::cli::style::{self, PLAIN, paint};
use crate::cli::{Outcome, Status};

const FILES: [(&str, &[u8]); 4] = [
    ("events.jsonl", include_bytes!("../../../rules/samples/events.jsonl")),
    ("threats.csv", include_bytes!("../../../rules/samples/threats.csv")),
    ("city.mmdb", include_bytes!("../../../rules/samples/city.mmdb")),
    ("asn.mmdb", include_bytes!("../../../rules/samples/asn.mmdb")),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder, which is created if missing. No file in it is overwritten
    #[arg(value_name = "DIR", default_value = "samples")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: Arguments) -> Outcome {
    write_new(&folder, &FILES)?;
    let names = FILES.map(|(name, _)| name).join(", ");
    style::print(|out| writeln!(out, "wrote {names} to {}", paint(PLAIN, folder.display())))?;
    Ok(Status::Success)
}
