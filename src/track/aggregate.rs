//! What a window remembers of its events' values.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::datum::{self, Datum, Kept};
use super::distinct::{Distinct, MAX_DISTINCT};
use super::slices::{SLICES, Slices};
use super::{allocated, identity};
use crate::value::{Arena, Error, Result, Value};

/// How many examples `VALUES` keeps.
const EXAMPLES: usize = 10;

/// The most that a 64-bit integer takes when encoded.
pub(super) const MAX_INTEGER: usize = 10;

/// An aggregate of a value. `COUNT()` takes none, and every window has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Distinct,
    Sum,
    Min,
    Max,
    Mean,
    Last,
    Values,
}

impl Kind {
    /// Every kind, under the name that rule files use.
    pub const NAMED: [(&str, Self); 7] = [
        ("DISTINCT", Self::Distinct),
        ("SUM", Self::Sum),
        ("MIN", Self::Min),
        ("MAX", Self::Max),
        ("MEAN", Self::Mean),
        ("LAST", Self::Last),
        ("VALUES", Self::Values),
    ];

    /// As much of a value as this aggregate needs. `scratch` is left as it was.
    #[inline(always)]
    pub(super) fn reduce<'a>(
        self,
        value: Value<'a>,
        arena: &'a Arena,
        scratch: &mut Vec<u8>,
    ) -> Result<Datum<&'a str>> {
        let reduced = match (self, value) {
            (_, Value::Null) | (Self::Last | Self::Values, _) => value,
            (Self::Distinct, _) => Value::Int(identity::hash(value, arena, scratch)?),
            (Self::Sum | Self::Mean, Value::Text("")) => Value::Null,
            (Self::Min | Self::Max, Value::Text(_)) => value.as_number().unwrap_or(value),
            _ => value.as_number().ok_or_else(|| Error::expected("a number", value))?,
        };
        Datum::of(reduced, arena)
    }

    /// The most that one key's aggregate takes when encoded.
    pub(super) fn max_encoded(self) -> usize {
        let timed_datum = MAX_INTEGER + datum::MAX_ENCODED;
        2 + match self {
            // A hash has 63 bits, which take nine bytes.
            Self::Distinct => 2 * MAX_INTEGER + MAX_DISTINCT * 9,
            Self::Sum | Self::Mean => SLICES * 5 * MAX_INTEGER,
            Self::Min | Self::Max => SLICES * timed_datum,
            Self::Last => timed_datum,
            Self::Values => EXAMPLES * timed_datum,
        }
    }
}

/// One key's state for one aggregate. The order of the variants is part of the stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Aggregate {
    Distinct(Distinct),
    Sum(Slices<Total>),
    Min(Slices<Kept>),
    Max(Slices<Kept>),
    Mean(Slices<Total>),
    /// The newest value and its time.
    Last(i64, Kept),
    /// Distinct values, each with the newest slice in which it was seen.
    Values(Vec<(i64, Kept)>),
}

impl Aggregate {
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Distinct => Self::Distinct(Distinct::default()),
            Kind::Sum => Self::Sum(Slices::default()),
            Kind::Min => Self::Min(Slices::default()),
            Kind::Max => Self::Max(Slices::default()),
            Kind::Mean => Self::Mean(Slices::default()),
            Kind::Last => Self::Last(i64::MIN, Kept::Null),
            Kind::Values => Self::Values(Vec::new()),
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(&Self::new(kind))
    }

    #[inline]
    pub fn add(&mut self, datum: Datum<&str>, time: i64, slice: i64) {
        match (self, datum) {
            (_, Datum::Null) => {}
            (Self::Distinct(seen), Datum::Int(hash)) => seen.add(hash as u64, slice),
            (Self::Distinct(_), _) => {}
            (Self::Sum(slices) | Self::Mean(slices), _) => slices.at(slice).add(datum),
            (Self::Min(slices), _) => add_extreme(slices.at(slice), datum, Ordering::Less),
            (Self::Max(slices), _) => add_extreme(slices.at(slice), datum, Ordering::Greater),
            (Self::Last(newest, kept), _) => {
                if time >= *newest {
                    *newest = time;
                    kept.set(datum);
                }
            }
            (Self::Values(examples), _) => add_example(examples, datum, slice),
        }
    }

    /// Forgets all before the slice `oldest`, which starts at the time `start`.
    pub fn forget_before(&mut self, oldest: i64, start: i64) {
        match self {
            Self::Distinct(seen) => seen.forget_before(oldest),
            Self::Sum(slices) | Self::Mean(slices) => slices.forget_before(oldest),
            Self::Min(slices) | Self::Max(slices) => slices.forget_before(oldest),
            Self::Last(time, _) if *time < start => *self = Self::new(Kind::Last),
            Self::Last(..) => {}
            Self::Values(examples) => examples.retain(|(slice, _)| *slice >= oldest),
        }
    }

    #[inline]
    pub fn value<'a>(&'a self, arena: &'a Arena) -> Result<Value<'a>> {
        match self {
            Self::Distinct(seen) => Ok(Value::Int(seen.count() as i64)),
            Self::Sum(slices) => Ok(Total::of(slices).sum()),
            Self::Mean(slices) => Ok(Total::of(slices).mean().into()),
            Self::Min(slices) => extreme(slices, Ordering::Less).value(arena),
            Self::Max(slices) => extreme(slices, Ordering::Greater).value(arena),
            Self::Last(_, kept) => kept.get().value(arena),
            Self::Values(examples) => {
                arena.try_list(examples.iter().map(|(_, kept)| kept.get().value(arena)))
            }
        }
    }

    /// Reads what it keeps on the heap, to bring that into the cache.
    #[inline]
    pub fn prefetch(&self) {
        match self {
            Self::Distinct(seen) => seen.prefetch(),
            Self::Sum(slices) | Self::Mean(slices) => slices.prefetch(),
            Self::Min(slices) | Self::Max(slices) => slices.prefetch(),
            Self::Last(..) | Self::Values(_) => {}
        }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Distinct(seen) => seen.heap_bytes(),
            Self::Sum(slices) | Self::Mean(slices) => slices.heap_bytes(|_| 0),
            Self::Min(slices) | Self::Max(slices) => slices.heap_bytes(Kept::heap_bytes),
            Self::Last(_, kept) => kept.heap_bytes(),
            Self::Values(examples) => {
                let texts: usize = examples.iter().map(|(_, kept)| kept.heap_bytes()).sum();
                allocated(examples.capacity() * size_of::<(i64, Kept)>()) + texts
            }
        }
    }
}

