//! The events that a session has loaded, and the names of their fields.

use std::collections::BTreeSet;

use super::Interrupt;
use crate::authoring::corpus::Corpus;
use crate::authoring::field_names::FieldNames;
use crate::authoring::reader::{EventReader, Unread};
use crate::diagnostic::Diagnostic;
use crate::event::{NotAnEvent, Scanner, Schema};
use crate::formats::{Events, Origin, Record};

/// Field names are gathered from this many events.
const SAMPLED_EVENTS: usize = 500;

/// Unlike the workbench's, it holds only valid events.
#[derive(Default)]
pub(super) struct Log {
    events: Corpus,
    /// The names in a sample of the events, with their prefixes.
    pub fields: BTreeSet<String>,
}

impl Log {
    pub fn of_one(json: &str) -> Result<Self, NotAnEvent> {
        validator()(json.as_bytes())?;
        let origin = Origin { file: "typed", line: 1 };
        let record = Record { origin, event: Ok(json.as_bytes()), text: None };
        let mut events = Corpus::default();
        events.add(&[record], &mut Unread::default(), |_| Ok(()));
        Ok(Self::new(events))
    }

    pub fn read(
        events: Events,
        max_mib: usize,
        interrupt: &Interrupt,
    ) -> Result<(Self, Unread), Diagnostic> {
        let mut reader = EventReader::new(events);
        let mut events = Corpus::default();
        let mut validate = validator();
        while reader.next_batch(|records, unread| events.add(records, unread, &mut validate)) {
            interrupt.check()?;
            if events.bytes() > max_mib << 20 {
                let message = format!("the events take more than the limit of {max_mib} MiB");
                let help = "load a part of them; `sidereal backtest` takes any amount";
                return Err(Diagnostic::error(message).help(help));
            }
        }
        Ok((Self::new(events), reader.unread))
    }

    fn new(events: Corpus) -> Self {
        let mut fields = BTreeSet::new();
        let mut names = FieldNames::default();
        let sample = (0..events.len()).step_by(events.len().div_ceil(SAMPLED_EVENTS).max(1));
        for (_, event) in sample.filter_map(|position| events.get(position)) {
            names.gather(event, &mut fields);
        }
        Self { events, fields }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn get(&self, position: usize) -> (Origin<'_>, &[u8]) {
        self.events.get(position).expect("it is less than their number")
    }
}

fn validator() -> impl FnMut(&[u8]) -> Result<(), NotAnEvent> {
    let mut scanner = Scanner::default();
    let schema = Schema::default();
    move |line| scanner.scan(&text(line), &schema).map(drop)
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
        assert_eq!(read(50_000), Ok(50_000));
        assert!(read(60_000).unwrap_err().message.contains("limit of 1 MiB"));
    }
}
