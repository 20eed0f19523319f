//! Tools for rule authors. They all run the one engine that events run through.

mod alerts;
mod backtest;
mod check;
mod constants;
mod corpus;
mod editing;
mod explain;
mod field_names;
mod format;
mod literal;
mod parallel;
mod place;
mod reader;
mod replay;
mod runner;
mod saving;
mod session;
mod steps;
mod tally;
mod testing;
mod typing;
pub mod workbench;

pub use alerts::{
    Alert, AlertRow, AlertTable, Grouping, MatchedRule, Member, ScoredLog, read_scored,
};
pub use backtest::{
    Assessment, Backtest, Backtested, Bucket, Change, Changes, Comparison, PartResult,
};
pub use check::{Checked, check};
pub use editing::{
    Completion, Completions, Document, Hover, Runnable, Section, Signature, SymbolKind, Workspace,
    sample_fields,
};
pub use explain::{
    Choice, Explainer, Explanation, RuleStatus, RuleTrace, Scored, StatementTrace, TrackerTrace,
};
pub use format::format;
pub use place::Place;
pub use reader::Unread;
pub use saving::replace_file;
pub use session::{
    Continuation, Current, FieldUse, Fields, Matches, Reply, Session, Top, Trial, Variable,
    Vocabulary,
};
pub use steps::{Answer, Step};
pub use tally::{Activity, Example};
pub use testing::{FailedExpectation, TestResult, Tests, Untested};
pub use typing::{Expected, Lexeme, block_words, expected, lexemes, open_call};

/// A number and a regular noun, such as "1 rule" or "1,024 rules".
pub fn counted(count: u64, noun: &str) -> String {
    let mut digits = count.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The name and text of each rule file that is built into the program.
pub fn packaged_rules() -> &'static [(&'static str, &'static str)] {
    crate::load::PACKAGED
}
