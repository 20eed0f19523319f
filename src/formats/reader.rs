//! Reading one input, in whichever format it has.

use std::io::{self, Read};
use std::sync::Arc;

use super::buffer::ReadBuffer;
use super::{Batch, Cutter, Format, detect};

pub(super) struct Reader {
    name: Arc<str>,
    buffer: ReadBuffer,
    format: Option<Format>,
    /// None until enough has been read to choose one.
    cutter: Option<Box<dyn Cutter>>,
}

impl Reader {
    pub fn new(name: Arc<str>, text: Box<dyn Read + Send>, format: Option<Format>) -> Self {
        Self { name, buffer: ReadBuffer::new(text), format, cutter: None }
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
            self.buffer.read_more();
            if self.cutter.is_none() {
                self.cutter = detect::cutter(&mut self.buffer, self.format)?;
            }
            if let Some(cutter) = &mut self.cutter {
                cutter.cut(&mut self.buffer, batch);
            }
        }
        Ok(())
    }
}
