//! Columns between spaces: under a W3C `#Fields:` line, or under a plain header as in VPC flow logs.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smallvec::SmallVec;

use super::batch::Convert;
use super::buffer::ReadBuffer;
use super::lines::Lines;
use super::text::{Clock, write_time};
use super::{Batch, Cutter, cells};
use crate::csv::{Cell, Cells};

const FIELDS: &[u8] = b"#Fields:";

/// Windows Firewall's; all other W3C logs are in UTC.
const LOCAL_TIME: &[u8] = b"#Time Format: Local";

pub(super) struct Columns {
    lines: Lines,
    /// The plain header, if there is one. It comes again where files were joined.
    header: Vec<u8>,
    is_local: bool,
    layout: Result<Arc<Layout>, String>,
}

struct Layout {
    keys: Vec<Box<[u8]>>,
    /// Exchange writes commas.
    has_commas: bool,
    /// The positions of `date` and `time`, which make the `timestamp`.
    time: Option<(usize, usize)>,
    clock: Clock,
}

impl Columns {
    pub fn w3c() -> Self {
        let layout = Err("no `#Fields:` line comes before this row".into());
        Self { lines: Lines::default(), header: Vec::new(), is_local: false, layout }
    }

    /// Reads the rows under `header`, and passes over the titles above it.
    pub fn under(header: Vec<u8>) -> Self {
        Self { header, is_local: true, ..Self::w3c() }
    }
}

impl Cutter for Columns {
    fn cut(&mut self, buffer: &mut ReadBuffer, batch: &mut Batch) {
        while let Some(cut) = self.lines.next(buffer) {
            let line = buffer.text(&cut).trim_ascii();
            if let Some(names) = line.strip_prefix(FIELDS).or((line == self.header).then_some(line))
            {
                let zone = if self.is_local { buffer.zone.clone() } else { TimeZone::UTC };
                self.layout = Layout::new(names.trim_ascii(), zone).map(Arc::new);
            } else if line.starts_with(b"#") {
                self.is_local |= line == LOCAL_TIME;
            } else {
                match &self.layout {
                    Ok(layout) => batch.push_for(cut, layout),
                    Err(why) if self.header.is_empty() => batch.push_rejected(cut, why),
                    Err(_) => {}
                }
            }
        }
    }
}

pub(super) fn names_fields(line: &[u8]) -> bool {
    line.starts_with(FIELDS)
}

/// Whether a line is three or more names between spaces, and most of `below` are its rows.
pub(super) fn is_header(line: &[u8], below: &[&[u8]]) -> bool {
    let is_name = |word: &[u8]| {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.()".contains(byte);
        word[0].is_ascii_alphabetic()
            && word.len() <= cells::MAX_NAME_BYTES
            && word.iter().all(is_in_name)
    };
    let width = words(line).count();
    let is_row = |row: &&&[u8]| {
        words(row).count() == width
            && words(row).filter(|word| word[0].is_ascii_digit()).count() > 1
    };
    let rows = below.iter().filter(is_row).count();
    (3..=cells::MAX_COLUMNS).contains(&width)
        && !line.contains(&b'\t')
        && words(line).all(is_name)
        && rows * 2 >= below.len().max(1)
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

impl Layout {
    fn new(header: &[u8], zone: TimeZone) -> Result<Self, String> {
        let has_commas = header.contains(&b',');
        let names: Vec<_> = header.split(|&byte| byte == b',').flat_map(words).collect();
        let position = |name: &str| names.iter().position(|known| *known == name.as_bytes());
        let time =
            position("date").zip(position("time")).filter(|_| position("timestamp").is_none());
        let clock = Clock::new(zone, Timestamp::now());
        Ok(Self { keys: cells::keys(&names)?, has_commas, time, clock })
    }

    #[inline]
    fn split<'r>(&self, row: &'r [u8]) -> SmallVec<[Cell<'r>; 40]> {
        if self.has_commas {
            return Cells::new(row, b',').collect();
        }
        let mark = if memchr::memchr(b'\t', row).is_some() { b'\t' } else { b' ' };
        let mut cells = SmallVec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(mark, row).chain([row.len()]) {
            if end > start || mark == b'\t' {
                cells.push(Cell::Bare(&row[start..end]));
            }
            start = end + 1;
        }
        // Proxies quote a cell with spaces. IIS does not, so there a quote is the client's own.
        if cells.len() != self.keys.len() {
            return Cells::new(row, mark).collect();
        }
        cells
    }
}

impl Convert for Layout {
    fn convert(&self, row: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let row = self.split(row);
        if row.len() != self.keys.len() || row.last().is_some_and(|cell| cell.is_unclosed()) {
            return Err(cells::wrong_width(row.len(), self.keys.len()));
        }
        out.push(b'{');
        if let Some((date, time)) = self.time {
            let mut spelled = SmallVec::<[u8; 40]>::from_slice(&row[date].text());
            spelled.push(b'T');
            spelled.extend_from_slice(&row[time].text());
            if let Some((time, [])) = self.clock.split(&spelled) {
                out.extend_from_slice(b"\"timestamp\":");
                write_time(out, time);
                out.push(b',');
            }
        }
        for (key, cell) in self.keys.iter().zip(&row) {
            let text = cell.text();
            let text = match &*text {
                b"" | b"-" => continue,
                [b'"', inside @ .., b'"'] | inside => inside,
            };
            out.extend_from_slice(key);
            cells::write_typed(out, text);
            out.push(b',');
        }
        cells::close(out, b'}');
        Ok(())
    }
}
