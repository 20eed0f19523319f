//! What a slice remembers of its events' values, and what a window makes of its slices.

use std::cmp::Ordering;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Kind;
use super::distinct::{Distinct, MAX_DISTINCT};
use super::moments::{Spread, Total};
use super::quantiles::{Quantiles, percentile};
use super::sequence::Sequence;
use crate::track::allocated;
use crate::track::datum::{Datum, Kept};
use crate::value::{Arena, Result, Value};

/// How many examples `VALUES` keeps.
pub(crate) const MAX_VALUES: usize = 10;

/// How many of the newest gaps `GAPS` gives.
pub(crate) const MAX_GAPS: usize = 100;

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
    First(i64, Kept),
    /// The two newest events, oldest first, with their values even if those are null.
    Previous(Vec<(i64, Kept)>),
    Spread(Spread),
    Quantiles(Quantiles),
    /// Those of the newest events, ascending.
    Times(VecDeque<i64>),
    Sequence(Sequence),
    /// For an aggregate that is not made of slices.
    Empty,
}

/// The contents of each of `summaries`, which are all of one variant.
macro_rules! each {
    ($summaries:expr, $pattern:pat => $contents:expr) => {
        $summaries.filter_map(|(_, summary)| match summary {
            $pattern => Some($contents),
            _ => None,
        })
    };
}

impl Kind {
    /// Its value for a window. Each summary comes after the number of slices between the window's
    /// oldest and its own. `this` is the time and the value of the event that is being added.
    #[inline]
    pub(in crate::track) fn combine<'a>(
        self,
        summaries: impl DoubleEndedIterator<Item = (usize, &'a Summary)>,
        this: impl FnOnce() -> Option<(i64, Datum<&'a str>)>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let is_known = |value: &Datum<&str>| *value != Datum::Null;
        let chosen = match self {
            Self::Distinct => {
                let unseen = summaries.map(|(earlier_slices, summary)| match summary {
                    Summary::Distinct(seen) => seen.unseen_in(earlier_slices),
                    _ => 0,
                });
                return Ok(Value::Int(unseen.sum::<usize>().min(MAX_DISTINCT) as i64));
            }
            Self::Sum | Self::Mean => {
                let total =
                    each!(summaries, Summary::Total(it) => it).fold(Total::default(), Total::plus);
                return Ok(if self == Self::Sum { total.sum() } else { total.mean().into() });
            }
            Self::Values => {
                return examples(each!(summaries, Summary::Values(it) => it).flatten(), arena);
            }
            Self::Gaps => return gaps(each!(summaries, Summary::Times(it) => it).flatten(), arena),
            Self::Min | Self::Max => {
                let side = if self == Self::Min { Ordering::Less } else { Ordering::Greater };
                let extremes = each!(summaries, Summary::Min(it) | Summary::Max(it) => it.get());
                extremes
                    .filter(is_known)
                    .reduce(|best, it| if it.beats(best, side) { it } else { best })
            }
            Self::First => each!(summaries, Summary::First(_, it) => it.get()).find(is_known),
            Self::Last => each!(summaries, Summary::Last(_, it) => it.get()).rfind(is_known),
            Self::This => this().map(|(_, value)| value),
            Self::Previous => this().and_then(|(now, _)| {
                let events = each!(summaries, Summary::Previous(it) => it).flatten().rev();
                let mut events = events.skip_while(|(time, _)| *time > now).peekable();
                events.next_if(|(time, _)| *time == now);
                events.next().map(|(_, value)| value.get())
            }),
            Self::New => Some(Datum::Bool(match this() {
                Some((_, Datum::Int(hash))) => {
                    each!(summaries, Summary::Distinct(it) => it.occurrences(hash as u64))
                        .sum::<usize>()
                        <= 1
                }
                _ => false,
            })),
            Self::StdDev => {
                let spread = each!(summaries, Summary::Spread(it) => it)
                    .fold(Spread::default(), Spread::plus);
                spread.standard_deviation().map(Datum::Float)
            }
            Self::Percentile(percent) => {
                percentile(each!(summaries, Summary::Quantiles(it) => it), percent)
                    .map(Datum::Float)
            }
            Self::Sequence(steps) => {
                let slices = each!(summaries, Summary::Sequence(it) => it);
                Some(Datum::Bool(slices.fold(0, |step, slice| slice.advance(step)) >= steps))
            }
            Self::Age | Self::History { .. } => unreachable!("a key's header has them"),
        };
        chosen.unwrap_or_default().value(arena)
    }
}

fn examples<'a>(values: impl Iterator<Item = &'a Kept>, arena: &'a Arena) -> Result<Value<'a>> {
    let mut examples = Vec::with_capacity(MAX_VALUES);
    for value in values.map(Kept::get) {
        examples.extend((!examples.contains(&value)).then_some(value));
        if examples.len() == MAX_VALUES {
            break;
        }
    }
    arena.try_list(examples.iter().map(|value| value.value(arena)))
}

fn gaps<'a>(
    times: impl DoubleEndedIterator<Item = &'a i64>,
    arena: &'a Arena,
) -> Result<Value<'a>> {
    let mut newest_first = [0; MAX_GAPS + 1];
    let count =
        newest_first.iter_mut().zip(times.rev()).map(|(place, time)| *place = *time).count();
    let pairs = newest_first[..count].array_windows().rev();
    arena
        .list(pairs.map(|[later, earlier]| Value::Float(later.wrapping_sub(*earlier) as f64 / 1e6)))
}

