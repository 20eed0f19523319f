//! The words that open items and clauses, and how each is written.

use super::Production;

/// A word, the head that starts with it, and an example of its use.
pub(crate) struct Word {
    pub text: &'static str,
    pub rule: Production,
    pub example: &'static str,
}

const fn word(text: &'static str, rule: Production, example: &'static str) -> Word {
    Word { text, rule, example }
}

pub(crate) const ITEMS: &[Word] = &[
    word("import", Production::import, "import \"common.stellar\""),
    word("extend", Production::extend, "extend zeek_dns, suricata` or `extend all"),
    word("sensor", Production::sensor, "sensor web when exists(url)"),
    word("alias", Production::alias, "alias old_name"),
    word("shape", Production::shape, "shape wrapped { ... }"),
    word("time", Production::time, "time ts"),
    word("entity", Production::entity, "entity src_ip"),
    word("logsource", Production::logsource, "logsource product zeek service dns"),
    word("aggregate", Production::aggregate, "aggregate SUM"),
    word("output", Production::output, "output nested"),
    word("const", Production::const_, "const PORTS := [22, 3389]"),
    word("def", Production::def, "def is_admin(user) := user == 'root'"),
    word("table", Production::table, "table assets from \"assets.csv\" key ip"),
    word("enrich", Production::enrich, "enrich { ... }"),
    word("threat", Production::threat, "threat { ... }"),
    word("alert", Production::alert, "alert \"Large upload\" { ... }"),
    word("triage", Production::triage, "triage \"Known C2 address\" { ... }"),
    word("suppress", Production::suppress, "suppress \"Nightly backup\" { ... }"),
    word("track", Production::track, "track port_scan { ... }"),
    word("test", Production::test, "test \"a large upload scores 40\" { ... }"),
];

pub(crate) const CLAUSES: &[Word] = &[
    word("let", Production::local, "let host := TO_LOWER(hostname)"),
    word("id", Production::id, "id \"large-upload\""),
    word("when", Production::when, "when bytes > 1000"),
    word("from", Production::sources, "from port_scan, beacon"),
    word("per", Production::per, "per src_ip"),
    word("window", Production::window, "window 5m"),
    word("emit", Production::emit, "emit when seen > 25"),
    word("repeat", Production::repeat, "repeat 1h"),
    word("learn", Production::learn, "learn 7d"),
    word("entity", Production::entity, "entity src_ip"),
    word("score", Production::score, "score 50"),
    word("reason", Production::reason, "reason FORMAT('%d bytes', bytes)"),
    word("comment", Production::comment, "comment \"Why this matters.\""),
    word("tags", Production::tags, "tags ['attack.t1048']"),
    word("covers", Production::covers, "covers [\"Large upload\"]` or `covers all"),
    word("with", Production::with, "with assets {'10.0.0.9': {'role': 'backup'}}"),
    word("given", Production::given, "given {'bytes': 2000}"),
    word("expect", Production::expect, "expect is_alert"),
];

/// The clauses that a block may hold.
pub(crate) fn allowed_in(block: Production) -> &'static [Production] {
    use Production::*;
    match block {
        alert | triage => &[id, when, score, reason, comment, tags],
        suppress => &[when, covers, comment],
        track => &[
            id, when, sources, per, window, assignment, emit, repeat, learn, entity, score, reason,
            comment, tags,
        ],
        shape => &[when, sources, assignment, local],
        test => &[with, given, expect],
        logsource => &[assignment],
        _ => &[assignment, local],
    }
}

/// The clauses that a block must hold.
pub(super) fn required_in(block: Production) -> &'static [Production] {
    match block {
        Production::alert | Production::triage | Production::shape => &[Production::when],
        Production::suppress => &[Production::when, Production::covers],
        Production::track => &[Production::per, Production::window, Production::emit],
        Production::test => &[Production::expect],
        _ => &[],
    }
}

pub(super) fn may_repeat(clause: Production) -> bool {
    matches!(
        clause,
        Production::assignment
            | Production::local
            | Production::with
            | Production::given
            | Production::expect
    )
}

pub(super) fn of_rule(rule: Production) -> &'static Word {
    ITEMS.iter().chain(CLAUSES).find(|word| word.rule == rule).expect("the head has a word")
}

pub(crate) fn find(words: &'static [Word], text: &str) -> Option<&'static Word> {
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
