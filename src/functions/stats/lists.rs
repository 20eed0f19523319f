//! Measures of a list of numbers.

use bumpalo::collections::Vec as ArenaVec;

use crate::functions::collection::spread;
use crate::functions::math::number;
use crate::value::{Arena, Result, Value};

/// The median absolute deviation of a normal distribution, in standard deviations.
const MEDIAN_DEVIATION: f64 = 0.674_489_750_196_081_7;

/// The same for its mean absolute deviation.
const MEAN_DEVIATION: f64 = 0.797_884_560_802_865_4;

/// The numbers among the arguments and in their lists. Nothing if there are none.
pub(super) fn numbers<'a>(
    arguments: &[Value<'_>],
    arena: &'a Arena,
) -> Result<Option<&'a mut [f64]>> {
    let most = arguments.iter().map(|it| it.items().map_or(1, <[_]>::len)).sum();
    arena.spend(most)?;
    let mut numbers = ArenaVec::with_capacity_in(most, arena.bump());
    for value in spread(arguments) {
        numbers.push(number(value)?);
    }
    Ok(Some(numbers.into_bump_slice_mut()).filter(|numbers| !numbers.is_empty()))
}

pub(super) fn mean(numbers: &[f64]) -> f64 {
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

pub(super) fn median(numbers: &mut [f64]) -> f64 {
    let is_odd = numbers.len() % 2 == 1;
    let (lower, middle, _) = numbers.select_nth_unstable_by(numbers.len() / 2, f64::total_cmp);
    if is_odd { *middle } else { middle.midpoint(lower.iter().copied().fold(f64::MIN, f64::max)) }
}

pub(super) fn standard_deviation(numbers: &[f64]) -> f64 {
    let mean = mean(numbers);
    let squares: f64 = numbers.iter().map(|number| (number - mean).powi(2)).sum();
    (squares / (numbers.len() - 1).max(1) as f64).sqrt()
}

/// Moves the numbers that reach `least` to the front, and gives those.
pub(super) fn at_least(numbers: &mut [f64], least: f64) -> &mut [f64] {
    let mut kept = 0;
    for position in 0..numbers.len() {
        numbers[kept] = numbers[position];
        kept += usize::from(numbers[kept] >= least);
    }
    &mut numbers[..kept]
}

/// The median, and the median distance from it. Each number is replaced by its distance.
pub(super) fn median_and_deviation(numbers: &mut [f64]) -> (f64, f64) {
    let centre = median(numbers);
    numbers.iter_mut().for_each(|number| *number = (*number - centre).abs());
    (centre, median(numbers))
}

/// Iglewicz and Hoaglin's modified z-score.
pub(super) fn outlier_score(numbers: &mut [f64], value: f64) -> f64 {
    let (centre, deviation) = median_and_deviation(numbers);
    let scales =
        [deviation / MEDIAN_DEVIATION, mean(numbers) / MEAN_DEVIATION, centre.abs() / 10.0];
    (value - centre) / scales.into_iter().find(|scale| *scale > 0.0).unwrap_or(1.0)
}
