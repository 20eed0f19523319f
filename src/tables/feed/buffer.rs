//! The part of a feed that is in memory.

use std::cell::Cell;
use std::io::BufRead;
use std::rc::Rc;

use super::Stop;

/// How much a reader can look ahead without asking, and how much the format is told from.
pub(super) const LOOK_AHEAD_BYTES: usize = 256 << 10;

/// The longest line, or JSON item such as a MISP event.
const MAX_BYTES: usize = 64 << 20;

pub(super) struct FeedBuffer<'a> {
    /// Its buffer holds whole UTF-8 characters.
    source: Box<dyn BufRead + 'a>,
    buffer: String,
    start: usize,
    is_whole: bool,
    /// The line that [`text`](Self::text) starts on.
    pub line: usize,
    pub bytes_read: Rc<Cell<usize>>,
}

impl<'a> FeedBuffer<'a> {
    pub fn new(source: impl BufRead + 'a) -> Self {
        Self {
            source: Box::new(source),
            buffer: String::new(),
            start: 0,
            is_whole: false,
            line: 1,
            bytes_read: Rc::default(),
        }
    }

    /// What is not consumed yet, as far as it has been read.
    #[inline]
    pub fn text(&self) -> &str {
        &self.buffer[self.start..]
    }

    #[inline]
    pub fn consume(&mut self, bytes: usize) {
        let passed = &self.buffer.as_bytes()[self.start..self.start + bytes];
        let ends_line = |at: &usize| passed[*at] == b'\n' || passed.get(at + 1) != Some(&b'\n');
        self.line += memchr::memchr2_iter(b'\n', b'\r', passed).filter(ends_line).count();
        self.start += bytes;
    }

    /// A copy of the start of the text, which reaches past any banner into this many lines, unless
    /// they are huge.
    pub fn head(&mut self, wanted: usize) -> Result<String, Stop> {
        self.look_ahead()?;
        loop {
            let found = entries(self.text()).take(wanted).count();
            let is_enough = found == wanted || (found > 0 && self.text().len() > MAX_BYTES / 4);
            if is_enough || !self.grow()? {
                break;
            }
        }
        Ok(self.text().to_owned())
    }

    /// Reads on until the text holds a whole line, and gives its length with its line end.
    #[inline]
    pub fn next_line(&mut self) -> Result<Option<usize>, Stop> {
        self.look_ahead()?;
        loop {
            let length = line_length(self.text());
            if length < self.text().len() || !self.grow()? {
                return Ok((length > 0).then_some(length));
            }
        }
    }

    #[inline]
    pub fn look_ahead(&mut self) -> Result<(), Stop> {
        if self.text().len() < LOOK_AHEAD_BYTES {
            self.grow()?;
        }
        Ok(())
    }

    /// Doubles the text, and tells whether there was any more.
    pub fn grow(&mut self) -> Result<bool, Stop> {
        if self.is_whole {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        let before = self.buffer.len();
        if before > MAX_BYTES {
            let line = self.line;
            let limit = MAX_BYTES >> 20;
            return Err(Stop::Invalid(format!(
                "the entry at line {line} is over the limit of {limit} MiB"
            )));
        }
        while !self.is_whole
            && self.buffer.len() <= (2 * before).clamp(2 * LOOK_AHEAD_BYTES, MAX_BYTES)
        {
            let chunk = self.source.fill_buf().map_err(Stop::Unreadable)?;
            let count = chunk.len();
            self.buffer.push_str(simdutf8::basic::from_utf8(chunk).expect("the source checks it"));
            self.source.consume(count);
            self.bytes_read.update(|bytes| bytes + count);
            self.is_whole = count == 0;
        }
        Ok(self.buffer.len() > before)
    }
}

/// The length of the first line with its end, which is LF, CR LF or CR.
#[inline]
pub(super) fn line_length(text: &str) -> usize {
    let end = memchr::memchr2(b'\n', b'\r', text.as_bytes());
    end.map_or(text.len(), |end| end + 1 + usize::from(text[end..].starts_with("\r\n")))
}

/// The trimmed lines of a text that are not remarks.
pub(super) fn entries(text: &str) -> impl Iterator<Item = &str> {
    lines(text).map(str::trim).filter(|line| !is_comment(line))
}

/// Tells whether a trimmed line is empty, a comment, or a note to the program that opens the file.
#[inline]
pub(super) fn is_comment(line: &str) -> bool {
    line.is_empty()
        || line.starts_with(['#', ';'])
        || line == "!"
        || ["// ", "! ", "[Adblock", "sep=", "```"].iter().any(|start| line.starts_with(start))
}

/// The lines of a text, some of them empty, with no line ends.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
}
