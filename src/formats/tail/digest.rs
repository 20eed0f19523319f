//! Telling whether a file starts with a text that was read before.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use serde::{Deserialize, Serialize};

const FIRST_MARK: u64 = 64;

/// Checksums of the first 64, 128, 256 ... bytes of a text, and of all of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::formats) struct Digest {
    pub length: u64,
    checksum: u32,
    marks: Vec<u32>,
}

/// How a file compares with a digest's text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PrefixMatch {
    /// It starts with all of it.
    Whole,
    /// It is shorter, and agrees at each mark that it reaches.
    Shorter,
    Different,
}

impl Digest {
    pub fn add(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            let mark = FIRST_MARK << self.marks.len();
            let (piece, rest) = text.split_at((mark - self.length).min(text.len() as u64) as usize);
            self.checksum = extend(self.checksum, piece);
            self.length += piece.len() as u64;
            self.marks.extend((self.length == mark).then_some(self.checksum));
            text = rest;
        }
    }

    fn checks(&self) -> impl Iterator<Item = (u64, u32)> {
        let lengths = std::iter::successors(Some(FIRST_MARK), |length| length.checked_mul(2));
        lengths.zip(self.marks.iter().copied()).chain([(self.length, self.checksum)])
    }
}

/// A file's checksums at the lengths that some digests have theirs.
pub(super) struct Checksums {
    by_length: BTreeMap<u64, u32>,
    /// The file's length, or else one more than that of the longest digest.
    pub length: u64,
}

impl Checksums {
    /// An error ends the text, as it does for the reader of events, which reports it.
    pub fn read<'d>(mut text: impl Read, digests: impl Iterator<Item = &'d Digest>) -> Self {
        let mut lengths: BTreeSet<_> = digests.flat_map(Digest::checks).map(|it| it.0).collect();
        lengths.extend(lengths.last().map(|longest| longest.saturating_add(1)));
        let mut found = Self { by_length: BTreeMap::new(), length: 0 };
        let mut buffer = vec![0; 128 << 10];
        let mut checksum = 0;
        for wanted in lengths {
            while found.length < wanted {
                let room = (wanted - found.length).min(buffer.len() as u64) as usize;
                let Ok(count @ 1..) = text.read(&mut buffer[..room]) else { return found };
                checksum = extend(checksum, &buffer[..count]);
                found.length += count as u64;
            }
            found.by_length.insert(wanted, checksum);
        }
        found
    }

    pub fn compare(&self, digest: &Digest) -> PrefixMatch {
        let differs = |(length, sum)| self.by_length.get(&length).is_some_and(|own| *own != sum);
        match digest.checks().any(differs) {
            true => PrefixMatch::Different,
            false if self.length < digest.length => PrefixMatch::Shorter,
            false => PrefixMatch::Whole,
        }
    }
}

fn extend(checksum: u32, text: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(text);
    hasher.finalize()
}
