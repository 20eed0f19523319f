//! Saying in plain words why text does not parse.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::expression::too_deep;
use super::tokens::tokens;
use super::{Excerpt, Rule};
use crate::diagnostic::Diagnostic;

impl Excerpt<'_> {
    pub(super) fn explain(&self, error: &Error<Rule>) -> Diagnostic {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        if matches!(error.variant, ErrorVariant::CustomError { .. }) {
            return too_deep(&self.span(0..0));
        }
        match tokens(self.text, at).next() {
            Some(found) => Diagnostic::error(format_args!("did not expect {}", found.described()))
                .at(&self.span(found.range)),
            None => Diagnostic::error("the expression is not finished").at(&self.span(at..at)),
        }
    }

    /// The complaint about a name such as `c-useragent`, if one starts at `start`.
    pub(super) fn hyphenated(&self, start: usize) -> Option<Diagnostic> {
        let rest = &self.text[start..];
        let in_name = |c: char| c.is_alphanumeric() || "_-.@$".contains(c);
        let (name, after) = rest.split_at(rest.find(|c| !in_name(c)).unwrap_or(rest.len()));
        let (_, second) = name.split_once('-')?;
        if !second.starts_with(char::is_alphabetic) || after.starts_with('(') {
            return None;
        }
        let problem =
            Diagnostic::error(format_args!("`{name}` could be one name or a subtraction"));
        Some(problem.at(&self.span(start..start + name.len())).help(format_args!(
            "put a name in backticks, as `{name}`, or write a subtraction with spaces, as {}",
            name.replace('-', " - ")
        )))
    }
}
