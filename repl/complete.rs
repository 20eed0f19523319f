//! What can come next at the cursor.

use rustyline::completion::FilenameCompleter;
use sidereal::authoring::{Expected, Vocabulary, expected, open_call};
use sidereal::printable;

use super::commands::{self, COMMANDS};
use super::shell::Shell;
use super::{entries, manual};

/// Where the word starts, and what may take its place.
pub type Completion = (usize, Vec<String>);

/// `line` ends at the cursor.
pub fn complete(line: &str, shell: &mut Shell) -> Completion {
    let (start, mut found) = match (entries::code(line), commands::split(line)) {
        (_, Some((name, ""))) => {
            starting_with(line, name, COMMANDS.iter().map(|command| format!("{} ", command.name)))
        }
        (Some(start), _) => code(line, start, shell),
        (None, Some((name, argument))) => argument_of(name, line, argument.trim_start(), shell),
        (None, None) => match line.trim_start().strip_prefix('?') {
            Some(name) => starting_with(line, name, manual::functions().map(|it| it.name().into())),
            None => Completion::default(),
        },
    };
    // The editor would write a name from an event to the terminal as it is.
    found.retain(|candidate| printable(candidate) == *candidate);
    found.sort_unstable();
    found.dedup();
    (start, found)
}

/// The signature of the call that is open at the end of `line`, or the usage of a bare command.
pub fn hint(line: &str, vocabulary: &Vocabulary) -> Option<String> {
    if let Some((name, " ")) = commands::split(line) {
        return Some(commands::named(name)?.argument.to_owned());
    }
    let (name, _) = open_call(&line[entries::code(line)?..])?;
    let own = vocabulary.definitions.iter().find(|(own, _)| own == name).map(|it| it.1.clone());
    let signature =
        own.or_else(|| Some(manual::functions().find(|it| it.name() == name)?.signature()))?;
    Some(format!("  {}", printable(&signature)))
}

fn argument_of(command: &str, line: &str, word: &str, shell: &mut Shell) -> Completion {
    match command {
        "load" => {
            let (start, paths) =
                FilenameCompleter::new().complete_path(line, line.len()).unwrap_or_default();
            (start, paths.into_iter().map(|path| path.replacement).collect())
        }
        "sensor" => starting_with(line, word, shell.session.sensor_names().unwrap_or_default()),
        "undefine" => starting_with(line, word, shell.session.variables().map(|it| it.0.into())),
        _ => Completion::default(),
    }
}

fn code(line: &str, start: usize, shell: &Shell) -> Completion {
    let code = &line[start..];
    let vocabulary = shell.session.vocabulary();
    let Some((word_start, expected)) = expected(code) else { return Completion::default() };
    let word = &code[word_start..];
    if let Some(quote) = word.chars().next().filter(|first| ['\'', '"'].contains(first)) {
        let tables = (expected == Expected::Table).then(|| tables(&vocabulary, shell));
        let tables = tables.into_iter().flatten();
        return starting_with(line, word, tables.map(|name| format!("{quote}{name}{quote}")));
    }
    let own = vocabulary.definitions.iter().map(|(name, _)| &**name);
    let calls = manual::functions().map(|it| -> &str { it.name() }).chain(own);
    let all = vocabulary.names.iter().cloned().chain(calls.map(|name| format!("{name}(")));
    starting_with(line, word, all)
}

fn tables(vocabulary: &Vocabulary, shell: &Shell) -> Vec<String> {
    let stored = shell.settings.table_store().and_then(|store| store.list()).unwrap_or_default();
    let declared = vocabulary.tables.iter().map(|(name, _)| name.clone());
    declared.chain(stored.into_iter().map(|table| table.name)).collect()
}

/// The candidates that start with `word`, which ends `line` and may lack their backtick; failing
/// any, those that do in another letter case.
fn starting_with(line: &str, word: &str, all: impl IntoIterator<Item = String>) -> Completion {
    let starts = |it: &str, word| it.starts_with(word) || it.trim_matches('`').starts_with(word);
    let (exact, mut rest): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| starts(it, word));
    let lower = word.to_lowercase();
    rest.retain(|it| starts(&it.to_lowercase(), &lower));
    (line.len() - word.len(), if exact.is_empty() { rest } else { exact })
}
