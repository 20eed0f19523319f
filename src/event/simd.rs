//! Looking at 16 bytes at once. `wide` uses the processor's baseline vector instructions, and
//! plain loops where there are none.

use wide::u8x16;

pub(super) const LANES: usize = 16;

/// A bit for each of the 16 bytes from `at`, set where `select` picks the byte. Bytes past the
/// end count as zeros.
#[inline(always)]
fn mask(bytes: &[u8], at: usize, select: impl Fn(u8x16) -> u8x16) -> u32 {
    match bytes.get(at..at + LANES).and_then(|chunk| chunk.try_into().ok()) {
        Some(chunk) => select(u8x16::from_array(chunk)).to_bitmask(),
        None => select(last_chunk(bytes, at)).to_bitmask(),
    }
}

#[inline]
fn last_chunk(bytes: &[u8], at: usize) -> u8x16 {
    let rest = bytes.get(at..).unwrap_or_default();
    let chunk = match bytes.last_chunk() {
        Some(last) => {
            let unwanted = 8 * (LANES - rest.len()) as u32;
            u128::from_le_bytes(*last).checked_shr(unwanted).unwrap_or(0).to_le_bytes()
        }
        None => std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0)),
    };
    u8x16::from_array(chunk)
}

/// The position of the next quote, backslash or control character, or of the end.
#[inline(always)]
pub(super) fn string_stop(bytes: &[u8], mut at: usize) -> usize {
    let stops = |chunk: u8x16| {
        // Flipping bit 1 maps the quote to 0x20 and keeps control characters below it.
        let flipped = chunk ^ u8x16::splat(2);
        flipped.min(u8x16::splat(0x20)).simd_eq(flipped) | chunk.simd_eq(u8x16::splat(b'\\'))
    };
    loop {
        let found = mask(bytes, at, stops) | mask(bytes, at + LANES, stops) << LANES;
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 2 * LANES;
    }
}

/// The position after the digits that start at `at`.
#[inline(always)]
pub(super) fn digits_end(bytes: &[u8], mut at: usize) -> usize {
    let digits = |chunk: u8x16| {
        let value = chunk - u8x16::splat(b'0');
        value.min(u8x16::splat(9)).simd_eq(value)
    };
    loop {
        let count = mask(bytes, at, digits).trailing_ones() as usize;
        at += count;
        if count < LANES {
            return at;
        }
    }
}

/// A bit for each of the 32 bytes from `at`, set where the byte is as `expected`.
#[inline(always)]
pub(super) fn agreement(bytes: &[u8], at: usize, expected: &[u8x16; 2]) -> u32 {
    mask(bytes, at, |chunk| chunk.simd_eq(expected[0]))
        | mask(bytes, at + LANES, |chunk| chunk.simd_eq(expected[1])) << LANES
}
