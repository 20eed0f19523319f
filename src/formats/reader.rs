//! Reading one input, in whichever format it has.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use jiff::tz::TimeZone;

use super::buffer::ReadBuffer;
use super::source::{Source, Text};
use super::tail::Digest;
use super::{Batch, Cutter, Format, InputError, detect};
use crate::input::{self, Encoding};

/// What the readers of all inputs have in common.
#[derive(Clone)]
pub(super) struct Opener {
    pub format: Option<Format>,
    pub encoding: Option<&'static Encoding>,
    pub zone: TimeZone,
    pub bytes_read: Arc<AtomicU64>,
}

impl Opener {
    pub fn decode(&self, raw: impl Read + Send + 'static) -> io::Result<Text> {
        input::decode(Counted { raw, count: Arc::clone(&self.bytes_read) }, self.encoding)
    }

    /// Opens a regular file.
    pub fn open(&self, path: &Path) -> Result<Reader, InputError> {
        let text = File::open(path).and_then(|file| self.decode(file));
        let text = text.map_err(|cause| InputError::new(path.display(), cause))?;
        let file = fs::metadata(path).ok();
        Ok(self.reader(path.to_string_lossy().into(), Source::File(text), file.as_ref()))
    }

    /// Counts bytes that need no reading as read.
    pub fn count(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Ordering::Relaxed);
    }

    pub fn reader(&self, name: Arc<str>, source: Source, file: Option<&Metadata>) -> Reader {
        let modified = file.and_then(|file| file.modified().ok()?.try_into().ok());
        let buffer = ReadBuffer::new(source, self.zone.clone(), modified);
        Reader {
            name,
            buffer,
            format: self.format,
            cutter: None,
            held_since: None,
            ready: VecDeque::new(),
        }
    }
}

struct Counted<R> {
    raw: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.raw.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

pub(super) struct Reader {
    name: Arc<str>,
    buffer: ReadBuffer,
    format: Option<Format>,
    /// None until enough has been read to choose one.
    cutter: Option<Box<dyn Cutter>>,
    /// Since when the cutter has held whole lines back.
    held_since: Option<Instant>,
    /// What has been read before it was asked for.
    ready: VecDeque<io::Result<Batch>>,
}

impl Reader {
    /// Call it before the first read.
    pub fn keep_digest(&mut self) {
        self.buffer.digest = Some(Digest::default());
    }

    pub fn digest(&self) -> &Digest {
        self.buffer.digest.as_ref().expect("`keep_digest` was called")
    }

    /// How many bytes of text have been cut into records, or passed over.
    pub fn consumed(&self) -> u64 {
        self.digest().length - self.buffer.unread().len() as u64
    }

    pub fn holds_text(&self) -> bool {
        !self.buffer.unread().is_empty()
    }

    pub fn has_ended(&self) -> bool {
        self.buffer.has_ended
    }

    pub fn is_cut_off(&self) -> bool {
        self.buffer.is_cut_off
    }

    pub fn cuts_chunks(&self) -> bool {
        self.cutter.as_ref().is_some_and(|cutter| cutter.cuts_chunks())
    }

    pub fn is_stream(&self) -> bool {
        self.buffer.is_stream()
    }

    /// Adds records to an empty batch, or returns false at the end of the input or of what a
    /// followed file has so far.
    pub fn fill(&mut self, batch: &mut Batch) -> io::Result<bool> {
        batch.name = Arc::clone(&self.name);
        if let Some(ready) = self.ready.pop_front() {
            *batch = ready?;
            return Ok(true);
        }
        // The batch's own buffer is the one in this thread's cache, so the read goes there.
        self.buffer.swap_buffer(&mut batch.text);
        let outcome = self.read_records(batch);
        batch.offset = self.buffer.offset();
        self.buffer.swap_buffer(&mut batch.text);
        if batch.is_empty() {
            self.buffer.failure.take().map_or(outcome, Err)?;
        }
        Ok(!batch.is_empty())
    }

    /// Reads the first batches of a file now, as far as they fit in about so many bytes.
    pub fn read_ahead(mut self, most_bytes: usize) -> Self {
        let mut ready = VecDeque::new();
        let mut bytes = 0;
        while bytes < most_bytes && !matches!(ready.back(), Some(Err(_))) {
            let mut batch = Batch::default();
            let filled = self.fill(&mut batch);
            bytes += batch.text.len();
            match filled {
                Ok(false) => break,
                _ => ready.push_back(filled.map(|_| batch)),
            }
        }
        Self { ready, ..self }
    }

    fn read_records(&mut self, batch: &mut Batch) -> io::Result<()> {
        while batch.is_empty() && !self.buffer.has_ended {
            let has_more = self.buffer.read_more();
            if has_more {
                self.cut(batch)?;
            }
            if batch.is_empty() && (self.is_stream() || !has_more) {
                self.release_if_overdue(batch);
            }
            if !has_more && !self.is_stream() {
                break;
            }
        }
        self.held_since.take_if(|_| !batch.is_empty());
        Ok(())
    }

    fn cut(&mut self, batch: &mut Batch) -> io::Result<()> {
        if self.cutter.is_none() {
            self.cutter = detect::cutter(&mut self.buffer, self.format)?;
        }
        if let Some(cutter) = &mut self.cutter {
            cutter.cut(&mut self.buffer, batch);
        }
        Ok(())
    }

    fn release_if_overdue(&mut self, batch: &mut Batch) {
        if let Some(cutter) = &mut self.cutter
            && let Some(timeout) = cutter.flush_timeout()
            && (self.buffer.has_ended
                || self.held_since.get_or_insert_with(Instant::now).elapsed() >= timeout)
        {
            cutter.release(&mut self.buffer, batch);
        }
    }
}
