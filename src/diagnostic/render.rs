//! Showing problems and untrusted text to a person.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Diagnostic, Diagnostics, Severity, Span};

/// More problems than this are counted, not shown.
const SHOWN: usize = 100;

/// The message over its source line and a caret. `{:#}` adds colour.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let help = self.help.as_deref().map(|help| Level::HELP.message(printable(help)));
        let group = Group::with_title(level.primary_title(printable(&self.message)))
            .elements(self.span.as_ref().map(snippet))
            .elements(help);
        let renderer = if f.alternate() { Renderer::styled() } else { Renderer::plain() };
        f.write_str(&renderer.render(&[group]))
    }
}

/// Only the lines that `span` touches, since the renderer indexes all that it is given.
fn snippet(span: &Span) -> Snippet<'_, Annotation<'_>> {
    let text = span.source().text();
    let Range { start, end } = span.range();
    let first = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let last = text[end..].find('\n').map_or(text.len(), |newline| end + newline + 1);
    Snippet::source(&text[first..last])
        .path(span.source().name())
        .line_start(span.line())
        .annotation(AnnotationKind::Primary.span(start - first..end - first))
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, diagnostic) in self.0.iter().take(SHOWN).enumerate() {
            f.write_str(if position == 0 { "" } else { "\n\n" })?;
            diagnostic.fmt(f)?;
        }
        if self.0.len() > SHOWN {
            write!(f, "\n\nand {} more", self.0.len() - SHOWN)?;
        }
        Ok(())
    }
}

/// Escapes the characters with which text could steer a terminal or reorder a line. The escapes
/// are JSON's, so a line of JSON keeps its meaning.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let escape = |c: char| match c {
        '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if steers(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
