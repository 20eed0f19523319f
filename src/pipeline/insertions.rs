//! Putting rejections and findings between the lines of a batch.

use std::ops::Range;

use crate::engine::BatchResults;

/// The position of a record, and of a line among those that follow it.
pub(super) type Place = (usize, usize);

#[derive(Default)]
pub(super) struct Insertions {
    text: Vec<u8>,
    lines: Vec<(Place, Range<usize>)>,
}

impl Insertions {
    /// Adds the line that `write` appends.
    pub fn add(&mut self, place: Place, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        write(&mut self.text);
        self.lines.push((place, start..self.text.len()));
    }

    /// Works from the end, so that each byte moves once.
    pub fn apply(mut self, results: &mut BatchResults) {
        self.lines.sort_by_key(|(place, _)| *place);
        let out = &mut results.lines;
        let mut unmoved = out.len();
        let mut room = self.text.len();
        out.resize(unmoved + room, 0);
        for ((record, _), line) in self.lines.into_iter().rev() {
            let end = results.records[record].line_end;
            out.copy_within(end..unmoved, end + room);
            unmoved = end;
            room -= line.len();
            out[end + room..][..line.len()].copy_from_slice(&self.text[line]);
        }
    }
}
