//! Reading one input, in whichever format it has.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::buffer::ReadBuffer;
use super::{Batch, Cutter, Format, detect};

pub(super) struct Reader {
    name: Arc<str>,
    buffer: ReadBuffer,
    format: Option<Format>,
    /// None until enough has been read to choose one.
    cutter: Option<Box<dyn Cutter>>,
    /// Since when the cutter has held whole lines back.
    held_since: Option<Instant>,
}

impl Reader {
    pub fn new(name: Arc<str>, buffer: ReadBuffer, format: Option<Format>) -> Self {
        Self { name, buffer, format, cutter: None, held_since: None }
    }

    pub fn is_stream(&self) -> bool {
        self.buffer.is_stream()
    }

    /// Adds records to an empty batch, or returns false at the end of the input.
    pub fn fill(&mut self, batch: &mut Batch) -> io::Result<bool> {
        batch.name = Arc::clone(&self.name);
        // The batch's own buffer is the one in this thread's cache, so the read goes there.
        self.buffer.trade(&mut batch.text);
        let outcome = self.read_records(batch);
        self.buffer.trade(&mut batch.text);
        if batch.is_empty() {
            self.buffer.failure.take().map_or(outcome, Err)?;
        }
        Ok(!batch.is_empty())
    }

    fn read_records(&mut self, batch: &mut Batch) -> io::Result<()> {
        while batch.is_empty() && !self.buffer.has_ended {
            let has_news = self.buffer.read_more();
            if has_news {
                self.cut(batch)?;
            }
            if batch.is_empty() && (self.is_stream() || !has_news) {
                self.release_if_overdue(batch);
            }
            if !has_news && !self.is_stream() {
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
            && let Some(patience) = cutter.patience()
            && self.held_since.get_or_insert_with(Instant::now).elapsed() >= patience
        {
            cutter.release(&mut self.buffer, batch);
        }
    }
}
