//! Functions on sketches: small stand-ins for many values. Adding to one gives a new one, and the
//! same values always give the same sketch.

mod bloom;
mod estimator;
pub(super) mod held;
mod sample;

use siphasher::sip::SipHasher13;

use self::bloom::Bloom;
use self::estimator::Estimator;
use self::held::{Held, Sketch};
use self::sample::Sample;
use super::collection::spread;
use crate::eval::{Omittable, Rest, builtins};
use crate::value::{Arena, Result, Value};

builtins!(
    /// An empty Bloom filter, which is wrong about a share `error_rate` (0.01 by default) of absent
    /// values once it holds `capacity` (100,000 by default). It may take up to 16 MiB.
    ///
    /// Like the other sketches and the summaries, it can be passed between functions and kept in a
    /// `let` or a `const`, but not written to an event.
    #[example("BLOOM_EXISTS(BLOOM_INIT(1000, 0.001), 'tor')", "false")]
    #[refused("BLOOM_INIT(1000000000)", "16 MiB")]
    #[effect(Pure)]
    fn BLOOM_INIT<'a>(
        capacity: Omittable<Option<i64>>,
        error_rate: Omittable<Option<f64>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        Bloom::new(capacity.0.flatten(), error_rate.0.flatten())?.into_value(arena)
    }

    /// The filter with the values, or the items of lists, that are not null. A null filter starts
    /// empty.
    #[example("BLOOM_EXISTS(BLOOM_ADD(null, ['c2', 'tor']), 'tor')", "true")]
    #[effect(Pure)]
    fn BLOOM_ADD<'a>(
        filter: Option<Held<'a, Bloom>>,
        values: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut filter =
            filter.map_or_else(|| Bloom::new(None, None), |held| Ok(held.0.clone()))?;
        let fingerprints = spread(values.0).map(|value| fingerprint(value, arena));
        filter.insert(fingerprints.collect::<Result<_>>()?, arena)?;
        filter.into_value(arena)
    }

    /// False if `value` was certainly never added, and true if it probably was.
    #[example("BLOOM_EXISTS(BLOOM_ADD(null, 443), '443')", "true")]
    #[effect(Pure)]
    fn BLOOM_EXISTS<'a>(
        filter: Held<'a, Bloom>,
        value: Value<'a>,
        arena: &'a Arena,
    ) -> Result<bool> {
        Ok(!value.is_null() && filter.0.contains(fingerprint(value, arena)?))
    }

    /// The union of a list of filters of equal capacity and error rate. Null if there are none.
    #[example("BLOOM_EXISTS(BLOOM_MERGE([BLOOM_ADD(null, 'c2'), BLOOM_INIT()]), 'c2')", "true")]
    #[refused("BLOOM_MERGE([BLOOM_INIT(10), BLOOM_INIT(1000)])", "differ")]
    #[effect(Pure)]
    fn BLOOM_MERGE<'a>(filters: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let filters = Bloom::all_in(&filters)?;
        let Some((&first, others)) = filters.split_first() else { return Ok(Value::Null) };
        let mut union = first.clone();
        others.iter().try_for_each(|other| union.merge(other, arena))?;
        union.into_value(arena)
    }

    /// An empty HyperLogLog estimator of the number of distinct values. Its error is about
    /// 1.04 / √2^`precision`: 0.8% for the default of 14. The precision is from 4 to 32 and counts
    /// up to 18. Up to 128 values are counted one by one, whatever the `sparse_precision`.
    #[example("HLLP_CARDINALITY(HLLP_INIT(12))", "0")]
    #[refused("HLLP_INIT(2)", "precision")]
    #[effect(Pure)]
    fn HLLP_INIT<'a>(
        precision: Omittable<Option<i64>>,
        sparse_precision: Omittable<Option<i64>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        Estimator::new(precision.0.flatten(), sparse_precision.0.flatten())?.into_value(arena)
    }

    /// The estimator with the values, or the items of lists, that are not null. A null estimator
    /// starts empty.
    #[example("HLLP_CARDINALITY(HLLP_ADD(null, 'ana', 'bo'))", "2")]
    #[effect(Pure)]
    fn HLLP_ADD<'a>(
        estimator: Option<Held<'a, Estimator>>,
        values: Rest<'a, 1>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut estimator =
            estimator.map_or_else(|| Estimator::new(None, None), |held| Ok(held.0.clone()))?;
        for value in spread(values.0) {
            estimator.insert(fingerprint(value, arena)?);
        }
        estimator.into_value(arena)
    }

    /// About how many distinct values were added; 0 for null.
    #[example("HLLP_CARDINALITY(HLLP_ADD(null, [22, 80, 22]))", "2")]
    #[effect(Pure)]
    fn HLLP_CARDINALITY<'a>(estimator: Option<Held<'a, Estimator>>) -> usize {
        estimator.map_or(0, |estimator| estimator.0.estimate())
    }

    /// The union of a list of estimators of equal precision. Null if there are none.
    #[example("HLLP_CARDINALITY(HLLP_MERGE([HLLP_ADD(null, 22), HLLP_ADD(null, 80)]))", "2")]
    #[refused("HLLP_MERGE([HLLP_INIT(10), HLLP_INIT(12)])", "differ")]
    #[effect(Pure)]
    fn HLLP_MERGE<'a>(estimators: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let estimators = Estimator::all_in(&estimators)?;
        let Some((&first, others)) = estimators.split_first() else { return Ok(Value::Null) };
        let mut union = first.clone();
        others.iter().try_for_each(|other| union.merge(other))?;
        union.into_value(arena)
    }

    /// An empty sample, which keeps up to `size` values (1,024 by default), each as likely as any
    /// other. The draw is the same on every run.
    #[example("LENGTH(SAMPLE_GET(SAMPLE_ADD(SAMPLE_INIT(2), [22, 80, 443])))", "2")]
    #[refused("SAMPLE_INIT(0)", "at least 1")]
    #[effect(Pure)]
    fn SAMPLE_INIT<'a>(size: Omittable<Option<i64>>, arena: &'a Arena) -> Result<Value<'a>> {
        Sample::new(size.0.flatten())?.into_value(arena)
    }

    /// The sample after the values, or the items of lists, that are not null were offered to it. A
    /// null sample starts empty.
    #[example("SAMPLE_GET(SAMPLE_ADD(null, [22, 80]))", "[22, 80]")]
    #[effect(Pure)]
    fn SAMPLE_ADD<'a>(
        sample: Option<Held<'a, Sample>>,
        values: Rest<'a, 1>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut sample = sample.map_or_else(|| Sample::new(None), |held| Ok(held.0.clone()))?;
        spread(values.0).try_for_each(|value| sample.offer(value))?;
        sample.into_value(arena)
    }

    /// The list of the values that a sample holds.
    #[example("SAMPLE_GET(SAMPLE_ADD(null, 'ana'))", r#"["ana"]"#)]
    #[effect(Pure)]
    fn SAMPLE_GET<'a>(sample: Held<'a, Sample>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.list(sample.0.values())
    }

    /// Offers the values of a list of samples to `into`, or to an empty sample of the first one's
    /// size. Null if there are none.
    #[example("SAMPLE_GET(SAMPLE_MERGE([SAMPLE_ADD(null, 22), SAMPLE_ADD(null, 80)]))", "[22, 80]")]
    #[effect(Pure)]
    fn SAMPLE_MERGE<'a>(
        samples: Value<'a>,
        into: Omittable<Option<Held<'a, Sample>>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let samples = Sample::all_in(&samples)?;
        let Some(first) = samples.first() else { return Ok(Value::Null) };
        let mut merged = into.0.flatten().map_or_else(|| first.emptied(), |held| held.0.clone());
        samples
            .iter()
            .flat_map(|sample| sample.values())
            .try_for_each(|value| merged.offer(value))?;
        merged.into_value(arena)
    }
);

/// A hash of the value's text, in which 443, 443.0 and '443' are the same.
fn fingerprint<'a>(value: Value<'a>, arena: &'a Arena) -> Result<u64> {
    Ok(SipHasher13::new().hash(value.to_key(arena)?.as_bytes()))
}