impl Summary {
    #[inline]
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Distinct | Kind::New => Self::Distinct(Distinct::default()),
            Kind::Sum | Kind::Mean => Self::Total(Total::default()),
            Kind::Min => Self::Min(Kept::Null),
            Kind::Max => Self::Max(Kept::Null),
            Kind::Last => Self::Last(i64::MIN, Kept::Null),
            Kind::Values => Self::Values(Vec::new()),
            Kind::First => Self::First(i64::MAX, Kept::Null),
            Kind::Previous => Self::Previous(Vec::new()),
            Kind::StdDev => Self::Spread(Spread::default()),
            Kind::Percentile(_) => Self::Quantiles(Quantiles::default()),
            Kind::Gaps => Self::Times(VecDeque::new()),
            Kind::Sequence(_) => Self::Sequence(Sequence::default()),
            Kind::This | Kind::Age | Kind::History { .. } => Self::Empty,
        }
    }

    /// Whether it could be a summary of this kind, as one that was stored need not be.
    pub fn is(&self, kind: Kind) -> bool {
        let is_sound = match self {
            Self::Distinct(seen) => seen.is_sound(),
            Self::Values(values) => values.len() <= MAX_VALUES,
            Self::Previous(events) => events.len() <= 2,
            Self::Quantiles(numbers) => numbers.is_sound(),
            Self::Times(times) => times.len() <= MAX_GAPS + 1,
            Self::Sequence(events) => events.is_sound(),
            _ => true,
        };
        is_sound && std::mem::discriminant(self) == std::mem::discriminant(&Self::new(kind))
    }

    /// Gives the value if it is new to a `DISTINCT`, which must then be told where else it occurs.
    /// Of events with one time, the one that is added later is the newer.
    #[inline]
    pub fn add(&mut self, datum: Datum<&str>, time: i64) -> Option<u64> {
        match (self, datum) {
            (Self::Previous(events), _) => add_to_newest_two(events, time, datum),
            (Self::Times(times), _) => add_to_newest_times(times, time),
            (_, Datum::Null) => {}
            (Self::Distinct(seen), Datum::Int(hash)) => return seen.insert(hash as u64),
            (Self::Total(total), _) => total.add(datum),
            (Self::Min(kept), _) if datum.beats(kept.get(), Ordering::Less) => kept.set(datum),
            (Self::Max(kept), _) if datum.beats(kept.get(), Ordering::Greater) => kept.set(datum),
            (Self::Last(newest, kept), _) if time >= *newest => {
                *newest = time;
                kept.set(datum);
            }
            (Self::First(oldest, kept), _) if time < *oldest => {
                *oldest = time;
                kept.set(datum);
            }
            (Self::Values(values), _)
                if values.len() < MAX_VALUES && values.iter().all(|kept| kept.get() != datum) =>
            {
                values.reserve_exact(1);
                values.push_mut(Kept::Null).set(datum);
            }
            (Self::Spread(spread), _) => spread.add(datum.float()?),
            (Self::Quantiles(numbers), _) => numbers.add(datum.float()?),
            (Self::Sequence(events), Datum::Int(met @ 1..)) => events.add(time, met as u8),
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
            Self::Total(_) | Self::Spread(_) | Self::Empty => 0,
            Self::Min(kept) | Self::Max(kept) | Self::Last(_, kept) | Self::First(_, kept) => {
                kept.heap_bytes()
            }
            Self::Values(values) => {
                let texts: usize = values.iter().map(Kept::heap_bytes).sum();
                allocated(values.capacity() * size_of::<Kept>()) + texts
            }
            Self::Previous(events) => {
                let texts: usize = events.iter().map(|(_, kept)| kept.heap_bytes()).sum();
                allocated(events.capacity() * size_of::<(i64, Kept)>()) + texts
            }
            Self::Quantiles(numbers) => numbers.heap_bytes(),
            Self::Times(times) => allocated(times.capacity() * size_of::<i64>()),
            Self::Sequence(events) => events.heap_bytes(),
        }
    }
}

