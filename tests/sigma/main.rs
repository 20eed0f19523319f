//! Sigma rules, through the real binary.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod correlations;
mod loading;
mod logsources;
mod matching;
mod tools;

use common::{Done, Scratch, json_lines};
use serde_json::Value;

const SENSOR: &str = "sensor test when not exists(`window.end`)\nlogsource product test\n";
const OPTIONS: [&str; 4] = ["--rules", "rules", "--sigma", "sigma"];

/// A rule for `product: test`, whose name is its title. `detection` is a map on one line.
fn rule(title: &str, detection: &str) -> String {
    format!(
        "title: {title}\nname: {title}\nlogsource: {{product: test}}\ndetection: {detection}\n---\n"
    )
}

fn scratch_with(sensor: &str, sigma: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules/test.stellar", sensor);
    scratch.write("sigma/rules.yml", sigma);
    scratch
}

fn command(scratch: &Scratch, arguments: &[&str]) -> Done {
    scratch.run(&[arguments, &OPTIONS].concat())
}

fn run(scratch: &Scratch, events: &[Value]) -> Done {
    scratch.write("events.jsonl", json_lines(events));
    command(scratch, &["run", "events.jsonl"]).succeeds()
}

/// One field of each rule that an event matched.
fn fired<'e>(event: &'e Value, field: &str) -> Vec<&'e str> {
    (0..).map_while(|at| event[format!("threat.triage.rules.{at}.{field}")].as_str()).collect()
}

/// For each line of output, the titles that it matched with spaces between them.
fn titles(done: &Done) -> Vec<String> {
    assert!(!done.stdout.contains("sidereal.errors"), "{}", done.stdout);
    done.events().iter().map(|event| fired(event, "name").join(" ")).collect()
}
