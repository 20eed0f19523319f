//! Errors and warnings that point into a source file.

mod render;
mod source;
mod suggest;

use std::fmt;

pub use render::printable;
pub use source::{Source, Span};
pub(crate) use suggest::nearest;

/// Whether a [`Diagnostic`] stops the rules from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not, but the author should look.
    Warning,
}

/// One problem, where it is and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What is wrong, in lower case and with no final stop.
    pub message: String,
    /// Where it is, if it has a place.
    pub span: Option<Span>,
    /// A likely fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error, as yet without a place.
    pub fn error(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Error, message: message.to_string(), span: None, help: None }
    }

    /// A warning, as yet without a place.
    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Gives it a place.
    pub fn at(self, span: &Span) -> Self {
        Self { span: Some(span.clone()), ..self }
    }

    /// Gives it a likely fix.
    pub fn help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Suggests the candidate that `name` most likely misspells, if there is one.
    pub fn did_you_mean<'c>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(nearest) => self.help(format_args!("did you mean `{nearest}`?")),
            None => self,
        }
    }
}

impl std::error::Error for Diagnostic {}

/// Everything that is wrong with what was to be loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Gives `value` if there are no problems. Otherwise it puts them in file order and drops
    /// repeats, such as those from a file that several sensors import.
    pub(crate) fn or_else<T>(mut self, value: T) -> Result<T, Self> {
        if self.0.is_empty() {
            return Ok(value);
        }
        self.0.sort_by_cached_key(|problem| {
            let place = problem
                .span
                .as_ref()
                .map(|span| (span.source().name().to_owned(), span.range().start));
            (place, problem.message.clone())
        });
        self.0.dedup();
        Err(self)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl std::error::Error for Diagnostics {}