fn add_to_newest_two(events: &mut Vec<(i64, Kept)>, time: i64, value: Datum<&str>) {
    if events.len() < 2 {
        events.reserve_exact(1);
        events.insert(0, (time, Kept::Null));
    }
    // The oldest gives up its place, and its buffer.
    let (oldest, kept) = &mut events[0];
    if time >= *oldest {
        *oldest = time;
        kept.set(value);
        if events.get(1).is_some_and(|(other, _)| time >= *other) {
            events.swap(0, 1);
        }
    }
}

fn add_to_newest_times(times: &mut VecDeque<i64>, time: i64) {
    match times.back() {
        Some(newest) if time < *newest => {
            times.insert(times.partition_point(|it| *it <= time), time)
        }
        _ => times.push_back(time),
    }
    if times.len() > MAX_GAPS + 1 {
        times.pop_front();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::track::aggregate::KINDS;

    #[test]
    fn a_sum_of_integers_is_exact_and_never_wraps() {
        let arena = Arena::default();
        let mut summary = Summary::new(Kind::Sum);
        let mut sum_after = |number| {
            summary.add(Datum::Int(number), 0);
            Kind::Sum.combine([(0, &summary)].into_iter(), || None, &arena).unwrap().to_string()
        };
        sum_after(i64::MAX);
        assert_eq!(sum_after(i64::MAX), "1.8446744073709552e19");
        assert_eq!(sum_after(-i64::MAX), i64::MAX.to_string());
    }

    #[test]
    fn the_largest_summary_is_within_its_stated_size() {
        for kind in KINDS {
            let mut summary = Summary::new(kind);
            let arena = Arena::default();
            for step in 0..12_000 {
                let text = format!("{step}{:x>500}", "");
                let value = match (kind, step % 2) {
                    (Kind::Percentile(_), _) => Value::Float(1.04_f64.powi(step)),
                    (Kind::Sum | Kind::Mean | Kind::StdDev | Kind::Sequence(_), 0) => {
                        Value::Int(i64::MAX)
                    }
                    (Kind::Sum | Kind::Mean | Kind::StdDev, _) => Value::Float(0.5),
                    (Kind::Last | Kind::First | Kind::Previous | Kind::Values, _) => {
                        arena.list([arena.text(&text).unwrap().into()]).unwrap()
                    }
                    _ => Value::Text(&text),
                };
                summary.add(kind.reduce(value, &arena, &mut Vec::new()).unwrap(), i64::MAX - 1);
            }
            let size = postcard::to_stdvec(&summary).unwrap().len();
            assert!(size <= kind.max_encoded() && summary.is(kind), "{kind:?} takes {size}");
        }
    }
}
