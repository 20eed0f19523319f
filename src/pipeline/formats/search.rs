//! Finding the end of a cell or a string.
//!
//! Most are a few bytes long, so a call to `memchr` would cost more than its search.

use wide::u8x16;

const LANES: usize = 16;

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
    let Some(last) = text.last_chunk() else {
        return text
            .iter()
            .position(|byte| bytes.iter().any(|b| b == byte) || !usual.contains(byte));
    };
    let first_in = |chunk: &[u8; LANES]| {
        let chunk = u8x16::from_array(*chunk);
        let clamped = chunk.max(u8x16::splat(*usual.start())).min(u8x16::splat(*usual.end()));
        let found = bytes.iter().fold(!clamped.simd_eq(chunk), |found, byte| {
            found | chunk.simd_eq(u8x16::splat(*byte))
        });
        std::num::NonZero::new(found.to_bitmask()).map(|lanes| lanes.trailing_zeros())
    };
    for (position, chunk) in text.as_chunks().0.iter().enumerate() {
        if let Some(lane) = first_in(chunk) {
            return Some(position * LANES + lane as usize);
        }
    }
    first_in(last).map(|lane| text.len() - LANES + lane as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_any_place_in_text_of_any_length() {
        for length in 0..50 {
            assert_eq!(find_unusual(&vec![b'a'; length], *b",\"", b' '..=b'~'), None);
            for (place, byte) in (0..length).flat_map(|at| b"\"\n\xff".map(|byte| (at, byte))) {
                let mut text = vec![b'a'; length];
                (text[length - 1], text[place]) = (b',', byte);
                assert_eq!(find_unusual(&text, *b",\"", b' '..=b'~'), Some(place));
                assert_eq!(find(&text, [byte]), Some(place));
            }
        }
    }
}
