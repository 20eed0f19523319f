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
        let mut start = 0;
        std::array::from_fn(|position| {
            let end = usize::from(self.ends[position]);
            &self.joined[std::mem::replace(&mut start, end)..end]
        })
    }

    pub fn bytes(&self) -> usize {
        self.joined.len()
    }
}

/// The entries whose text is not empty.
#[inline]
pub(super) fn known<'a, const N: usize>(
    keys: &'static [&'static str; N],
    texts: [&'a str; N],
) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    let entries = keys.iter().zip(texts).filter(|(_, text)| !text.is_empty());
    entries.map(|(key, text)| (*key, Value::Text(text)))
}
