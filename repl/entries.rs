//! Where one entry ends and the next begins.

use sidereal::authoring::Continuation;

use super::commands;

/// The lines of an entry that is not complete yet.
#[derive(Default)]
pub struct Pending {
    text: String,
    continuation: Continuation,
}

impl Pending {
    /// Adds a line, and gives the entry if that ends it.
    pub fn push(&mut self, line: &str) -> Option<String> {
        (!self.goes_on_after(line)).then(|| self.finish())
    }

    /// Gives whatever there is, and starts anew.
    pub fn finish(&mut self) -> String {
        std::mem::take(self).text
    }

    fn goes_on_after(&mut self, line: &str) -> bool {
        self.text.extend([line.trim_end_matches('\r'), "\n"]);
        code(&self.text).is_some_and(|start| self.continuation.goes_on(&self.text[start..]))
    }
}

/// Cuts pasted text into entries, and tells whether the last needs more. As all of it is at hand, a
/// line that is indented further than an entry's first can belong to it too.
pub fn split(text: &str) -> (Vec<String>, bool) {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut pending = Pending::default();
    let mut entries = Vec::new();
    let mut goes_on = false;
    for line in text.lines() {
        let is_inside = !pending.text.trim().is_empty() && indent(line) > indent(&pending.text);
        if !goes_on && !is_inside {
            entries.push(pending.finish());
        }
        goes_on = pending.goes_on_after(line);
    }
    entries.push(pending.finish());
    (entries, goes_on)
}

/// Where the part of an entry that is in the rule language starts, if it has one.
pub fn code(entry: &str) -> Option<usize> {
    if entry.trim_start().starts_with(['#', '?']) {
        return None;
    }
    let Some((name, argument)) = commands::split(entry) else { return Some(0) };
    commands::named(name)?.takes_code().then_some(entry.len() - argument.len())
}
