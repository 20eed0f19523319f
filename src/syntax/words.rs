//! The words that open items and clauses, and how each is written.

use super::Rule;

/// A word, the head that starts with it, and an example of its use.
pub(super) struct Word {
    pub text: &'static str,
    pub rule: Rule,
    pub example: &'static str,
}

const fn word(text: &'static str, rule: Rule, example: &'static str) -> Word {
    Word { text, rule, example }
}

pub(super) const ITEMS: &[Word] = &[
    word("import", Rule::import, "import \"common.stellar\""),
    word("sensor", Rule::sensor, "sensor web when exists(url)"),
    word("time", Rule::time, "time ts"),
    word("aggregate", Rule::aggregate, "aggregate SUM"),
    word("output", Rule::output, "output nested"),
    word("const", Rule::const_, "const PORTS := [22, 3389]"),
    word("def", Rule::def, "def is_admin(user) := user == 'root'"),
    word("table", Rule::table, "table assets from \"assets.csv\" key ip"),
    word("enrich", Rule::enrich, "enrich { ... }"),
    word("threat", Rule::threat, "threat { ... }"),
    word("alert", Rule::alert, "alert \"Large upload\" { ... }"),
    word("triage", Rule::triage, "triage \"Known C2 address\" { ... }"),
    word("suppress", Rule::suppress, "suppress \"Nightly backup\" { ... }"),
    word("track", Rule::track, "track port_scan { ... }"),
    word("test", Rule::test, "test \"a large upload scores 40\" { ... }"),
];

pub(super) const CLAUSES: &[Word] = &[
    word("let", Rule::local, "let host := TO_LOWER(hostname)"),
    word("when", Rule::when, "when bytes > 1000"),
    word("per", Rule::per, "per src_ip"),
    word("window", Rule::window, "window 5m"),
    word("emit", Rule::emit, "emit when seen > 25"),
    word("score", Rule::score, "score 50"),
    word("reason", Rule::reason, "reason FORMAT('%d bytes', bytes)"),
    word("comment", Rule::comment, "comment \"Why this matters.\""),
    word("tags", Rule::tags, "tags ['attack.t1048']"),
    word("covers", Rule::covers, "covers [\"Large upload\"]` or `covers all"),
    word("with", Rule::with, "with assets {'10.0.0.9': {'role': 'backup'}}"),
    word("given", Rule::given, "given {'bytes': 2000}"),
    word("expect", Rule::expect, "expect is_alert"),
];

/// The clauses that a block may hold.
pub(super) fn allowed_in(block: Rule) -> &'static [Rule] {
    use Rule::*;
    match block {
        alert | triage => &[when, score, reason, comment, tags],
        suppress => &[when, covers, comment],
        track => &[when, per, window, assignment, emit, score, reason, comment, tags],
        test => &[with, given, expect],
        _ => &[assignment, local],
    }
}

/// The clauses that a block must hold.
pub(super) fn required_in(block: Rule) -> &'static [Rule] {
    match block {
        Rule::alert | Rule::triage => &[Rule::when],
        Rule::suppress => &[Rule::when, Rule::covers],
        Rule::track => &[Rule::per, Rule::window, Rule::emit],
        Rule::test => &[Rule::expect],
        _ => &[],
    }
}

pub(super) fn may_repeat(clause: Rule) -> bool {
    matches!(clause, Rule::assignment | Rule::local | Rule::with | Rule::given | Rule::expect)
}

pub(super) fn of_rule(rule: Rule) -> &'static Word {
    ITEMS.iter().chain(CLAUSES).find(|word| word.rule == rule).expect("the head has a word")
}

pub(super) fn find(words: &'static [Word], text: &str) -> Option<&'static Word> {
    words.iter().find(|word| word.text == text)
}

/// The words that open an item.
pub(crate) fn item_words() -> impl Iterator<Item = &'static str> {
    ITEMS.iter().map(|word| word.text)
}

/// The words that open an item or a clause.
pub(crate) fn block_words() -> impl Iterator<Item = &'static str> {
    ITEMS.iter().chain(CLAUSES).map(|word| word.text)
}
