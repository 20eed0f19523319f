//! Splitting CSV into rows and cells.
//!
//! The `csv` crate takes any text for valid, so with it one stray quote would swallow the rows after
//! it. Here a quote holds only if it is closed where a cell ends.

use std::borrow::Cow;

use crate::event::MAX_EVENT_BYTES;
use crate::pipeline::formats::lines::{trim_end_spaces, trim_line};
use crate::pipeline::formats::search::find;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell<'a> {
    /// Without the spaces around it.
    Bare(&'a [u8]),
    /// Without its quotes; those inside are still doubled.
    Quoted(&'a [u8]),
    /// Opens a quote that the text does not close.
    Unclosed,
}

impl<'a> Cell<'a> {
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Bare([]) | Self::Quoted([]))
    }

    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Quoted(text) if text.contains(&b'"') => {
                let mut is_second = true;
                let keep = |byte: &u8| {
                    is_second ^= *byte == b'"';
                    is_second
                };
                text.iter().copied().filter(keep).collect()
            }
            Self::Bare(text) | Self::Quoted(text) => text.into(),
            Self::Unclosed => Cow::default(),
        }
    }
}

/// The cells of a row.
pub(super) struct Cells<'a> {
    rest: Option<&'a [u8]>,
    delimiter: u8,
}

impl<'a> Cells<'a> {
    pub fn new(row: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(row), delimiter }
    }

    /// Moves on to the next cell, if nothing but spaces is left of this one.
    #[inline]
    fn end_cell(&mut self, rest: &'a [u8]) -> bool {
        match skip_spaces(rest) {
            [] => self.rest = None,
            [first, rest @ ..] if *first == self.delimiter => self.rest = Some(rest),
            _ => return false,
        }
        true
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cell<'a>> {
        let rest = skip_spaces(self.rest.take()?);
        if let [b'"', inside @ ..] = rest {
            let Some(end) = closing_quote(inside) else { return Some(Cell::Unclosed) };
            // Otherwise the quotes are part of the text, as in `"C:\Program Files\a.exe" /s`.
            if self.end_cell(&inside[end + 1..]) {
                return Some(Cell::Quoted(&inside[..end]));
            }
        }
        let end = find(rest, [self.delimiter]);
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(Cell::Bare(rest[..end.unwrap_or(rest.len())].trim_ascii_end()))
    }
}

#[inline]
fn skip_spaces(mut text: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] = text {
        text = rest;
    }
    text
}

#[inline]
fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += find(&text[position..], [b'"'])?;
        if text.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}

/// The text before the last run of an odd number of quotes.
#[inline]
fn before_unpaired_quote(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        let end = memchr::memrchr(b'"', text)? + 1;
        let run = text[..end].iter().rev().take_while(|&&byte| byte == b'"').count();
        text = &text[..end - run];
        if run % 2 == 1 {
            return Some(text);
        }
    }
}

/// A row whose first line ends inside quotes.
pub(super) struct OpenRow {
    delimiter: u8,
    first_line: usize,
    /// The length of the lines so far, and how far the next has been searched for its end.
    length: usize,
    scanned: usize,
    cells: usize,
}

impl OpenRow {
    /// Returns `None` if the line is a whole row.
    #[inline]
    pub fn new(line: &[u8], delimiter: u8) -> Option<Self> {
        // Most rows are told from their end: only a quote that starts a cell can be left open.
        let text = trim_line(line);
        if trim_end_spaces(before_unpaired_quote(text)?).last().is_some_and(|&b| b != delimiter) {
            return None;
        }
        let (position, last) = Cells::new(text, delimiter).enumerate().last()?;
        let length = line.len();
        let row =
            Self { delimiter, first_line: length, length, scanned: length, cells: position + 1 };
        (last == Cell::Unclosed).then_some(row)
    }

    /// The length of the row at the start of `text`, or `None` if that takes more text. If the quote
    /// does not close so as to give an acceptable number of cells, it is that of the first line.
    pub fn length(
        &mut self,
        text: &[u8],
        has_ended: bool,
        widths: std::ops::RangeInclusive<usize>,
    ) -> Option<usize> {
        while self.scanned <= MAX_EVENT_BYTES && self.cells <= *widths.end() {
            let end = match memchr::memchr(b'\n', &text[self.scanned..]) {
                Some(offset) => self.scanned + offset + 1,
                None if has_ended && self.length < text.len() => text.len(),
                None if has_ended || text.len() > MAX_EVENT_BYTES => break,
                None => {
                    self.scanned = text.len();
                    return None;
                }
            };
            let line = trim_line(&text[self.length..end]);
            (self.length, self.scanned) = (end, end);
            let Some(quote) = closing_quote(line) else { continue };
            let mut cells = Cells::new(line, self.delimiter);
            if !cells.end_cell(&line[quote + 1..]) {
                break;
            }
            if cells.inspect(|_| self.cells += 1).last() != Some(Cell::Unclosed) {
                return Some(if widths.contains(&self.cells) { end } else { self.first_line });
            }
        }
        Some(self.first_line)
    }
}
