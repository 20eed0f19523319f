//! Looking at 32 bytes at once. `wide` uses the processor's baseline vector instructions, and
//! plain loops where there are none.
//!
//! The bytes given to these functions end in [`PADDING`], so that no search has a last, short step.

use wide::u8x16;

use crate::value::lanes::{LANES, between};
use crate::value::needs_escape;

pub(super) const BLOCK: usize = 2 * LANES;

/// No JSON holds a zero byte, so every search stops where this starts.
pub(super) const PADDING: [u8; 2 * BLOCK] = [0; 2 * BLOCK];

pub(super) type Block = [u8x16; 2];

#[inline(always)]
pub(super) fn block(bytes: &[u8], at: usize) -> Block {
    // No event is longer, and now the sum needs no check for overflow.
    let at = at as u32 as usize;
    let (halves, _) = bytes[at..at + BLOCK].as_chunks();
    [u8x16::from_array(halves[0]), u8x16::from_array(halves[1])]
}

#[inline(always)]
fn bits([low, high]: Block) -> u32 {
    low.to_bitmask() | high.to_bitmask() << LANES
}

/// A bit for each quote, backslash or control character in the block at `at`.
#[inline(always)]
pub(super) fn string_stops(bytes: &[u8], at: usize) -> u32 {
    let [low, high] = block(bytes, at);
    bits([needs_escape(low), needs_escape(high)])
}

/// The position of the next quote, backslash or control character.
#[inline(always)]
pub(super) fn string_stop(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let found = string_stops(bytes, at);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += BLOCK;
    }
}

/// The position after the digits that start at `at`.
#[inline(always)]
pub(super) fn digits_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let count = between(block(bytes, at)[0], b'0', b'9').to_bitmask().trailing_ones() as usize;
        at += count;
        if count < LANES {
            return at;
        }
    }
}

/// A bit for each byte in which the blocks agree.
#[inline(always)]
pub(super) fn agreement(a: &Block, b: &Block) -> u32 {
    bits([a[0].simd_eq(b[0]), a[1].simd_eq(b[1])])
}

/// How far from `at` the first colon of the block is, or the length of a block.
#[inline(always)]
pub(super) fn first_colon(bytes: &[u8], at: usize) -> usize {
    agreement(&block(bytes, at), &[u8x16::splat(b':'); 2]).trailing_zeros() as usize
}
