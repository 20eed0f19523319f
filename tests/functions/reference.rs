//! Generates `docs/functions.md`, and checks that it is up to date.

use std::fmt::Write;

use sidereal::track::AGGREGATES;
use sidereal::{BUILTINS, Example};

use crate::common::{assert_recorded, project};

const INTRODUCTION: &str = "\
# Functions

<!-- Generated from src/functions by `BLESS=1 cargo test --test functions`. -->

A `?` marks an argument that may be left out, and `...` one that may repeat. Unless its entry says
otherwise, a function that is given null gives null, or false if it answers yes or no. Text that
spells a number counts as that number, and a number counts as its text. Results are held to the
[limits](limits.md) on values. Every example here is run as a test.

";

#[test]
fn the_reference_is_up_to_date() {
    assert_recorded(&project("docs/functions.md"), &reference().unwrap());
}

fn reference() -> Result<String, std::fmt::Error> {
    let mut page = format!("{INTRODUCTION}| Subject | Functions |\n|---|---|\n");
    for (subject, functions) in BUILTINS {
        let link = |name: &str| format!("[{name}](#{})", name.to_lowercase());
        let links: Vec<_> = functions.iter().map(|function| link(function.name())).collect();
        writeln!(page, "| {subject} | {} |", links.join(", "))?;
    }
    let names: Vec<_> = AGGREGATES.iter().map(|aggregate| aggregate.name()).collect();
    writeln!(page, "| [Aggregates](#aggregates) | {} |", names.join(", "))?;
    for (subject, functions) in BUILTINS {
        writeln!(page, "\n## {subject}")?;
        for function in *functions {
            let name = function.name();
            let signature = function.signature();
            let doc = function.doc();
            writeln!(page, "\n### {name}\n\n`{signature}`\n\n{doc}\n\n```text")?;
            for Example { source, result } in function.examples() {
                match result {
                    Ok(value) => writeln!(page, "{source}  →  {value}")?,
                    Err(message) => writeln!(page, "{source}  →  error: {message}")?,
                }
            }
            writeln!(page, "```")?;
        }
    }
    writeln!(
        page,
        "\n## Aggregates\n\nEach is a value over the window of a [tracker](trackers.md).\n"
    )?;
    writeln!(page, "| Aggregate | Value | Example |\n|---|---|---|")?;
    for aggregate in AGGREGATES {
        writeln!(
            page,
            "| `{}` | {} | `{}` |",
            aggregate.signature, aggregate.doc, aggregate.example
        )?;
    }
    Ok(page)
}
