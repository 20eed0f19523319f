//! The code lenses: one that runs a test, and one that counts a rule's hits in the sample logs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, MessageType, Uri};
use serde_json::json;
use sidereal::authoring::{Activity, Backtested, Document, Tests, Workspace, counted};
use sidereal::printable;

use super::places::Lines;
use crate::cli::authoring::test::plain_result;

/// Both commands take the URI of a file, and a name in it.
pub const RUN_TEST: &str = "sidereal.runTest";
pub const SHOW_HITS: &str = "sidereal.showHits";

/// What each rule did, by its file and name, which stay the same while lines move.
#[derive(Default)]
pub struct Hits(HashMap<(PathBuf, String), Activity>);

impl Hits {
    /// A rule that sensors share gets the sum of its hits in them all.
    pub fn add(&mut self, backtest: Backtested) {
        for rule in backtest.rules {
            let file = rule.place.and_then(|place| Workspace::file_named(&place.file));
            let Some(file) = file else { continue };
            let total = self.0.entry((file, rule.name)).or_default();
            total.hits += rule.activity.hits;
            total.errors += rule.activity.errors;
            total.examples.extend(rule.activity.examples);
        }
    }

    fn get(&self, file: &Path, name: &str) -> Option<&Activity> {
        self.0.get(&(file.to_owned(), name.to_owned()))
    }

    pub fn show(&self, file: &Path, name: &str) -> lsp::ShowMessageParams {
        let mut lines = Vec::new();
        if let Some(activity) = self.get(file, name) {
            lines.push(format!("{name}: {}", summary(activity)));
            lines.extend(activity.examples.iter().map(|example| {
                format!("{}  {}", example.origin, example.reason.as_deref().unwrap_or_default())
            }));
        }
        // Editors make a link of `[text](target)` in a message, and a reason comes from an event.
        let lines: Vec<_> = lines.iter().map(|line| printable(line).replace("](", "] (")).collect();
        lsp::ShowMessageParams { kind: MessageType::Info, message: lines.join("\n") }
    }
}

fn summary(activity: &Activity) -> String {
    let hits = counted(activity.hits, "hit");
    match activity.errors {
        0 => format!("{hits} in the samples"),
        errors => format!("{hits} and {} in the samples", counted(errors, "error")),
    }
}

pub fn lenses(document: &Document<'_>, uri: &Uri, hits: &Hits) -> Vec<lsp::CodeLens> {
    let lines = Lines::new(document.text());
    let lenses = document.runnables().into_iter().filter_map(|runnable| {
        let (title, command) = match runnable.is_test {
            true => ("Run test".to_owned(), RUN_TEST),
            false => (summary(hits.get(document.file(), &runnable.name)?), SHOW_HITS),
        };
        let arguments = Some(vec![json!(uri.as_str()), json!(runnable.name)]);
        let command = lsp::Command { title, command: command.into(), arguments, tooltip: None };
        let range = lines.range(runnable.range);
        Some(lsp::CodeLens { range, command: Some(command), data: None })
    });
    lenses.collect()
}

/// Runs a test in each sensor that has it.
pub fn run_test(document: &Document<'_>, name: &str) -> lsp::ShowMessageParams {
    let error = |message| lsp::ShowMessageParams { kind: MessageType::Error, message };
    let mut results = match Tests::load(document.config()) {
        Ok(tests) => tests.run(|_, test| test == name),
        Err(problems) => return error(problems.to_string()),
    };
    results.retain(|it| Workspace::file_named(&it.place.file).as_deref() == Some(document.file()));
    let message = results.iter().map(plain_result).collect::<String>().trim().to_owned();
    if results.is_empty() {
        error(format!("no sensor has the test `{name}`"))
    } else if results.iter().all(|result| result.failures.is_empty()) {
        lsp::ShowMessageParams { kind: MessageType::Info, message }
    } else {
        error(message)
    }
}
