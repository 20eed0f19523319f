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
mod steps;
mod tally;
mod testing;
mod walk;

pub use backtest::{Backtest, Backtested, Bucket, Change, Changes, Comparison, PartResult, Verdict};
pub use explain::{Assigned, Choice, Explainer, Explanation, Fate, Fed, Tried};
pub use scored::Scored;
pub use tally::{Activity, Example};
pub use check::{Checked, check};
pub use intake::Unread;
pub use place::{Locator, Place};
pub use steps::{Answer, Step};
pub use testing::{TestResult, Tests, Unmet};

/// A number and a regular noun, such as "1 rule" or "1,024 rules".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
