//! Replays each page of the manual that has a `console` block, and the golden transcripts.

#[path = "../common/mod.rs"]
mod common;
mod replay;

use std::path::{Path, PathBuf};
use std::{fs, thread};

use common::{Scratch, assert_recorded, project};

/// These pages work on the authoring fixture. The others make their own files.
const PAGES_WITH_FIXTURE: [&str; 2] = ["authoring.md", "repl.md"];

#[test]
fn the_manual_is_true() {
    check_pages("docs", |page| {
        if PAGES_WITH_FIXTURE.iter().any(|name| page.ends_with(name)) {
            return Scratch::with_authoring_fixture();
        }
        let scratch = Scratch::new();
        for name in ["rules/samples/city.mmdb", "rules/samples/asn.mmdb"] {
            scratch.write(name, fs::read(project(name)).unwrap());
        }
        scratch
    });
}

#[test]
fn the_authoring_commands_print_what_is_recorded() {
    check_pages("tests/authoring/goldens", |_| Scratch::with_authoring_fixture());
}

/// Gives each page its own thread, so that all that fail are shown.
fn check_pages(folder: &str, prepare: fn(&Path) -> Scratch) {
    let paths = project(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<(PathBuf, String)> = paths
        .filter(|path| path.is_file())
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .filter(|(_, text)| text.contains("```console"))
        .collect();
    assert!(!pages.is_empty());
    thread::scope(|scope| {
        for (path, text) in &pages {
            scope.spawn(move || assert_recorded(path, &replay::page(text, &prepare(path))));
        }
    });
}
