//! One thread's part in a backtest.

use super::Backtest;
use super::comparison::BaselineRunner;
use crate::authoring::parallel::Worker;
use crate::authoring::reader::Unread;
use crate::authoring::replay::BatchRunner;
use crate::authoring::tally::Tally;
use crate::engine::{Engine, Evaluation};
use crate::formats::Record;
use crate::pipeline::Ticket;

pub(super) struct BacktestWorker {
    pub runner: BatchRunner,
    pub totals: Totals,
    baseline: Option<BaselineRunner>,
    /// Those of the current batch.
    scores: Vec<f64>,
}

/// The counts that each thread keeps to itself until the end.
pub(super) struct Totals {
    pub tally: Tally,
    /// By sensor.
    pub taken: foldhash::HashMap<String, u64>,
}

impl BacktestWorker {
    pub fn new(engine: &Engine, old: Option<&Engine>) -> Self {
        Self {
            runner: BatchRunner::new(engine),
            totals: Totals::new(engine),
            baseline: old.map(BaselineRunner::new),
            scores: Vec::new(),
        }
    }
}

impl Worker for BacktestWorker {
    type Shared = Backtest;

    fn run(&mut self, batch: Ticket, records: &[Record<'_>]) {
        self.totals.tally.batch = batch;
        self.baseline.iter_mut().for_each(|baseline| baseline.run(records));
        self.runner.run(records, |position, event| {
            let origin = records[position].origin;
            self.totals.tally.see(origin, event);
            self.totals.count_for_sensor(event);
            self.scores.extend(event.outcome().score);
            self.baseline.iter_mut().for_each(|it| it.compare(position, origin, event));
        });
    }

    fn commit(&mut self, backtest: &mut Backtest, records: &[Record<'_>], unread: &mut Unread) {
        backtest.replay.add(&self.runner, records, unread);
        self.scores.drain(..).for_each(|score| backtest.histogram.add(score));
        if let (Some(baseline), Some(runner)) = (&mut backtest.baseline, &mut self.baseline) {
            baseline.add(runner, records);
        }
    }
}

impl Totals {
    pub fn new(engine: &Engine) -> Self {
        let taken = engine.sensor_names().map(|name| (name.to_owned(), 0)).collect();
        Self { tally: Tally::new(engine), taken }
    }

    #[inline]
    pub fn count_for_sensor(&mut self, output: &Evaluation<'_>) {
        if let Some(count) = output.sensor().and_then(|name| self.taken.get_mut(name)) {
            *count += 1;
        }
    }

    pub fn add(&mut self, other: Self) {
        self.tally.add(other.tally);
        self.taken.iter_mut().for_each(|(sensor, count)| *count += other.taken[sensor]);
    }
}
