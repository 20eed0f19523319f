//! Running many records at once, as files, Kafka and the authoring tools all do.

use smallvec::SmallVec;

use super::lookahead::{GROUP, Scans};
use super::{Evaluation, Handle, Input, Rejected};
use crate::event::Scan;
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
    scans: Option<Box<Scans>>,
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

    fn clear(&mut self) {
        self.lines.clear();
        self.lines.shrink_to(RETAINED_BYTES);
        self.records.clear();
        self.observations.clear();
    }

    /// Runs one record, and tells whether it was an event.
    #[inline(always)]
    fn add<'r, R: Copy + Into<Input<'r>>>(
        &mut self,
        handle: &mut Handle,
        record: &R,
        scanned: Option<(&'r str, &mut Scan)>,
        keep: impl FnOnce(R, &Evaluation<'_>) -> bool,
    ) -> bool {
        let (line, scan) = scanned.unzip();
        let input = line.map_or_else(|| (*record).into(), Input::Text);
        let Self { lines, records, observations, .. } = self;
        let start = lines.len();
        let mut is_kept = false;
        let result = handle.run_scanned(input, scan, lines).map(|evaluation| {
            observations.extend(evaluation.observations);
            is_kept = keep(*record, &evaluation);
            evaluation.outcome()
        });
        if is_kept {
            lines.push(b'\n');
        } else {
            lines.truncate(start);
        }
        let is_event = result.is_ok();
        let observations_end = observations.len();
        records.push(RecordResult { result, line_end: lines.len(), observations_end });
        is_event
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
        keep: impl FnMut(R, &Evaluation<'_>) -> bool,
    ) {
        self.run_batch_with_salvage(records, results, keep, |_| Vec::new());
    }

    /// Like [`run_batch`](Self::run_batch). `salvage` sees each record that is rejected, and gives
    /// any records that are to follow it.
    pub(crate) fn run_batch_with_salvage<'r, R: Copy + Into<Input<'r>>>(
        &mut self,
        records: impl IntoIterator<Item = R>,
        results: &mut BatchResults,
        mut keep: impl FnMut(R, &Evaluation<'_>) -> bool,
        mut salvage: impl FnMut(R) -> Vec<R>,
    ) {
        results.clear();
        let mut scans = std::mem::take(&mut results.scans);
        let mut run = |handle: &mut Self, record: &R, scanned: Option<(&'r str, &mut Scan)>| {
            let mut rejected =
                (!results.add(handle, record, scanned, &mut keep)).then_some(*record);
            let mut pending = Vec::new();
            while let Some(record) = rejected.take() {
                std::hint::cold_path();
                pending.extend(salvage(record).into_iter().rev());
                let mut salvaged = std::iter::from_fn(|| pending.pop());
                rejected = salvaged.find(|record| !results.add(handle, record, None, &mut keep));
            }
        };
        let mut records = records.into_iter();
        if self.should_look_ahead() {
            let scans = scans.get_or_insert_default();
            while let group = SmallVec::<[R; GROUP]>::from_iter(records.by_ref().take(GROUP))
                && !group.is_empty()
            {
                let lines = self.look_ahead(group.iter().map(|record| (*record).into()), scans);
                for ((record, line), scan) in group.iter().zip(lines).zip(scans.iter_mut()) {
                    run(self, record, line.zip(Some(scan)));
                }
            }
        } else {
            records.for_each(|record| run(self, &record, None));
        }
        results.scans = scans;
    }
}
