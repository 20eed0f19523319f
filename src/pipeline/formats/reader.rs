//! Reading one input, in whichever format it has.

use std::io::{self, Read};
use std::sync::Arc;

use super::lines::Lines;
use super::window::Window;
use super::{Batch, Format};

pub(super) struct Reader {
    name: Arc<str>,
    window: Window,
    lines: Lines,
}

impl Reader {
    pub fn new(name: Arc<str>, text: Box<dyn Read + Send>, format: Option<Format>) -> Self {
        let (None | Some(Format::JsonLines)) = format;
        Self { name, window: Window::new(text), lines: Lines::default() }
    }

    /// Adds records to an empty batch, or returns false at the end of the input.
    pub fn fill(&mut self, batch: &mut Batch) -> io::Result<bool> {
        batch.name = Arc::clone(&self.name);
        // The batch's own buffer is the one in this thread's cache, so the read goes there.
        self.window.trade(&mut batch.text);
        while batch.is_empty() && !self.window.has_ended {
            self.window.read_more();
            while let Some(cut) = self.lines.next(&mut self.window) {
                batch.push(cut);
            }
        }
        self.window.trade(&mut batch.text);
        if batch.is_empty() { self.window.failure.take().map_or(Ok(false), Err) } else { Ok(true) }
    }
}
