//! Errors and warnings that point into a source file.

mod code;
mod render;
mod source;
mod suggest;

use std::fmt;

pub use code::Code;
pub use render::printable;
pub use source::{Position, Source, Span};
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
    /// Its kind, if it is about rules or their data.
    pub code: Option<Code>,
    /// What is wrong, in lower case and with no final stop.
    pub message: String,
    /// Where it is, if it has a place.
    pub span: Option<Span>,
    /// Advice for a person.
    pub help: Option<String>,
    /// An edit that most likely cures it.
    pub fix: Option<Box<Fix>>,
}

/// Text to put in the place of a part of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// What to replace. It is empty for an insertion.
    pub span: Span,
    /// What to put there.
    pub replacement: String,
}

impl Diagnostic {
    /// An error, as yet without a place.
    pub fn error(message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { severity: Severity::Error, code: None, message, span: None, help: None, fix: None }
    }

    /// A warning, as yet without a place.
    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Gives it a place.
    pub fn at(self, span: &Span) -> Self {
        Self { span: Some(span.clone()), ..self }
    }

    /// Gives it advice.
    pub fn help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Gives it a fix that replaces the whole of its place.
    pub(crate) fn replace_with(self, replacement: impl fmt::Display) -> Self {
        match self.span.clone() {
            Some(span) => self.edit(span, replacement),
            None => self,
        }
    }

    /// Gives it a fix that replaces `span`.
    pub(crate) fn edit(self, span: Span, replacement: impl fmt::Display) -> Self {
        Self { fix: Some(Box::new(Fix { span, replacement: replacement.to_string() })), ..self }
    }

    /// Suggests `meant` for `name`, with a fix if its place holds that name.
    pub(crate) fn suggest(self, name: &str, meant: &str) -> Self {
        let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let written = self.span.as_ref().and_then(|span| {
            let start = span.range().start + span.text().find(name)?;
            // Anything else might need quotes, or an escape within them.
            let fits = is_plain(&meant.replace(|c| name.contains(c) && c != '\\', ""));
            fits.then(|| Span::new(span.source(), start..start + name.len()))
        });
        let problem = self.help(format_args!("did you mean `{meant}`?"));
        written.into_iter().fold(problem, |problem, span| problem.edit(span, meant))
    }

    /// Suggests the candidate that `name` most likely misspells, if there is one.
    pub fn did_you_mean<'c>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(meant) => self.suggest(name, meant),
            None => self,
        }
    }
}

impl std::error::Error for Diagnostic {}

/// Everything that is wrong with what was to be loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Fails with the problems, [`sorted`](Self::sorted), if there are any.
    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self.sorted()) }
    }

    /// In file order, and without repeats, such as those from a file that several sensors import.
    pub(crate) fn sorted(mut self) -> Self {
        self.0.sort_by_cached_key(|problem| {
            let place = problem
                .span
                .as_ref()
                .map(|span| (span.source().name().to_owned(), span.range().start));
            (place, problem.message.clone())
        });
        self.0.dedup();
        self
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl std::error::Error for Diagnostics {}
