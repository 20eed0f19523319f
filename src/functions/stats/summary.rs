//! Summaries of numbers. One lives no longer than an event, so it can keep them all and be exact.

use std::sync::{Arc, OnceLock};

use crate::functions::sketch::held::Sketch;
use crate::value::{Arena, MAX_BYTES, Result, Value, fail};

const MAX_NUMBERS: usize = MAX_BYTES / size_of::<f64>();

#[derive(Default)]
pub(in crate::functions) struct Summary {
    /// How many of the latest numbers count, if not all do.
    window: Option<usize>,
    /// Oldest first, each at least twice as long as the next. Summaries share them, so adding
    /// numbers one at a time copies each only a logarithmic number of times.
    runs: Vec<Arc<[f64]>>,
    /// Worked out when first read, so that a lambda can read it for each item of a list.
    distribution: OnceLock<Distribution>,
}

impl Sketch for Summary {
    const KIND: &'static str = "a summary";
}

impl Summary {
    pub(super) fn with_window(window: Option<usize>) -> Self {
        Self { window, ..Self::default() }
    }

    pub(super) fn add<'a>(
        &self,
        numbers: impl Iterator<Item = Result<f64>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let room = MAX_NUMBERS - self.kept();
        let mut run = numbers.take(room + 1).collect::<Result<Vec<_>>>()?;
        if run.len() > room {
            fail!("the summary has more than the limit of {MAX_NUMBERS} numbers");
        }
        let mut runs = self.runs.clone();
        while let Some(last) = runs.pop_if(|last| last.len() < 2 * run.len()) {
            run.splice(..0, last.iter().copied());
        }
        arena.charge(size_of_val(&*run))?;
        runs.extend((!run.is_empty()).then(|| run.into()));
        let bytes = size_of::<Self>() + size_of_val(&*runs);
        arena.opaque(Self::KIND, bytes, Self { runs, ..Self::with_window(self.window) })
    }

    /// The numbers that count, latest first.
    pub(super) fn numbers(&self) -> impl Iterator<Item = f64> {
        let all = self.runs.iter().rev().flat_map(|run| run.iter().rev());
        all.copied().take(self.window.unwrap_or(usize::MAX))
    }

    pub fn distribution(&self, arena: &Arena) -> Result<&Distribution> {
        if self.distribution.get().is_none() {
            arena.charge(size_of::<f64>() * self.kept().min(self.window.unwrap_or(usize::MAX)))?;
        }
        Ok(self.distribution.get_or_init(|| Distribution::of(self)))
    }

    fn kept(&self) -> usize {
        self.runs.iter().map(|run| run.len()).sum()
    }
}

/// A summary's numbers in order, with their totals.
pub(in crate::functions) struct Distribution {
    sorted: Vec<f64>,
    windowed: bool,
    pub(super) count: f64,
    pub(super) sum: f64,
    pub(super) sum_of_squares: f64,
    pub(super) sum_of_logs: f64,
    /// The totals of the second, third and fourth powers of the distances from the mean.
    deviations: [f64; 3],
}

impl Distribution {
    fn of(summary: &Summary) -> Self {
        // A NaN's sign, which differs between processors, would decide its place in the order.
        let unsigned = |number: f64| if number.is_nan() { f64::NAN } else { number };
        let mut sorted: Vec<_> = summary.numbers().map(unsigned).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let total = |term: &dyn Fn(f64) -> f64| sorted.iter().fold(0.0, |sum, x| sum + term(*x));
        let count = sorted.len() as f64;
        let sum = total(&|x| x);
        // The second pass takes out the rounding of the first, so equal numbers have no variance.
        let mean = sum / count + total(&|x| x - sum / count) / count;
        Self {
            windowed: summary.window.is_some(),
            count,
            sum,
            sum_of_squares: total(&|x| x * x),
            sum_of_logs: total(&f64::ln),
            deviations: [2, 3, 4].map(|power| total(&|x| (x - mean).powi(power))),
            sorted,
        }
    }

    pub fn min(&self) -> f64 {
        self.sorted.first().copied().unwrap_or(f64::NAN)
    }

    pub fn max(&self) -> f64 {
        self.sorted.last().copied().unwrap_or(f64::NAN)
    }

    pub(super) fn population_variance(&self) -> f64 {
        self.deviations[0] / self.count
    }

    pub(super) fn variance(&self) -> f64 {
        self.deviations[0] / if self.count > 1.0 { self.count - 1.0 } else { self.count }
    }

    pub(super) fn skewness(&self) -> f64 {
        let n = if self.count < 3.0 { f64::NAN } else { self.count };
        n / ((n - 1.0) * (n - 2.0)) * self.deviations[1] / self.variance().powf(1.5)
    }

    pub(super) fn kurtosis(&self) -> f64 {
        let n = if self.count < 4.0 { f64::NAN } else { self.count };
        let fourth = self.deviations[2] / self.variance().powi(2);
        (n * (n + 1.0) / (n - 1.0) * fourth - 3.0 * (n - 1.0).powi(2)) / ((n - 2.0) * (n - 3.0))
    }

    pub(super) fn percentile(&self, percent: f64) -> Result<f64> {
        if !(0.0..=100.0).contains(&percent) {
            fail!("a percentile is from 0 to 100");
        }
        let Some(last) = self.sorted.len().checked_sub(1) else { return Ok(f64::NAN) };
        let position = match self.windowed {
            true => (percent / 100.0 * (self.count + 1.0) - 1.0).clamp(0.0, last as f64),
            false => percent / 100.0 * last as f64,
        };
        let [below, above] = [position.floor(), position.ceil()].map(|at| self.sorted[at as usize]);
        Ok((below + position.fract() * (above - below)).min(above))
    }
}