/// Integers are summed apart from floats, so that their sum is exact.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Total {
    count: u64,
    integers: i128,
    floats: Option<f64>,
}

impl Total {
    fn of(slices: &Slices<Self>) -> Self {
        slices.values().fold(Self::default(), |total, slice| total.plus(*slice))
    }

    fn add(&mut self, datum: Datum<&str>) {
        *self = self.plus(match datum {
            Datum::Int(number) => Self { count: 1, integers: number.into(), floats: None },
            Datum::Float(number) => Self { count: 1, integers: 0, floats: Some(number) },
            _ => return,
        });
    }

    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            integers: self.integers.saturating_add(other.integers),
            floats: self.floats.into_iter().chain(other.floats).reduce(|a, b| a + b),
        }
    }

    fn sum(self) -> Value<'static> {
        match (i64::try_from(self.integers), self.floats) {
            (Ok(sum), None) => Value::Int(sum),
            (Ok(sum), Some(floats)) => Value::Float(sum as f64 + floats),
            (Err(_), floats) => Value::Float(self.integers as f64 + floats.unwrap_or(0.0)),
        }
    }

    fn mean(self) -> Option<f64> {
        self.sum().as_float().filter(|_| self.count > 0).map(|sum| sum / self.count as f64)
    }
}

/// Displaces values as [`Distinct`] does, and for the same reason.
fn add_example(examples: &mut Vec<(i64, Kept)>, datum: Datum<&str>, slice: i64) {
    if let Some((seen, _)) = examples.iter_mut().find(|(_, kept)| kept.get() == datum) {
        *seen = slice.max(*seen);
        return;
    }
    let mut kept = Kept::Null;
    if examples.len() >= EXAMPLES {
        match (0..examples.len()).min_by_key(|position| examples[*position].0) {
            Some(oldest) if examples[oldest].0 < slice => kept = examples.remove(oldest).1,
            _ => return,
        }
    }
    kept.set(datum);
    examples.reserve_exact(1);
    examples.push((slice, kept));
}

fn add_extreme(kept: &mut Kept, datum: Datum<&str>, side: Ordering) {
    if datum.beats(kept.get(), side) {
        kept.set(datum);
    }
}

fn extreme(slices: &Slices<Kept>, side: Ordering) -> Datum<&str> {
    let candidates = slices.values().map(Kept::get);
    candidates.fold(Datum::Null, |best, datum| if datum.beats(best, side) { datum } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(aggregate: &Aggregate) -> String {
        aggregate.value(&Arena::default()).unwrap().to_string()
    }

    #[test]
    fn a_sum_of_integers_is_exact_and_never_wraps() {
        let mut aggregate = Aggregate::new(Kind::Sum);
        aggregate.add(Datum::Int(i64::MAX), 0, 0);
        aggregate.add(Datum::Int(i64::MAX), 0, 0);
        assert_eq!(shown(&aggregate), "1.8446744073709552e19");
        aggregate.add(Datum::Int(-i64::MAX), 0, 1);
        assert_eq!(shown(&aggregate), i64::MAX.to_string());
    }

    #[test]
    fn the_largest_aggregate_is_within_its_stated_size() {
        for (name, kind) in Kind::NAMED {
            let mut aggregate = Aggregate::new(kind);
            let arena = Arena::default();
            for step in 0..12_000 {
                let text = format!("x{step:0>300}");
                let is_numeric = matches!(kind, Kind::Sum | Kind::Mean);
                let number = if step % 2 == 0 { Value::Int(i64::MAX) } else { Value::Float(0.5) };
                let value = if is_numeric { number } else { Value::Text(&text) };
                let datum = kind.reduce(value, &arena, &mut Vec::new()).unwrap();
                aggregate.add(datum, i64::MAX, i64::MAX - step % SLICES as i64);
            }
            let size = postcard::to_stdvec(&aggregate).unwrap().len();
            assert!(size <= kind.max_encoded(), "{name} takes {size}");
        }
    }
}
