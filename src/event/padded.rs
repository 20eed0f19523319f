//! A copy of a line, made ready for the scanner.

use wide::u8x16;

use crate::value::lanes::LANES;
use crate::value::needs_escape;

/// How many bytes one look at the stops is sure to cover.
pub(super) const WINDOW: usize = 56;

/// No JSON holds a zero byte, so every search stops where this starts, and none needs a last,
/// short step.
pub(super) const PADDING: [u8; 192] = [0; _];

/// One huge event must not keep its memory for good.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Buffers {
    bytes: Vec<u8>,
    stops: Vec<[u8; 8]>,
}

#[derive(Clone, Copy)]
pub(super) struct Padded<'b> {
    pub bytes: &'b [u8],
    /// A bit for each quote, backslash or control character. Finding them all in one sweep is
    /// quicker than string by string, where each search waits for the one before. Gain: 3%.
    stops: &'b [u8],
}

impl Buffers {
    pub fn is_oversized(&self) -> bool {
        self.bytes.capacity() > KEPT_BYTES
    }

    #[inline]
    pub fn fill(&mut self, line: &str) -> Padded<'_> {
        self.bytes.clear();
        self.bytes.reserve(line.len() + PADDING.len());
        self.bytes.extend_from_slice(line.as_bytes());
        self.bytes.extend_from_slice(&PADDING);

        let (blocks, _) = self.bytes.as_chunks::<64>();
        self.stops.clear();
        self.stops.extend(blocks[..=line.len() / 64].iter().map(|block| {
            let masks =
                block.as_chunks().0.iter().map(|bytes| needs_escape(u8x16::from_array(*bytes)));
            let masks = masks.rev().map(|mask| u64::from(mask.to_bitmask()));
            masks.fold(0, |stops, mask| stops << LANES | mask).to_le_bytes()
        }));
        self.stops.extend([[0xff; 8]; 2]);
        Padded { bytes: &self.bytes, stops: self.stops.as_flattened() }
    }
}

impl Padded<'_> {
    /// The stops of the [`WINDOW`] that starts at `at`.
    #[inline(always)]
    pub fn stops(self, at: usize) -> u64 {
        let word = u64::from_le_bytes(self.stops[at / 8..at / 8 + 8].as_chunks().0[0]);
        word >> (at % 8) & ((1 << WINDOW) - 1)
    }

    /// The position of the next quote, backslash or control character.
    #[inline(always)]
    pub fn next_stop(self, mut at: usize) -> usize {
        while self.stops(at) == 0 {
            at += WINDOW;
        }
        at + self.stops(at).trailing_zeros() as usize
    }

    /// The position after the digits that start at `at`, eight at a time. Gain: 3%.
    #[inline(always)]
    pub fn digits_end(self, mut at: usize) -> usize {
        const ONES: u64 = u64::MAX / 255;
        loop {
            let values = u64::from_le_bytes(self.bytes[at..].as_chunks().0[0]) ^ (ONES * 0x30);
            // A carry comes only from a byte that is no digit, and the first of those counts.
            let others = (values | values.wrapping_add(ONES * (0x80 - 10))) & (ONES * 0x80);
            if others != 0 {
                return at + others.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
    }
}
