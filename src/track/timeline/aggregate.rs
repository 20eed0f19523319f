//! What a slice remembers of its events' values, and what a window makes of its slices.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::distinct::{Distinct, MAX_DISTINCT};
use crate::track::datum::{self, Datum, Kept};
use crate::track::{allocated, identity};
use crate::value::{Arena, Error, Result, Value};

/// How many examples `VALUES` keeps.
pub(crate) const MAX_VALUES: usize = 10;

/// The most that a 64-bit integer takes when encoded.
const MAX_INTEGER: usize = 10;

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
    #[inline]
    pub(in crate::track) fn reduce<'a>(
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

    /// Whether its value for a window changes with which of the events is the newest.
    pub(in crate::track) fn depends_on_order(self) -> bool {
        self == Self::Last
    }

    /// The most that its summary of one slice takes when encoded.
    pub(in crate::track) fn max_encoded(self) -> usize {
        2 + match self {
            // A hash has 58 bits, which take nine bytes.
            Self::Distinct => 2 * MAX_INTEGER + MAX_DISTINCT * 9,
            Self::Sum | Self::Mean => 5 * MAX_INTEGER,
            Self::Min | Self::Max => datum::MAX_ENCODED,
            Self::Last => MAX_INTEGER + datum::MAX_ENCODED,
            Self::Values => MAX_VALUES * datum::MAX_ENCODED,
        }
    }

    /// Its value for a window. Each summary comes after the number of slices between the window's
    /// oldest and its own.
    #[inline]
    pub(super) fn combine<'a>(
        self,
        summaries: impl Iterator<Item = (usize, &'a Summary)>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut distinct = 0;
        let mut total = Total::default();
        let mut chosen = Datum::Null;
        let mut examples = Vec::new();
        for (earlier_slices, summary) in summaries {
            match summary {
                Summary::Distinct(seen) => distinct += seen.unseen_in(earlier_slices),
                Summary::Total(part) => total = total.plus(*part),
                Summary::Min(Kept::Null)
                | Summary::Max(Kept::Null)
                | Summary::Last(_, Kept::Null) => {}
                Summary::Min(kept) if !kept.get().beats(chosen, Ordering::Less) => {}
                Summary::Max(kept) if !kept.get().beats(chosen, Ordering::Greater) => {}
                Summary::Min(kept) | Summary::Max(kept) | Summary::Last(_, kept) => {
                    chosen = kept.get()
                }
                Summary::Values(values) => {
                    for value in values.iter().map(Kept::get) {
                        examples.extend((!examples.contains(&value)).then_some(value));
                    }
                }
            }
        }
        match self {
            Self::Distinct => Ok(Value::Int(distinct.min(MAX_DISTINCT) as i64)),
            Self::Sum => Ok(total.sum()),
            Self::Mean => Ok(total.mean().into()),
            Self::Min | Self::Max | Self::Last => chosen.value(arena),
            Self::Values => {
                let newest = &examples[examples.len().saturating_sub(MAX_VALUES)..];
                arena.try_list(newest.iter().map(|value| value.value(arena)))
            }
        }
    }
}

/// One aggregate of one key in one slice. The order of the variants is part of the stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::track) enum Summary {
    Distinct(Distinct),
    Total(Total),
    Min(Kept),
    Max(Kept),
    /// The newest value, after its time.
    Last(i64, Kept),
    Values(Vec<Kept>),
}

impl Summary {
    #[inline]
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Distinct => Self::Distinct(Distinct::default()),
            Kind::Sum | Kind::Mean => Self::Total(Total::default()),
            Kind::Min => Self::Min(Kept::Null),
            Kind::Max => Self::Max(Kept::Null),
            Kind::Last => Self::Last(i64::MIN, Kept::Null),
            Kind::Values => Self::Values(Vec::new()),
        }
    }

    /// Whether it could be a summary of this kind, as one that was stored need not be.
    pub fn is(&self, kind: Kind) -> bool {
        let is_sound = match self {
            Self::Distinct(seen) => seen.is_sound(),
            Self::Values(values) => values.len() <= MAX_VALUES,
            _ => true,
        };
        is_sound && std::mem::discriminant(self) == std::mem::discriminant(&Self::new(kind))
    }

    /// Gives the value if it is new to a `DISTINCT`, which must then be told where else it occurs.
    #[inline]
    pub fn add(&mut self, datum: Datum<&str>, time: i64) -> Option<u64> {
        match (self, datum) {
            (_, Datum::Null) => {}
            (Self::Distinct(seen), Datum::Int(hash)) => return seen.insert(hash as u64),
            (Self::Total(total), _) => total.add(datum),
            (Self::Min(kept), _) if datum.beats(kept.get(), Ordering::Less) => kept.set(datum),
            (Self::Max(kept), _) if datum.beats(kept.get(), Ordering::Greater) => kept.set(datum),
            (Self::Last(newest, kept), _) if time >= *newest => {
                *newest = time;
                kept.set(datum);
            }
            (Self::Values(values), _)
                if values.len() < MAX_VALUES && values.iter().all(|kept| kept.get() != datum) =>
            {
                values.reserve_exact(1);
                values.push_mut(Kept::Null).set(datum);
            }
            _ => {}
        }
        None
    }

    #[inline]
    pub fn as_distinct(&mut self) -> Option<&mut Distinct> {
        match self {
            Self::Distinct(seen) => Some(seen),
            _ => None,
        }
    }

    #[inline]
    pub fn has_distinct(&self, value: u64) -> bool {
        matches!(self, Self::Distinct(seen) if seen.contains(value))
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Distinct(seen) => seen.heap_bytes(),
            Self::Total(_) => 0,
            Self::Min(kept) | Self::Max(kept) | Self::Last(_, kept) => kept.heap_bytes(),
            Self::Values(values) => {
                let texts: usize = values.iter().map(Kept::heap_bytes).sum();
                allocated(values.capacity() * size_of::<Kept>()) + texts
            }
        }
    }
}

/// Integers are summed apart from floats, so that their sum is exact.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Total {
    count: u64,
    integers: i128,
    floats: Option<f64>,
}

impl Total {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_of_integers_is_exact_and_never_wraps() {
        let arena = Arena::default();
        let mut summary = Summary::new(Kind::Sum);
        let mut sum_after = |number| {
            summary.add(Datum::Int(number), 0);
            Kind::Sum.combine([(0, &summary)].into_iter(), &arena).unwrap().to_string()
        };
        sum_after(i64::MAX);
        assert_eq!(sum_after(i64::MAX), "1.8446744073709552e19");
        assert_eq!(sum_after(-i64::MAX), i64::MAX.to_string());
    }

    #[test]
    fn the_largest_summary_is_within_its_stated_size() {
        for (name, kind) in Kind::NAMED {
            let mut summary = Summary::new(kind);
            let arena = Arena::default();
            for step in 0..12_000 {
                let text = format!("{step}{:x>300}", "");
                let is_numeric = matches!(kind, Kind::Sum | Kind::Mean);
                let number = if step % 2 == 0 { Value::Int(i64::MAX) } else { Value::Float(0.5) };
                let value = if is_numeric { number } else { Value::Text(&text) };
                summary.add(kind.reduce(value, &arena, &mut Vec::new()).unwrap(), i64::MAX);
            }
            let size = postcard::to_stdvec(&summary).unwrap().len();
            assert!(size <= kind.max_encoded(), "{name} takes {size}");
        }
    }
}
