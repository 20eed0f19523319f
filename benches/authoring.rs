//! Times the commands for rule authors as whole processes, with ever more rules and events.
//!
//! ```text
//! cargo bench --bench authoring
//! ```

mod process;

use std::io::Write;
use std::process::Stdio;

use process::{Cost, Folder, requests};

/// Rules, each with a test, and events.
const SIZES: [(usize, usize); 3] = [(20, 1_000), (2_000, 100_000), (20_000, 100_000)];

/// The arguments, and what is typed.
const JOBS: [(&str, &str); 13] = [
    ("eval 1+1", ""),
    ("repl", ""),
    ("check", ""),
    ("check --events log", ""),
    ("test", ""),
    ("explain log", ""),
    ("run --threads 1 log", ""),
    ("backtest log", ""),
    ("backtest log --against web.stellar", ""),
    ("repl", "%load log"),
    ("repl --events log", "%count status_code == 404"),
    ("repl --events log", "%find status_code == 999"),
    ("repl --events log --sensor web", "alert 'new' { when duration_ms > 2000 }"),
];

fn main() {
    let columns = SIZES.map(|(rules, events)| {
        let folder = Folder::new();
        folder.write_lines("log", requests(events));
        folder.write("web.stellar", sensor(rules));
        JOBS.map(|(arguments, typed)| cost(&folder, arguments, typed))
    });
    let headings = SIZES.map(|(rules, events)| format!("{:>16}", format!("{rules}/{events}")));
    println!("{:72}{}", "CPU time for rules/events", headings.concat());
    for (row, (arguments, typed)) in JOBS.iter().enumerate() {
        let cells = columns.each_ref().map(|costs| format!("{:>16.1?}", costs[row].cpu));
        println!("{:72}{}", format!("{arguments}  {typed}"), cells.concat());
    }
}

fn sensor(rules: usize) -> String {
    let blocks = (0..rules).map(|n| {
        let host = format!("www{n}.example.com");
        let status = [403, 404][n % 2];
        format!(
            "alert 'rule {n}' {{\n when site == '{host}' and status_code == {status}\n score {}\n}}\n\
             test 'test {n}' {{\n given {{'host': '{host}', 'status_code': {status}}}\n \
             expect FIRED('rule {n}')\n}}\n",
            n % 100
        )
    });
    let head = "sensor web when exists(host)\nenrich { site := TO_LOWER(host) }\n";
    head.to_owned() + &blocks.collect::<String>()
}

fn cost(folder: &Folder, arguments: &str, typed: &str) -> Cost {
    let mut command = folder.command(&format!("{arguments} --rules web.stellar"));
    command.stdin(Stdio::piped());
    Cost::with(&mut command, |child| {
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap()
    })
}
