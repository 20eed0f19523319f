//! Tools for rule authors. They all run the one engine that events run through.

mod backtest;
mod check;
mod constants;
mod explain;
mod field_names;
mod intake;
mod place;
mod runner;
mod scored;
mod session;
mod steps;
mod tally;
mod testing;
mod typing;
mod walk;

pub use backtest::{
    Backtest, Backtested, Bucket, Change, Changes, Comparison, PartResult, Verdict,
};
pub use check::{Checked, check};
pub use explain::{Assigned, Choice, Explainer, Explanation, Fate, Fed, Tried};
pub use intake::Unread;
pub use place::{Locator, Place};
pub use scored::Scored;
pub use session::{Current, Matches, Reply, Session, Trial, Variable, Vocabulary};
pub use steps::{Answer, Step};
pub use tally::{Activity, Example};
pub use testing::{TestResult, Tests, Unmet};
pub use typing::{Continuation, Lexeme, lexemes, open_call};

/// A number and a regular noun, such as "1 rule" or "1,024 rules".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// The name and text of each rule file that is built into the program.
pub fn packaged_rules() -> &'static [(&'static str, &'static str)] {
    crate::sensor::load::PACKAGED
}
