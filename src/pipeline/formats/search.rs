//! Finding the end of a cell or a string.

use wide::u8x16;

use crate::value::lanes;

/// The position of the first byte that is one of `bytes`.
#[inline(always)]
pub(super) fn find<const N: usize>(text: &[u8], bytes: [u8; N]) -> Option<usize> {
    find_unusual(text, bytes, 0..=u8::MAX)
}

/// The position of the first byte that is one of `bytes`, or lies outside `usual`.
#[inline(always)]
pub(super) fn find_unusual<const N: usize>(
    text: &[u8],
    bytes: [u8; N],
    usual: std::ops::RangeInclusive<u8>,
) -> Option<usize> {
    lanes::find(text, |chunk| {
        let unusual = !lanes::between(chunk, *usual.start(), *usual.end());
        bytes.iter().fold(unusual, |found, byte| found | chunk.simd_eq(u8x16::splat(*byte)))
    })
}
