//! Functions on numbers.

use std::cmp::Ordering;

use super::collection::order::{self, Scale};
use super::collection::{or_empty, spread};
use super::sketch::held::Sketch;
use super::stats::Summary;
use crate::eval::{Omittable, Rest, builtins};
use crate::value::{Arena, Error, List, Result, Value, fail};

/// From here on, every float is a whole number.
const ALWAYS_WHOLE: f64 = (1_u64 << 52) as f64;

builtins!(
    /// The number without its sign. This and the other functions of one number give a float, which
    /// is NaN for null.
    #[example("ABS(-7)", "7.0")]
    #[refused("ABS('seven')", "expected a number")]
    #[effect(Pure)]
    fn ABS(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::abs)
    }

    /// The nearest whole number at or above `number`.
    #[example("CEILING(1.2)", "2.0")]
    #[effect(Pure)]
    fn CEILING(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::ceil)
    }

    /// The nearest whole number at or below `number`.
    #[example("FLOOR(-1.2)", "-2.0")]
    #[effect(Pure)]
    fn FLOOR(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::floor)
    }

    /// The nearest whole number, or the nearest with `digits` decimals. Halves go up.
    #[example("ROUND(-2.5)", "-2.0")]
    #[example("ROUND(1.005, 2)", "1.01")]
    #[example("ROUND(1250, -2)", "1300.0")]
    #[effect(Pure)]
    fn ROUND(number: Option<f64>, digits: Omittable<Option<i64>>) -> f64 {
        number.map_or(f64::NAN, |number| round(number, digits.0.flatten().unwrap_or(0)))
    }

    /// The square root, which is NaN below zero.
    #[example("SQRT(16)", "4.0")]
    #[effect(Pure)]
    fn SQRT(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::sqrt)
    }

    /// e to the power of `number`.
    #[example("EXP(1)", "2.718281828459045")]
    #[effect(Pure)]
    fn EXP(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::exp)
    }

    /// The logarithm to base e.
    #[example("LN(10)", "2.302585092994046")]
    #[effect(Pure)]
    fn LN(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::ln)
    }

    /// The logarithm to base 10.
    #[example("LOG10(1000)", "3.0")]
    #[effect(Pure)]
    fn LOG10(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::log10)
    }

    /// The logarithm to base 2.
    #[example("LOG2(1024)", "10.0")]
    #[effect(Pure)]
    fn LOG2(number: Option<f64>) -> f64 {
        number.map_or(f64::NAN, f64::log2)
    }

    /// The sine.
    #[example("SIN(1)", "0.8414709848078965")]
    #[effect(Pure)]
    fn SIN(radians: Option<f64>) -> f64 {
        radians.map_or(f64::NAN, f64::sin)
    }

    /// The cosine.
    #[example("COS(1)", "0.5403023058681398")]
    #[effect(Pure)]
    fn COS(radians: Option<f64>) -> f64 {
        radians.map_or(f64::NAN, f64::cos)
    }

    /// The tangent.
    #[example("TAN(1)", "1.5574077246549023")]
    #[effect(Pure)]
    fn TAN(radians: Option<f64>) -> f64 {
        radians.map_or(f64::NAN, f64::tan)
    }

    /// Tells whether `number` is NaN.
    #[example("IS_NAN(0.0 / 0)", "true")]
    #[effect(Pure)]
    fn IS_NAN(number: f64) -> bool {
        number.is_nan()
    }

    /// The largest of the values, of the items of a list, or of what a summary has seen. Nulls are
    /// skipped, and the order is that of `SORT`.
    #[example("MAX(3, 4.5)", "4.5")]
    #[example("MAX(['c2', 'tor', null])", r#""tor""#)]
    #[effect(Pure)]
    fn MAX<'a>(values: Rest<'a, 1>, arena: &'a Arena) -> Result<Value<'a>> {
        extreme(values.0, Ordering::Greater, arena)
    }

    /// Like `MAX`, for the smallest.
    #[example("MIN(100, 6 * 25)", "100")]
    #[effect(Pure)]
    fn MIN<'a>(values: Rest<'a, 1>, arena: &'a Arena) -> Result<Value<'a>> {
        extreme(values.0, Ordering::Less, arena)
    }

    /// The total of the numbers, or of the items of a list, as `+` adds them. Null counts as 0.
    #[example("SUM([1200, '34', null])", "1234")]
    #[example("SUM(1, 2.5)", "3.5")]
    #[refused("SUM(9223372036854775807, 1)", "overflows")]
    #[effect(Pure)]
    fn SUM<'a>(values: Rest<'a, 1>) -> Result<Value<'a>> {
        spread(values.0).try_fold(Value::Int(0), |total, item| {
            match (total, item.as_number().unwrap_or(item)) {
                (Value::Int(total), Value::Int(item)) => match total.checked_add(item) {
                    Some(total) => Ok(Value::Int(total)),
                    None => fail!("the total overflows 64 bits"),
                },
                (_, item) => Ok(Value::Float(number(total)? + number(item)?)),
            }
        })
    }

    /// The position, from 0, of the first of the ascending `bounds` that is at least `value`; past
    /// the last, how many there are. It is -1 if `value` is no number or there are no bounds.
    #[example("BIN(443, [10, 100, 1000])", "2")]
    #[refused("BIN(50, [10, 5])", "ascending")]
    #[effect(Pure)]
    fn BIN<'a>(value: Value<'a>, bounds: Option<&'a List<'a>>) -> Result<i64> {
        bin(value, or_empty(bounds).iter().map(|bound| number(*bound)))
    }
);

/// The value as a float, or an error.
#[inline]
pub(super) fn number(value: Value<'_>) -> Result<f64> {
    value.as_float().ok_or_else(|| Error::expected("a number", value))
}

/// What `BIN` gives. Every bound is checked, so that bad ones fail for every value.
pub(super) fn bin(value: Value<'_>, bounds: impl Iterator<Item = Result<f64>>) -> Result<i64> {
    let value = value.as_float();
    let (mut previous, mut position) = (None, 0);
    for bound in bounds {
        let bound = bound?;
        if previous.is_some_and(|previous| previous > bound) {
            fail!("the bounds must be ascending");
        }
        previous = Some(bound);
        position += i64::from(!value.is_some_and(|value| value <= bound));
    }
    Ok(value.and(previous).map_or(-1, |_| position))
}

#[inline]
fn round(number: f64, digits: i64) -> f64 {
    let power = 10_f64.powi(digits.unsigned_abs().min(308) as i32);
    let scaled = if digits < 0 { number / power } else { number * power };
    let unscale = |scaled: f64| if digits < 0 { scaled * power } else { scaled / power };
    if scaled.abs() >= ALWAYS_WHOLE {
        return number;
    }
    // The half is found at the number's own scale, where 1.005 is one; 1.005 * 100 falls short.
    let below = scaled.floor();
    unscale(below + f64::from(number >= unscale(below + 0.5)))
}

#[inline]
fn extreme<'a>(arguments: &'a [Value<'a>], side: Ordering, arena: &Arena) -> Result<Value<'a>> {
    if let [summary @ Value::Opaque(_)] = arguments {
        let numbers = Summary::held_by(*summary)?.distribution(arena)?;
        return Ok(if side.is_gt() { numbers.max() } else { numbers.min() }.into());
    }
    let values = spread(arguments);
    let scale = Scale::of(values.clone());
    let (mut best, mut best_place) = (Value::Null, Value::Null);
    for value in values {
        let place = scale.place(value)?;
        if best.is_null() || order::compare(place, best_place) == side {
            best = value;
            best_place = place;
        }
    }
    Ok(best)
}
