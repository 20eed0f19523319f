//! Functions on lists and summaries of numbers.

mod lists;
mod summary;

use self::summary::Distribution;
pub(super) use self::summary::Summary;
use super::collection::spread;
use super::conversion::named;
use super::math::{bin, number};
use super::sketch::held::{Held, Sketch};
use crate::eval::{Omittable, Rest, builtins};
use crate::value::{Arena, Error, Map, Result, Value};

type Given<'a> = Option<Held<'a, Summary>>;

/// Into how many equal bands each name splits the percentiles.
const SPLITS: &[(&str, u8)] = &[("QUARTILE", 4), ("QUINTILE", 5), ("DECILE", 10)];

builtins!(
    /// The average of the numbers, or of the items of lists, that are not null. Null if there are none.
    #[example("MEAN([2, 4, 6, 20])", "8.0")]
    #[effect(Pure)]
    fn MEAN<'a>(numbers: Rest<'a, 1>, arena: &'a Arena) -> Result<Option<f64>> {
        Ok(lists::numbers(numbers.0, arena)?.map(|numbers| lists::mean(numbers)))
    }

    /// Like `MEAN`, for the middle number, or the average of the middle two.
    #[example("MEDIAN([2, 4, 6, 20])", "5.0")]
    #[example("MEDIAN([])", "null")]
    #[effect(Pure)]
    fn MEDIAN<'a>(numbers: Rest<'a, 1>, arena: &'a Arena) -> Result<Option<f64>> {
        Ok(lists::numbers(numbers.0, arena)?.map(lists::median))
    }

    /// Like `MEAN`, for the sample standard deviation. It is 0 for one number.
    #[example("STDDEV([2, 4, 6, 20])", "8.16496580927726")]
    #[effect(Pure)]
    fn STDDEV<'a>(numbers: Rest<'a, 1>, arena: &'a Arena) -> Result<Option<f64>> {
        Ok(lists::numbers(numbers.0, arena)?.map(|numbers| lists::standard_deviation(numbers)))
    }

    /// How far `value` lies above the median of a list, or below it if negative: the modified
    /// z-score, by the median absolute deviation (MAD). Beyond 3.5 is commonly called an outlier.
    ///
    /// If most of the numbers are equal, it uses their mean absolute deviation. If all are, it
    /// counts tenths of that number, or ones if that is 0. Null for an empty list.
    #[example("ROUND(OUTLIER_SCORE([10, 12, 11, 13, 9], 40), 1)", "19.6")]
    #[example("ROUND(OUTLIER_SCORE([10, 10, 10, 10, 20], 40), 1)", "12.0")]
    #[example("OUTLIER_SCORE([10, 10, 10], 40)", "30.0")]
    #[effect(Pure)]
    fn OUTLIER_SCORE<'a>(list: Value<'a>, value: f64, arena: &'a Arena) -> Result<Option<f64>> {
        Ok(lists::numbers(&[list], arena)?.map(|numbers| lists::outlier_score(numbers, value)))
    }

    /// How evenly events come, from the `gaps` between them: their `count`, their median as
    /// `period`, and as `jitter` their median distance from that, as a share of it. Events at
    /// random have a jitter of about 0.7, and a timer has one of 0.
    ///
    /// Gaps of 0 and those under `shortest` are left out, so that a burst counts as one event.
    /// Null if none is left.
    #[example(
        "PERIODICITY([60, 66, 54, 3600, 57])",
        r#"{"count": 5, "period": 60.0, "jitter": 0.1}"#
    )]
    #[example(
        "PERIODICITY([0.1, 30, 0.2, 30], 2)",
        r#"{"count": 2, "period": 30.0, "jitter": 0.0}"#
    )]
    #[example("PERIODICITY([0, 0])", "null")]
    #[effect(Pure)]
    fn PERIODICITY<'a>(
        gaps: Value<'a>,
        shortest: Omittable<f64>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let gaps = lists::numbers(&[gaps], arena)?.unwrap_or_default();
        let gaps = lists::at_least(gaps, shortest.0.unwrap_or(0.0).max(f64::MIN_POSITIVE));
        if gaps.is_empty() {
            return Ok(Value::Null);
        }
        let count = gaps.len() as i64;
        let (period, deviation) = lists::median_and_deviation(gaps);
        let jitter = deviation / period;
        arena.map([("count", count.into()), ("period", period.into()), ("jitter", jitter.into())])
    }

    /// An empty summary of numbers: of the last `window` of them if that is above 0, else of all.
    /// Its measures are exact, and it takes up to 2,097,152 numbers.
    #[example("STATS_MEAN(STATS_ADD(STATS_INIT(2), 2, 4, 6, 20))", "13.0")]
    #[effect(Pure)]
    fn STATS_INIT<'a>(window: Omittable<Option<i64>>, arena: &'a Arena) -> Result<Value<'a>> {
        let window = window.0.flatten().filter(|size| *size > 0).map(|size| size as usize);
        Summary::with_window(window).add(std::iter::empty(), arena)
    }

    /// The summary with the numbers, or the items of lists, that are not null. A null summary
    /// starts empty.
    #[example("STATS_SUM(STATS_ADD(null, [22, 80], '1.5'))", "103.5")]
    #[refused("STATS_ADD(5, 1)", "expected a summary")]
    #[effect(Pure)]
    fn STATS_ADD<'a>(summary: Given<'a>, numbers: Rest<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let empty = Summary::default();
        summary.map_or(&empty, |held| held.0).add(spread(numbers.0).map(number), arena)
    }

    /// One summary, without a window, of what a list of them covers. Null if there are none.
    #[example("STATS_MEAN(STATS_MERGE([STATS_ADD(null, 1, 2), STATS_ADD(null, 9)]))", "4.0")]
    #[effect(Pure)]
    fn STATS_MERGE<'a>(summaries: Value<'a>, arena: &'a Arena) -> Result<Option<Value<'a>>> {
        let summaries = Summary::all_in(&summaries)?;
        let numbers = summaries.iter().flat_map(|summary| summary.numbers()).map(Ok);
        (!summaries.is_empty()).then(|| Summary::default().add(numbers, arena)).transpose()
    }

    /// How many numbers a summary covers. This and the other measures are floats, and NaN for null.
    #[example("STATS_COUNT(STATS_ADD(null, 2, 4, 6, 20))", "4.0")]
    #[effect(Pure)]
    fn STATS_COUNT<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.count)
    }

    /// The total.
    #[example("STATS_SUM(STATS_ADD(null, 2, 4, 6, 20))", "32.0")]
    #[effect(Pure)]
    fn STATS_SUM<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.sum)
    }

    /// The average.
    #[example("STATS_MEAN(STATS_ADD(null, 2, 4, 6, 20))", "8.0")]
    #[effect(Pure)]
    fn STATS_MEAN<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.sum / of.count)
    }

    /// The lowest number.
    #[example("STATS_MIN(STATS_ADD(null, 2, 4, 6, 20))", "2.0")]
    #[effect(Pure)]
    fn STATS_MIN<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::min)
    }

    /// The highest number.
    #[example("STATS_MAX(STATS_ADD(null, 2, 4, 6, 20))", "20.0")]
    #[effect(Pure)]
    fn STATS_MAX<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::max)
    }

    /// The sample variance, which divides by n - 1. It is 0 for one number.
    #[example("STATS_VARIANCE(STATS_ADD(null, 2, 4, 6, 20))", "66.66666666666667")]
    #[effect(Pure)]
    fn STATS_VARIANCE<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::variance)
    }

    /// The variance that divides by n.
    #[example("STATS_POPULATION_VARIANCE(STATS_ADD(null, 2, 4, 6, 20))", "50.0")]
    #[effect(Pure)]
    fn STATS_POPULATION_VARIANCE<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::population_variance)
    }

    /// The square root of the sample variance.
    #[example("STATS_SD(STATS_ADD(null, 2, 4, 6, 20))", "8.16496580927726")]
    #[effect(Pure)]
    fn STATS_SD<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.variance().sqrt())
    }

    /// The n-th root of the product.
    #[example("STATS_GEOMETRIC_MEAN(STATS_ADD(null, 2, 4, 6, 20))", "5.566315367427482")]
    #[effect(Pure)]
    fn STATS_GEOMETRIC_MEAN<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| (of.sum_of_logs / of.count).exp())
    }

    /// The square root of the average square.
    #[example("STATS_QUADRATIC_MEAN(STATS_ADD(null, 2, 4, 6, 20))", "10.677078252031311")]
    #[effect(Pure)]
    fn STATS_QUADRATIC_MEAN<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| (of.sum_of_squares / of.count).sqrt())
    }

    /// The total of the natural logarithms.
    #[example("STATS_SUM_LOGS(STATS_ADD(null, 2, 4, 6, 20))", "6.866933284461882")]
    #[effect(Pure)]
    fn STATS_SUM_LOGS<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.sum_of_logs)
    }

    /// The total of the squares.
    #[example("STATS_SUM_SQUARES(STATS_ADD(null, 2, 4, 6, 20))", "456.0")]
    #[effect(Pure)]
    fn STATS_SUM_SQUARES<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, |of| of.sum_of_squares)
    }

    /// The asymmetry, corrected for bias. It is NaN under three numbers.
    #[example("STATS_SKEWNESS(STATS_ADD(null, 2, 4, 6, 20))", "1.7636326148038877")]
    #[effect(Pure)]
    fn STATS_SKEWNESS<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::skewness)
    }

    /// The excess kurtosis, corrected for bias. It is NaN under four numbers.
    #[example("STATS_KURTOSIS(STATS_ADD(null, 2, 4, 6, 20))", "3.228")]
    #[effect(Pure)]
    fn STATS_KURTOSIS<'a>(summary: Given<'a>, arena: &'a Arena) -> Result<f64> {
        measure(summary, arena, Distribution::kurtosis)
    }

    /// The value at `percent`, from 0 to 100, of the way through the numbers. Its rank is
    /// p(n + 1) counted from 1 in a summary with a window, and p(n - 1) counted from 0 in one
    /// without, as in Metron. Between two numbers it is interpolated.
    #[example("STATS_PERCENTILE(STATS_ADD(null, 2, 4, 6, 20), 75)", "9.5")]
    #[example("STATS_PERCENTILE(STATS_ADD(STATS_INIT(10), 2, 4, 6, 20), 75)", "16.5")]
    #[effect(Pure)]
    fn STATS_PERCENTILE<'a>(
        summary: Given<'a>,
        percent: Option<f64>,
        arena: &'a Arena,
    ) -> Result<f64> {
        let Some((summary, percent)) = summary.zip(percent) else { return Ok(f64::NAN) };
        summary.0.distribution(arena)?.percentile(percent)
    }

    /// Like `BIN`, with percentiles of the summary as bounds. `splits` is a list of percents, or
    /// `QUARTILE` (the default), `QUINTILE` or `DECILE`. It is -1 for a null or empty summary.
    #[example("STATS_BIN(STATS_ADD(null, 2, 4, 6, 20), 7)", "2")]
    #[example("STATS_BIN(STATS_ADD(null, 2, 4, 6, 20), 19, [10, 95])", "2")]
    #[effect(Pure)]
    fn STATS_BIN<'a>(
        summary: Given<'a>,
        value: Value<'a>,
        splits: Omittable<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<i64> {
        let distribution = summary.map(|held| held.0.distribution(arena)).transpose()?;
        let Some(of) = distribution.filter(|of| of.count > 0.0) else { return Ok(-1) };
        match splits.0.unwrap_or("QUARTILE".into()) {
            Value::Null => Ok(-1),
            Value::List(percents) | Value::Set(percents) => {
                bin(value, percents.iter().map(|percent| of.percentile(number(*percent)?)))
            }
            name => {
                let bands = *named(name, SPLITS)?;
                let percent = |band| 100.0 * f64::from(band) / f64::from(bands);
                bin(value, (1..bands).map(|band| of.percentile(percent(band))))
            }
        }
    }

    /// The bits of entropy in a map of counts, such as a multiset.
    #[example("IT_ENTROPY({'ssh': 3, 'rdp': 1})", "0.8112781244591328")]
    #[effect(Pure)]
    fn IT_ENTROPY<'a>(tally: &'a Map<'a>) -> Result<f64> {
        let counts = tally.iter().map(|&(_, value)| {
            let count = value.as_float().filter(|count| *count >= 0.0);
            count.ok_or_else(|| Error::expected("a count", value))
        });
        let total = counts.clone().sum::<Result<f64>>()?;
        let shares = counts.flatten().map(|count| count / total).filter(|share| *share > 0.0);
        Ok(shares.fold(0.0, |entropy, share| entropy - share * share.log2()))
    }
);

fn measure(summary: Given<'_>, arena: &Arena, of: fn(&Distribution) -> f64) -> Result<f64> {
    summary.map_or(Ok(f64::NAN), |held| held.0.distribution(arena).map(of))
}
