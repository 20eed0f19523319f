//! Looking through short text sixteen bytes at a time.
//!
//! Most fields are a few bytes long. A loop over their bytes costs a mispredicted branch, and a call
//! to `memchr` costs more than its search.

use wide::u8x16;

pub(crate) const LANES: usize = 16;

/// The first sixteen bytes, with zeros for those that are missing.
#[inline(always)]
pub(super) fn load(text: &[u8]) -> u128 {
    /// The two ends overlap, unless the text is twice as long as each.
    #[inline(always)]
    fn ends<const N: usize>(text: &[u8], number: impl Fn([u8; N]) -> u128) -> Option<u128> {
        Some(number(*text.first_chunk()?) | number(*text.last_chunk()?) << (8 * (text.len() - N)))
    }
    let whole = text.first_chunk().map(|bytes| u128::from_le_bytes(*bytes));
    (whole.or_else(|| ends(text, |bytes| u64::from_le_bytes(bytes).into())))
        .or_else(|| ends(text, |bytes| u32::from_le_bytes(bytes).into()))
        .or_else(|| ends(text, |bytes| u16::from_le_bytes(bytes).into()))
        .unwrap_or_else(|| text.first().copied().unwrap_or(0).into())
}

/// A bit for each of the up to sixteen bytes from `at` that `select` picks.
#[inline(always)]
pub(crate) fn picks(text: &[u8], at: usize, select: impl Fn(u8x16) -> u8x16) -> u32 {
    let Some(last) = text.len().checked_sub(LANES) else {
        let bytes = u8x16::from_array(load(text).to_le_bytes());
        return select(bytes).to_bitmask() & !(u32::MAX << text.len());
    };
    let start = at.min(last);
    let bytes = u8x16::from_array(text[start..].as_chunks().0[0]);
    select(bytes).to_bitmask() >> (at - start)
}

/// The positions of the bits that are set.
#[inline(always)]
pub(crate) fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(lowest as usize)
    })
}

/// The position of the first byte that `select` picks.
#[inline(always)]
pub(crate) fn find(text: &[u8], select: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    let mut at = 0;
    loop {
        if let Some(lane) = bits(picks(text, at, &select)).next() {
            return Some(at + lane);
        }
        at += LANES;
        if at >= text.len() {
            return None;
        }
    }
}

/// Each position of a byte.
#[inline(always)]
pub(crate) fn positions(text: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    let picks_from = move |at| bits(picks(text, at, |bytes| bytes.simd_eq(u8x16::splat(byte))));
    let mut at = 0;
    let mut lanes = picks_from(at);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            loop {
                if let Some(lane) = lanes.next() {
                    return Some(at + lane);
                }
                at += LANES;
                lanes = (at < text.len()).then(|| picks_from(at))?;
            }
        },
    )
}

/// The position of the first byte that is one of `bytes`.
#[inline(always)]
pub(crate) fn find_any<const N: usize>(text: &[u8], bytes: [u8; N]) -> Option<usize> {
    find_unusual(text, bytes, 0..=u8::MAX)
}

/// The position of the first byte that is one of `bytes`, or lies outside `usual`.
#[inline(always)]
pub(crate) fn find_unusual<const N: usize>(
    text: &[u8],
    bytes: [u8; N],
    usual: std::ops::RangeInclusive<u8>,
) -> Option<usize> {
    find(text, |chunk| {
        let unusual = !between(chunk, *usual.start(), *usual.end());
        bytes.iter().fold(unusual, |found, byte| found | chunk.simd_eq(u8x16::splat(*byte)))
    })
}

/// Picks the bytes from `least` to `most`.
#[inline(always)]
pub(crate) fn between(bytes: u8x16, least: u8, most: u8) -> u8x16 {
    let above = bytes - u8x16::splat(least);
    above.min(u8x16::splat(most - least)).simd_eq(above)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_any_place_in_text_of_any_length() {
        let low = |bytes| between(bytes, 0, 9);
        for length in 0..50 {
            assert_eq!(find(&vec![b'a'; length], low), None);
            for place in 0..length {
                let mut text = vec![b'a'; length];
                (text[length - 1], text[place]) = (9, 0);
                assert_eq!(find(&text, low), Some(place));
            }
        }
    }
}
