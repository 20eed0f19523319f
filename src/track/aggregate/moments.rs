//! Sums, means and spreads, in parts that can be joined.

use serde::{Deserialize, Serialize};

use crate::track::datum::Datum;
use crate::value::Value;

/// Integers are summed apart from floats, so that their sum is exact.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Total {
    count: u64,
    integers: i128,
    floats: Option<f64>,
}

impl Total {
    #[inline]
    pub(super) fn add(&mut self, datum: Datum<&str>) {
        *self = self.plus(&match datum {
            Datum::Int(number) => Self { count: 1, integers: number.into(), floats: None },
            Datum::Float(number) => Self { count: 1, integers: 0, floats: Some(number) },
            _ => return,
        });
    }

    #[inline]
    pub(super) fn plus(self, other: &Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            integers: self.integers.saturating_add(other.integers),
            floats: self.floats.into_iter().chain(other.floats).reduce(|a, b| a + b),
        }
    }

    #[inline]
    pub(super) fn sum(self) -> Value<'static> {
        match (i64::try_from(self.integers), self.floats) {
            (Ok(sum), None) => Value::Int(sum),
            (Ok(sum), Some(floats)) => Value::Float(sum as f64 + floats),
            (Err(_), floats) => Value::Float(self.integers as f64 + floats.unwrap_or(0.0)),
        }
    }

    pub(super) fn mean(self) -> Option<f64> {
        self.sum().as_float().filter(|_| self.count > 0).map(|sum| sum / self.count as f64)
    }
}

/// Squares are taken about the mean, as Chan, Golub and LeVeque do: a plain sum of squares would
/// lose a small spread among large numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    pub(super) fn add(&mut self, number: f64) {
        *self = self.plus(&Self { count: 1.0, mean: number, squares: 0.0 });
    }

    pub(super) fn plus(self, other: &Self) -> Self {
        let count = self.count + other.count;
        let share = other.count / count.max(1.0);
        let distance = other.mean - self.mean;
        Self {
            count,
            mean: self.mean + distance * share,
            squares: self.squares + other.squares + distance * (distance * self.count * share),
        }
    }

    /// That of a sample, which divides by n - 1.
    pub(super) fn standard_deviation(self) -> Option<f64> {
        (self.count > 0.0).then(|| (self.squares / (self.count - 1.0).max(1.0)).sqrt())
    }
}
