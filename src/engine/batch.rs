//! Running many records at once, as files, Kafka and the authoring tools all do.

use super::{Evaluation, Handle, Input, Rejected};
use crate::runtime::Outcome;
use crate::track::Observations;

/// A buffer that has grown past this is freed, so that one large event leaves no mark.
const RETAINED_BYTES: usize = 4 << 20;

/// What became of each record of a batch. Its buffers are reused from one batch to the next.
#[derive(Debug, Default)]
pub struct BatchResults {
    pub(crate) lines: Vec<u8>,
    pub(crate) records: Vec<RecordResult>,
    /// Those of all the events, in order.
    pub(crate) observations: Observations,
}

#[derive(Debug)]
pub(crate) struct RecordResult {
    pub result: Result<Outcome, Rejected>,
    /// How long `lines` and `observations` were after it.
    pub line_end: usize,
    pub observations_end: usize,
}

impl BatchResults {
    /// A line of JSON for each event that was kept.
    pub fn lines(&self) -> &[u8] {
        &self.lines
    }

    /// For each record in turn, its outcome and its JSON, which is empty unless it was kept.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Outcome, &[u8]), &Rejected>> {
        self.records.iter().scan(0, |start, record| {
            let line = &self.lines[std::mem::replace(start, record.line_end)..record.line_end];
            Some(record.result.as_ref().map(|outcome| (*outcome, line.trim_ascii_end())))
        })
    }

    /// The position of the record that made the observation at `position`.
    pub(crate) fn record_of(&self, position: usize) -> usize {
        self.records.partition_point(|record| record.observations_end <= position)
    }
}

impl Handle {
    /// Runs each record, in place of what `results` held. `keep` sees each event as it comes out,
    /// and tells whether its JSON is wanted.
    pub fn run_batch<'r, R: Copy + Into<Input<'r>>>(
        &mut self,
        records: impl IntoIterator<Item = R>,
        results: &mut BatchResults,
        mut keep: impl FnMut(R, &Evaluation<'_>) -> bool,
    ) {
        let BatchResults { lines, records: done, observations } = results;
        lines.clear();
        lines.shrink_to(RETAINED_BYTES);
        done.clear();
        observations.clear();
        for record in records {
            let start = lines.len();
            let mut is_kept = false;
            let result = self.run(record.into(), lines).map(|evaluation| {
                observations.extend(evaluation.observations);
                is_kept = keep(record, &evaluation);
                evaluation.outcome()
            });
            if is_kept {
                lines.push(b'\n');
            } else {
                lines.truncate(start);
            }
            let observations_end = observations.len();
            done.push(RecordResult { result, line_end: lines.len(), observations_end });
        }
    }
}
