//! The real binary at and past the limits of docs/limits.md, under caps on memory and CPU time.
//! The caps are generous: they catch a blow-up, and measure nothing.

#[path = "../common/mod.rs"]
mod common;
mod events;
mod functions;
mod growth;

use std::process::Command;

use common::{Done, Scratch};
use serde_json::Value;

const MIB: usize = 1 << 20;
const CPU_SECONDS: usize = 60;

/// Runs a command that is killed if it takes more than `mib` of memory, or too long.
fn capped(scratch: &Scratch, mib: usize, arguments: &[&str]) -> Done {
    let sidereal = scratch.command(arguments);
    let script = format!(r#"ulimit -d {} && ulimit -t {CPU_SECONDS} && exec "$0" "$@""#, mib << 10);
    let output = Command::new("/bin/sh")
        .args(["-c", &script])
        .arg(sidereal.get_program())
        .args(sidereal.get_args())
        .current_dir(scratch.path(""))
        .env_clear()
        .envs(sidereal.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
    let code = output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status));
    Done { code, stdout, stderr }
}

/// Runs the input through a sensor with these rules.
fn run(mib: usize, rules: &str, input: &str) -> Done {
    let scratch = Scratch::new();
    scratch.write("s.stellar", format!("sensor s when true\n{rules}"));
    scratch.write("input", input);
    capped(&scratch, mib, &["run", "input", "--rules", "s.stellar", "--threads", "1"])
}

/// What the rules make of one event.
fn enriched(mib: usize, rules: &str, event: &str) -> Value {
    run(mib, rules, event).succeeds().events().remove(0)
}

/// `count` pieces with a separator between them.
fn joined(count: usize, separator: &str, piece: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(piece)).join(separator)
}
