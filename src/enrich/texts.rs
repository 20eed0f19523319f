//! A fixed number of short texts in one allocation.

use crate::value::Value;

/// Longer texts are cut, so that every end fits in 16 bits.
const MAX_TEXT_BYTES: usize = 2048;

/// The texts of a cache entry, side by side so that a hit touches few cache lines.
pub(super) struct Texts<const N: usize> {
    joined: Box<str>,
    ends: [u16; N],
}

impl<const N: usize> Texts<N> {
    pub fn new(texts: [&str; N]) -> Self {
        const { assert!(N * MAX_TEXT_BYTES <= u16::MAX as usize) };
        let texts = texts.map(|text| &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
        let mut end = 0;
        let ends = texts.map(|text| {
            end += text.len() as u16;
            end
        });
        Self { joined: texts.concat().into(), ends }
    }

    #[inline]
    pub fn get(&self) -> [&str; N] {
        let mut texts = [""; N];
        let mut start = 0;
        for (text, end) in texts.iter_mut().zip(self.ends) {
            *text = &self.joined[start..end.into()];
            start = end.into();
        }
        texts
    }

    #[inline]
    pub fn first(&self) -> &str {
        &self.joined[..self.ends[0].into()]
    }

    #[inline]
    pub fn joined(&self) -> &str {
        &self.joined
    }
}

/// Null for empty text.
#[inline]
pub(super) fn known(text: &str) -> Value<'_> {
    if text.is_empty() { Value::Null } else { Value::Text(text) }
}
