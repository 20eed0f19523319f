//! Generates `docs/functions.md`, and checks that it is up to date.

use std::fmt::Write;

use sidereal::track::AGGREGATES;
use sidereal::{BUILTINS, Example};

use crate::common::{assert_recorded, project};

const INTRODUCTION: &str = "\
# Functions

<!-- Generated from src/functions by `BLESS=1 cargo test --test functions`. -->

These are the functions of the [rule language](language.md). Try one with `sidereal eval \"TO_LOWER('ADMIN')\"`.

A `?` marks an optional argument, and `...` one that can repeat. The language's rules for
[missing fields and null](language.md#missing-fields-and-null), [numeric strings](language.md#numeric-strings)
and [lists](language.md#lists-in-events) apply to every function, and so do the [limits](limits.md).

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
