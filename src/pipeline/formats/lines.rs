//! Cutting an input into lines.

use super::window::{Cut, Window};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub(super) struct Lines {
    /// How much of the unread text is known to hold no line end.
    scanned: usize,
}

impl Lines {
    /// The next whole line that is not blank, without its line end.
    #[inline]
    pub fn next(&mut self, window: &mut Window) -> Option<Cut> {
        loop {
            let unread = window.unread();
            let mut cut = match memchr::memchr(b'\n', &unread[self.scanned..]) {
                Some(offset) => window.cut(self.scanned + offset + 1, 1),
                None if window.has_ended && !unread.is_empty() => window.cut(unread.len(), 0),
                None => {
                    self.scanned = window.shed(unread.len());
                    return None;
                }
            };
            self.scanned = 0;
            let line = window.text(&cut);
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            cut.range.end = cut.range.start + line.len();
            // Files that were joined end to end each bring their mark.
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
            cut.range.start = cut.range.end - line.len();
            if cut.is_too_large || !line.trim_ascii_start().is_empty() {
                return Some(cut);
            }
        }
    }
}
