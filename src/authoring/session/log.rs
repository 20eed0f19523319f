//! Events that are kept in memory, to be gone through again and again.

use std::collections::BTreeSet;

use super::Interrupt;
use crate::authoring::field_names::FieldNames;
use crate::authoring::reader::{EventReader, Unread};
use crate::diagnostic::Diagnostic;
use crate::event::{NotAnEvent, Scanner, Schema};
use crate::formats::{Events, Origin};
use crate::model::walk::lineage;

pub(super) const MAX_MIB: usize = 1024;

/// Field names are gathered from this many events, up to this many names.
const SAMPLED_EVENTS: usize = 500;
const MAX_FIELDS: usize = 10_000;

#[derive(Default)]
pub(super) struct Log {
    json: Vec<u8>,
    entries: Vec<Entry>,
    files: Vec<String>,
    /// The names in a sample of the events, with their prefixes.
    pub fields: BTreeSet<String>,
}

struct Entry {
    end: usize,
    file: usize,
    line: u64,
}

impl Log {
    pub fn of_one(json: &str) -> Result<Self, NotAnEvent> {
        let mut log = Self::default();
        log.push(Origin { file: "typed", line: 1 }, json.as_bytes(), &mut Default::default())?;
        log.sample();
        Ok(log)
    }

    pub fn read(
        events: Events,
        max_mib: usize,
        interrupt: &Interrupt,
    ) -> Result<(Self, Unread), Diagnostic> {
        let mut log = Self::default();
        let mut reader = EventReader::new(events);
        let mut check = Default::default();
        while reader.next_batch(|records, unread| {
            for record in records {
                match record.event.map(|line| log.push(record.origin, line, &mut check)) {
                    Ok(Ok(())) => {}
                    Ok(Err(reason)) => unread.reject(record.origin, reason),
                    Err(rejection) => unread.reject(record.origin, rejection.message),
                }
            }
        }) {
            interrupt.check()?;
            if log.json.len() + size_of_val(&*log.entries) > max_mib << 20 {
                let message = format!("the events take more than the limit of {max_mib} MiB");
                let help = "load a part of them; `sidereal backtest` takes any amount";
                return Err(Diagnostic::error(message).help(help));
            }
        }
        log.sample();
        Ok((log, reader.unread))
    }

    fn push(
        &mut self,
        origin: Origin<'_>,
        line: &[u8],
        (scanner, schema): &mut (Scanner, Schema),
    ) -> Result<(), NotAnEvent> {
        scanner.scan(&text(line), schema)?;
        if self.files.last().is_none_or(|last| last != origin.file) {
            self.files.push(origin.file.to_owned());
        }
        self.json.extend_from_slice(line);
        let end = self.json.len();
        let file = self.files.len() - 1;
        self.entries.push(Entry { end, file, line: origin.line });
        Ok(())
    }

    fn sample(&mut self) {
        let mut fields = BTreeSet::new();
        for position in (0..self.len()).step_by(self.len().div_ceil(SAMPLED_EVENTS).max(1)) {
            add_fields(self.get(position).1, &mut fields);
        }
        self.fields = fields;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> (Origin<'_>, &[u8]) {
        let start = position.checked_sub(1).map_or(0, |before| self.entries[before].end);
        let Entry { end, file, line } = self.entries[position];
        (Origin { file: &self.files[file], line }, &self.json[start..end])
    }
}

pub(super) fn add_fields(event: &[u8], fields: &mut BTreeSet<String>) {
    FieldNames::default().each(&text(event), |name, _| {
        if fields.len() < MAX_FIELDS && !fields.contains(name) {
            fields.extend(lineage(name).map(str::to_owned));
        }
    });
}

/// The event as the engine would read it.
#[inline]
pub(super) fn text(event: &[u8]) -> std::borrow::Cow<'_, str> {
    simdutf8::basic::from_utf8(event).map_or_else(|_| String::from_utf8_lossy(event), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_events_than_the_limit_are_refused() {
        let read = |count| {
            let lines = std::io::Cursor::new("{}\n".repeat(count));
            let events = Events::from_reader("log", lines, None, None);
            Log::read(events, 1, &Interrupt::default()).map(|(log, _)| log.len())
        };
        assert_eq!(read(30_000), Ok(30_000));
        assert!(read(50_000).unwrap_err().message.contains("limit of 1 MiB"));
    }
}
