//! Reading logs for the workbench.

use super::{Cancel, Refusal};
use crate::authoring::corpus::{Corpus, MAX_MIB};
use crate::authoring::reader::{EventReader, Unread};
use crate::formats::Events;

const SAMPLES: &str = include_str!("../../../rules/samples/events.jsonl");

impl Corpus {
    /// The sample events of the packaged sensors.
    pub fn samples() -> Self {
        let mut corpus = Self::default();
        let events = Events::from_reader("samples", SAMPLES.as_bytes(), None, None);
        corpus.read(events, &|| false).expect("the samples are small");
        corpus
    }

    /// Adds events, and tells what could not be read. It is an error if they pass the limit.
    pub fn read(&mut self, events: Events, cancel: Cancel<'_>) -> Result<Unread, Refusal> {
        let mut reader = EventReader::new(events);
        // Each run validates the events anyway.
        while reader.next_batch(|records, unread| self.add(records, unread, |_| Ok(()))) {
            if self.bytes() > MAX_MIB << 20 {
                let message = format!("the logs pass the limit of {MAX_MIB} MiB of events as JSON");
                let advice = "choose fewer of them; `alerts` and `backtest` take logs of any size";
                return Err(Refusal::Failed(format!("{message}; {advice}")));
            }
            if cancel() {
                return Err(Refusal::Cancelled);
            }
        }
        Ok(reader.unread)
    }
}
