//! Holds the README and the manual to the product, and replays the golden transcripts.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod links;
mod replay;

use std::path::PathBuf;
use std::{fs, thread};

use common::{Scratch, assert_recorded, project};

/// `tests/functions` runs the examples of the first, and rustdoc those of the second. The third has
/// the commands of the benchmarks.
const NOT_TRANSCRIPTS: [&str; 3] = ["functions.md", "library.md", "performance.md"];

/// Each page starts in an empty folder, as a reader who has only the binary does.
#[test]
fn the_examples_print_what_the_manual_shows() {
    let mut pages = markdown_in("docs");
    pages.retain(|page| !NOT_TRANSCRIPTS.iter().any(|name| page.ends_with(name)));
    pages.push(project("README.md"));
    replay_all(&pages, Scratch::new);
}

#[test]
fn the_authoring_commands_print_what_is_recorded() {
    replay_all(&markdown_in("tests/authoring/goldens"), Scratch::with_authoring_fixture);
}

/// Gives each page its own thread, so that all that fail are shown.
fn replay_all(pages: &[PathBuf], prepare: fn() -> Scratch) {
    thread::scope(|scope| {
        for path in pages {
            let name = path.file_name().unwrap().display().to_string();
            let check = move || {
                let text = fs::read_to_string(path).unwrap();
                assert_recorded(path, &replay::page(&text, &prepare()));
            };
            thread::Builder::new().name(name).spawn_scoped(scope, check).unwrap();
        }
    });
}

fn markdown_in(folder: &str) -> Vec<PathBuf> {
    let paths = project(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "md")));
    assert!(!pages.is_empty());
    pages
}
