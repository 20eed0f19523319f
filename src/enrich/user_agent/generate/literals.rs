//! The literals that a text must hold for a pattern to match it.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::fold::fold;

/// Folded literals, of which a matching text holds at least one.
pub type Clause = BTreeSet<String>;

/// How many spellings a run of small choices may be multiplied out to.
const MAX_SPELLINGS: usize = 12;

/// A shorter literal is in nearly every text.
const MIN_BYTES: usize = 2;

/// The clauses that every match of the pattern satisfies.
pub fn required(pattern: &Hir) -> Vec<Clause> {
    known(pattern).clauses()
}

enum Known {
    /// Every match is one of these.
    Exactly(Clause),
    Holds(Vec<Clause>),
}

impl Known {
    const NOTHING: Self = Self::Holds(Vec::new());

    fn clauses(self) -> Vec<Clause> {
        match self {
            Self::Exactly(spellings) if shortest(&spellings) >= MIN_BYTES => vec![spellings],
            Self::Exactly(_) => Vec::new(),
            Self::Holds(clauses) => clauses,
        }
    }
}

fn known(pattern: &Hir) -> Known {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => Known::Exactly([String::new()].into()),
        HirKind::Literal(literal) => {
            Known::Exactly([folded(String::from_utf8_lossy(&literal.0).chars())].into())
        }
        HirKind::Class(Class::Unicode(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            match members.take(MAX_SPELLINGS + 1).collect::<Vec<_>>() {
                members if members.len() > MAX_SPELLINGS => Known::NOTHING,
                members => Known::Exactly(members.into_iter().map(|one| folded([one])).collect()),
            }
        }
        HirKind::Class(Class::Bytes(_)) => Known::NOTHING,
        HirKind::Capture(capture) => known(&capture.sub),
        HirKind::Repetition(repeated) => match (repeated.min, repeated.max, known(&repeated.sub)) {
            (0, Some(1), Known::Exactly(mut spellings)) => {
                spellings.insert(String::new());
                Known::Exactly(spellings)
            }
            (0, ..) => Known::NOTHING,
            (.., once) => Known::Holds(once.clauses()),
        },
        HirKind::Concat(parts) => in_sequence(parts),
        HirKind::Alternation(branches) => any_of(branches),
    }
}

fn in_sequence(parts: &[Hir]) -> Known {
    let empty = || Clause::from([String::new()]);
    let mut run = empty();
    let mut before = None::<Vec<Clause>>;
    for part in parts {
        let (next_run, clauses) = match known(part) {
            Known::Exactly(next) if next.len() == 1 || run.len() * next.len() <= MAX_SPELLINGS => {
                let joined =
                    run.iter().flat_map(|head| next.iter().map(move |tail| head.clone() + tail));
                run = joined.collect();
                continue;
            }
            Known::Exactly(next) => (next, Vec::new()),
            Known::Holds(clauses) => (empty(), clauses),
        };
        let ended = Known::Exactly(std::mem::replace(&mut run, next_run));
        before.get_or_insert_default().extend(ended.clauses().into_iter().chain(clauses));
    }
    match before {
        Some(before) => Known::Holds([before, Known::Exactly(run).clauses()].concat()),
        None => Known::Exactly(run),
    }
}

fn any_of(branches: &[Hir]) -> Known {
    let mut union = Clause::new();
    let mut exact = true;
    for branch in branches {
        let best = match known(branch) {
            Known::Exactly(spellings) => Some(spellings),
            Known::Holds(clauses) => {
                exact = false;
                clauses.into_iter().max_by_key(shortest)
            }
        };
        let Some(best) = best else { return Known::NOTHING };
        union.extend(best);
    }
    if exact { Known::Exactly(union) } else { Known::Holds(Known::Exactly(union).clauses()) }
}

fn shortest(clause: &Clause) -> usize {
    clause.iter().map(String::len).min().unwrap_or(0)
}

fn folded(characters: impl IntoIterator<Item = char>) -> String {
    characters.into_iter().map(|character| char::from(fold(character))).collect()
}
