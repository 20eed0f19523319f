//! Splitting a row of CSV into cells, for logs and feeds alike.
//!
//! The `csv` crate takes any text for valid, so with it one stray quote would swallow the rows after
//! it. Here a quote holds only if it is closed where a cell ends.

use std::borrow::Cow;

use crate::value::lanes;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cell<'a> {
    /// Without the spaces around it.
    Bare(&'a [u8]),
    /// Without its quotes; those inside are still doubled.
    Quoted(&'a [u8]),
    /// All that follows a quote which the text does not close.
    Unclosed(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn is_unclosed(self) -> bool {
        matches!(self, Self::Unclosed(_))
    }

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
            Self::Unclosed(_) => Cow::default(),
        }
    }
}

/// The cells of a row.
pub(crate) struct Cells<'a> {
    rest: Option<&'a [u8]>,
    delimiter: u8,
}

impl<'a> Cells<'a> {
    pub fn new(row: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(row), delimiter }
    }

    #[inline]
    fn skip_spaces(&self, text: &'a [u8]) -> &'a [u8] {
        let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t') && **byte != self.delimiter;
        &text[text.iter().take_while(is_space).count()..]
    }

    /// Moves on to the next cell, if nothing but spaces is left of this one.
    #[inline]
    pub fn end_cell(&mut self, rest: &'a [u8]) -> bool {
        match self.skip_spaces(rest) {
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
        let rest = self.rest.take()?;
        let rest = self.skip_spaces(rest);
        if let [b'"', inside @ ..] = rest {
            let Some(end) = closing_quote(inside) else { return Some(Cell::Unclosed(inside)) };
            // Otherwise the quotes are part of the text, as in `"C:\Program Files\a.exe" /s`.
            if self.end_cell(&inside[end + 1..]) {
                return Some(Cell::Quoted(&inside[..end]));
            }
        }
        let end = lanes::find_any(rest, [self.delimiter]);
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(Cell::Bare(rest[..end.unwrap_or(rest.len())].trim_ascii_end()))
    }
}

#[inline]
pub(crate) fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += lanes::find_any(&text[position..], [b'"'])?;
        if text.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}
