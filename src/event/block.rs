//! Comparing 32 bytes at once. `wide` uses the processor's baseline vector instructions, and plain
//! loops where there are none.

use wide::u8x16;

use crate::value::lanes::LANES;

#[derive(Clone, Copy)]
pub(super) struct Block([u8x16; 2]);

impl Block {
    pub const BYTES: usize = 2 * LANES;

    /// The bytes must be padded.
    #[inline(always)]
    pub fn at(bytes: &[u8], at: usize) -> Self {
        // No event is longer, and now the sum needs no check for overflow.
        let at = at as u32 as usize;
        let (halves, _) = bytes[at..at + Self::BYTES].as_chunks();
        Self([u8x16::from_array(halves[0]), u8x16::from_array(halves[1])])
    }

    /// A bit for each byte in which the blocks agree.
    #[inline(always)]
    pub fn agreement(self, other: &Self) -> u32 {
        let half = |half: usize| self.0[half].simd_eq(other.0[half]).to_bitmask();
        half(0) | half(1) << LANES
    }

    /// The position of the first `byte`, or the length of a block.
    #[inline(always)]
    pub fn find(self, byte: u8) -> usize {
        self.agreement(&Self([u8x16::splat(byte); 2])).trailing_zeros() as usize
    }
}
