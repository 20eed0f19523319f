//! One spelling for all texts that differ only in case.

use crate::value::lanes::{self, between};
use crate::value::{Arena, Result};

/// Folds each character by itself, so a part of a text folds to a part of the folded text.
#[inline]
pub(crate) fn fold_case<'a>(text: &'a str, arena: &'a Arena) -> Result<&'a str> {
    let may_change = |bytes| between(bytes, b'A', b'Z') | between(bytes, 0x80, 0xff);
    if lanes::find(text.as_bytes(), may_change).is_none() {
        return Ok(text);
    }
    if !text.is_ascii() && has_other_letters(text) {
        return arena.text(&folded(text));
    }
    let copy = arena.text_mut(text)?;
    copy.make_ascii_lowercase();
    Ok(copy)
}

/// Like [`fold_case`], for patterns.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold_char).collect() }
}

/// Whether anything beyond ASCII changes. A sign such as `®` is common, and does not.
fn has_other_letters(mut text: &str) -> bool {
    while let Some(at) = lanes::find_unusual(text.as_bytes(), [], 0..=0x7f) {
        let mut rest = text[at..].chars();
        if rest.next().is_some_and(|character| fold_char(character) != character) {
            return true;
        }
        text = rest.as_str();
    }
    false
}

/// By way of the capital, so that `ς` and `σ` meet. `ſ` and the Kelvin sign are not taken for ASCII.
pub(crate) fn fold_char(character: char) -> char {
    fn only(mut all: impl ExactSizeIterator<Item = char>) -> Option<char> {
        all.next().filter(|character| all.len() == 0 && !character.is_ascii())
    }
    if character < 'µ' {
        return character.to_ascii_lowercase();
    }
    let capital = only(character.to_uppercase()).unwrap_or(character);
    only(capital.to_lowercase()).unwrap_or(character)
}
