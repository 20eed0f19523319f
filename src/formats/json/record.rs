//! Finding the end of one JSON value, as its text arrives, and putting it on one line.

use crate::event::NotAnEvent;
use crate::formats::batch::Convert;
use crate::value::MAX_DEPTH;
use crate::value::lanes::find_any;

/// Follows strings and brackets. The rest of the grammar is left to the engine's scanner.
#[derive(Default)]
pub(super) struct Extent {
    pub scanned: usize,
    /// Whether there is white space between the tokens.
    pub is_spaced: bool,
    /// Such a value is still followed to its end, or an object inside it could pass for an event.
    pub is_too_deep: bool,
    depth: usize,
    /// The open brackets past the limit, which are only counted.
    excess: usize,
    /// A bit for each open bracket, innermost lowest, that is set for an array.
    arrays: u128,
    in_string: bool,
    /// The last byte that was not white space.
    last: u8,
}

const _: () = assert!(MAX_DEPTH <= u128::BITS as usize);

impl Extent {
    /// For the rest of `depth` objects, from the end of a list inside them.
    pub fn after_list(depth: usize) -> Self {
        Self { depth, last: b']', ..Self::default() }
    }

    /// The length of the value at the start of `text`, or `None` if that takes more text.
    pub fn length(&mut self, text: &[u8]) -> Result<Option<usize>, NotAnEvent> {
        loop {
            if self.in_string {
                self.scanned = string_end(text, self.scanned);
                match text[self.scanned..] {
                    [b'"', ..] => (self.in_string, self.scanned) = (false, self.scanned + 1),
                    [] | [b'\\'] => return Ok(None),
                    _ => return Err(NotAnEvent::Truncated),
                }
            }
            let Some(&byte) = text.get(self.scanned) else { return Ok(None) };
            let in_array = self.arrays & 1 == 1;
            match byte {
                // An element that is neither an object nor an array.
                b',' | b']' | b'\n' if self.depth == 0 => return Ok(Some(self.scanned)),
                b':' if self.depth == 0 => return Err(NotAnEvent::NotAnObject),
                b' ' | b'\t' | b'\r' | b'\n' => {
                    self.is_spaced = true;
                    self.scanned = text.len() - text[self.scanned..].trim_ascii_start().len();
                    continue;
                }
                b'"' => self.in_string = true,
                b'{' | b'[' if self.depth == MAX_DEPTH && b"[,:".contains(&self.last) => {
                    self.is_too_deep = true;
                    self.excess += 1;
                }
                b'}' | b']' if self.excess > 0 => self.excess -= 1,
                b'{' | b'[' if self.expects_value(in_array) => {
                    self.arrays = self.arrays << 1 | u128::from(byte == b'[');
                    self.depth += 1;
                }
                b'}' | b']' if self.depth > 0 && in_array == (byte == b']') => {
                    self.arrays >>= 1;
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Ok(Some(self.scanned + 1));
                    }
                }
                b'{' | b'[' | b'}' | b']' => return Err(NotAnEvent::Invalid(self.scanned + 1)),
                b':' | b',' => {}
                // A quote is missing, so strings and the text between them have changed places.
                _ if self.last == b'"' => return Err(NotAnEvent::Invalid(self.scanned + 1)),
                _ => {}
            }
            self.last = byte;
            self.scanned += 1;
        }
    }

    fn expects_value(&self, in_array: bool) -> bool {
        self.last == 0
            || if in_array { matches!(self.last, b'[' | b',') } else { self.last == b':' }
    }
}

/// Where the string that `position` is inside stops: at its quote, a line end or the end of the text.
#[inline]
pub(super) fn string_end(text: &[u8], mut position: usize) -> usize {
    loop {
        let Some(offset) = find_any(&text[position..], *b"\"\\\n") else {
            return text.len();
        };
        position += offset;
        match text[position..] {
            [b'\\', escaped, ..] if escaped != b'\n' => position += 2,
            _ => return position,
        }
    }
}

/// Removes the white space between tokens.
pub(super) struct Compact;

impl Convert for Compact {
    fn convert(&self, record: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let (mut copied, mut position) = (0, 0);
        while let Some(&byte) = record.get(position) {
            position += 1;
            if byte == b'"' {
                position = string_end(record, position) + 1;
            } else if matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
                let before = &record[copied..position - 1];
                let after = &record[position..];
                let after = after.trim_ascii_start();
                out.extend_from_slice(before);
                // `1 2` must stay as invalid as it is.
                if before.last().is_some_and(is_bare) && after.first().is_some_and(is_bare) {
                    out.push(b' ');
                }
                position = record.len() - after.len();
                copied = position;
            }
        }
        out.extend_from_slice(&record[copied..]);
        Ok(())
    }
}

fn is_bare(byte: &u8) -> bool {
    !matches!(byte, b'{' | b'}' | b'[' | b']' | b':' | b',' | b'"')
}
