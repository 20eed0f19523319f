//! From bytes and paths to the protocol's lines, UTF-16 columns and URIs, and back.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, Position, Uri};
use line_index::{LineIndex, TextSize, WideEncoding};
use sidereal::Span;
use sidereal::authoring::Workspace;

use super::Editor;

pub fn file(uri: &Uri) -> Option<PathBuf> {
    // Other schemes, such as those of an editor's diff views, have paths too.
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(Workspace::identify)
}

/// The lines of one text, which end in line feeds.
pub struct Lines(LineIndex);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(LineIndex::new(text))
    }

    pub fn position(&self, offset: usize) -> Position {
        let place = self.0.line_col(TextSize::new(offset as u32));
        let wide = self.0.to_wide(WideEncoding::Utf16, place);
        Position { line: place.line, character: wide.map_or(place.col, |wide| wide.col) }
    }

    pub fn range(&self, range: Range<usize>) -> lsp::Range {
        lsp::Range { start: self.position(range.start), end: self.position(range.end) }
    }
}

/// A position past the end of its line, or of the text, means that end.
pub fn offset(text: &str, Position { line, character }: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let mut column = 0;
    let found = text[start..].find(|c: char| {
        column += c.len_utf16();
        c == '\n' || column > character as usize
    });
    found.map_or(text.len(), |length| start + length)
}

/// Locates spans, and indexes each of their files once.
pub struct Locator<'e> {
    editor: &'e Editor,
    files: HashMap<String, Option<(Uri, Lines)>>,
}

impl<'e> Locator<'e> {
    pub fn new(editor: &'e Editor) -> Self {
        Self { editor, files: HashMap::new() }
    }

    /// A span in the packaged sensors has no location.
    pub fn locate(&mut self, span: &Span) -> Option<lsp::Location> {
        let source = span.source();
        let known = self.files.entry(source.name().to_owned()).or_insert_with(|| {
            let uri = self.editor.uri(&Workspace::file_named(source.name())?)?;
            Some((uri, Lines::new(source.text())))
        });
        let (uri, lines) = known.as_ref()?;
        Some(lsp::Location { uri: uri.clone(), range: lines.range(span.range()) })
    }
}

impl Editor {
    fn uri(&self, file: &Path) -> Option<Uri> {
        self.open.get(file).map(|(uri, _)| uri.clone()).or_else(|| Uri::from_file_path(file).ok())
    }
}
