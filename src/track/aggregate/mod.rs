//! The aggregates: what each needs of an event, remembers of a slice, and makes of a window.

mod distinct;
mod moments;
mod quantiles;
mod sequence;
mod summary;

pub(crate) use distinct::MAX_DISTINCT;
pub(super) use moments::Total;
pub(super) use sequence::MAX_STEPS;
pub(super) use summary::Summary;
pub(crate) use summary::{MAX_GAPS, MAX_VALUES};

use super::datum::{self, Datum};
use super::identity;
use crate::value::{Arena, Error, Result, Value};

/// How many earlier windows `HISTORY` gives.
pub(crate) const MAX_HISTORY: usize = 1000;

/// The most that a 64-bit integer takes when encoded.
const MAX_INTEGER: usize = 10;

/// Every aggregate but `COUNT()`, which each window has anyway.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Distinct,
    Sum,
    Min,
    Max,
    Mean,
    Last,
    Values,
    First,
    This,
    Previous,
    New,
    Age,
    StdDev,
    /// At this percent.
    Percentile(f64),
    Gaps,
    /// Of this many conditions.
    Sequence(usize),
    /// Of the aggregate at `column`, or else of `COUNT()`, over this many windows.
    History {
        column: Option<usize>,
        windows: i64,
    },
}

/// How a condition depends on the order of a window's events, which decides what a late one checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependence {
    #[default]
    None,
    /// On where the window ends.
    End,
    /// On the event with which it ends.
    Event,
}

impl Kind {
    /// As much of a value as this aggregate needs. `scratch` is left as it was.
    #[inline]
    pub(super) fn reduce<'a>(
        self,
        value: Value<'a>,
        arena: &'a Arena,
        scratch: &mut Vec<u8>,
    ) -> Result<Datum<&'a str>> {
        let reduced = match (self, value) {
            (_, Value::Null) => value,
            (Self::Distinct | Self::New, _) => Value::Int(identity::hash(value, arena, scratch)?),
            (Self::Min | Self::Max, Value::Text(_)) => value.as_number().unwrap_or(value),
            _ if !self.is_numeric() => value,
            (_, Value::Text("")) => Value::Null,
            _ => value.as_number().ok_or_else(|| Error::expected("a number", value))?,
        };
        Datum::of(reduced, arena)
    }

    /// Whether it gives a number for the window as a whole.
    #[inline]
    pub(super) fn is_numeric(self) -> bool {
        use Kind::*;
        matches!(self, Distinct | Sum | Min | Max | Mean | StdDev | Percentile(_))
    }

    pub(super) fn dependence(self) -> Dependence {
        use Kind::*;
        match self {
            Distinct | Sum | Min | Max | Values | Sequence(_) => Dependence::None,
            Mean | Last | First | Age | StdDev | Percentile(_) | Gaps | History { .. } => {
                Dependence::End
            }
            This | Previous | New => Dependence::Event,
        }
    }

    /// The most that it adds to one stored record.
    pub(super) fn max_encoded(self) -> usize {
        2 + match self {
            // An entry has 59 bits, which take nine bytes.
            Self::Distinct | Self::New => 2 * MAX_INTEGER + MAX_DISTINCT * 9,
            Self::Sum | Self::Mean | Self::StdDev | Self::Age => 5 * MAX_INTEGER,
            Self::Min | Self::Max | Self::This => datum::MAX_ENCODED,
            Self::Last | Self::First => MAX_INTEGER + datum::MAX_ENCODED,
            Self::Previous => 2 * (MAX_INTEGER + datum::MAX_ENCODED),
            Self::Values => MAX_VALUES * datum::MAX_ENCODED,
            Self::Percentile(_) => quantiles::MAX_ENTRIES * 2 * MAX_INTEGER,
            Self::Gaps => (MAX_GAPS + 1) * MAX_INTEGER,
            Self::Sequence(_) => (sequence::MAX_EVENTS + 1) * (MAX_INTEGER + 1),
            Self::History { .. } => 2 * MAX_HISTORY * 3 * MAX_INTEGER,
        }
    }
}

/// One of each kind, with `VALUES` last.
#[cfg(test)]
pub(super) const KINDS: [Kind; 17] = {
    use Kind::*;
    let history = History { column: Some(0), windows: 5 };
    [
        Distinct,
        Sum,
        Min,
        Max,
        Mean,
        Last,
        First,
        This,
        Previous,
        New,
        Age,
        StdDev,
        Percentile(90.0),
        Gaps,
        Sequence(3),
        history,
        Values,
    ]
};
