//! Refusing text that is not UTF-8, at the line where it stops being so.

use std::io::{self, BufRead, Read};

use super::BUFFER_BYTES;

/// Passes on the bytes of a stream up to the first that is not UTF-8 text.
pub(super) struct Checked<R> {
    reader: R,
    buffer: Box<[u8]>,
    consumed: usize,
    checked: usize,
    filled: usize,
    /// The line that the byte at `checked` is on.
    line: usize,
}

impl<R: Read> Checked<R> {
    pub fn new(reader: R) -> Self {
        let buffer = vec![0; BUFFER_BYTES].into();
        Self { reader, buffer, consumed: 0, checked: 0, filled: 0, line: 1 }
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.checked..self.filled, 0);
        (self.consumed, self.checked, self.filled) = (0, 0, self.filled - self.checked);
        while self.checked == 0 && self.filled < char::MAX_LEN_UTF8 {
            let count = self.reader.read(&mut self.buffer[self.filled..])?;
            if count == 0 {
                break;
            }
            self.filled += count;
            self.checked = text_length(&self.buffer[..self.filled]);
        }
        if self.checked == 0 && self.filled > 0 {
            return Err(self.refusal());
        }
        self.line += memchr::memchr_iter(b'\n', &self.buffer[..self.checked]).count();
        Ok(())
    }

    fn refusal(&self) -> io::Error {
        let likely = if self.buffer[0] == 0 { "utf-16le" } else { "windows-1252" };
        let message = format!(
            "line {} is not UTF-8 text; save the file as UTF-8, or name its encoding, \
             such as `--encoding {likely}`",
            self.line
        );
        io::Error::new(io::ErrorKind::InvalidData, message)
    }
}

/// How many of the bytes are text. NUL is valid UTF-8, but in a file it means unmarked UTF-16.
fn text_length(bytes: &[u8]) -> usize {
    let valid = encoding_rs::Encoding::utf8_valid_up_to(bytes);
    memchr::memchr(0, &bytes[..valid]).unwrap_or(valid)
}

impl<R: Read> BufRead for Checked<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.checked {
            self.refill()?;
        }
        Ok(&self.buffer[self.consumed..self.checked])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
