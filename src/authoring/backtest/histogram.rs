//! Counting scores in bounded memory.

use serde::Serialize;

/// With more buckets than this, they are widened.
const MAX_BUCKETS: usize = 16;

/// The alerts whose scores lie in one range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bucket {
    /// The lowest of their scores.
    pub lowest: f64,
    /// The highest.
    pub highest: f64,
    /// How many they are.
    pub count: u64,
}

/// Keeps each score apart while there are few, and then merges them at round numbers.
#[derive(Default)]
pub(crate) struct Histogram {
    /// In order, and none empty.
    pub buckets: Vec<Bucket>,
    /// How many times the buckets have been widened.
    level: u32,
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, score: f64) {
        let position = self.buckets.partition_point(|bucket| bucket.highest < score);
        match self.buckets.get_mut(position) {
            Some(bucket) if bucket.lowest <= score => bucket.count += 1,
            _ => self.insert(position, score),
        }
    }

    fn insert(&mut self, position: usize, score: f64) {
        self.buckets.insert(position, Bucket { lowest: score, highest: score, count: 1 });
        self.merge();
        while self.buckets.len() > MAX_BUCKETS {
            self.level += 1;
            self.merge();
        }
    }

    fn merge(&mut self) {
        let Some(level) = self.level.checked_sub(1) else { return };
        // 0.1, 0.5, 1, 5, 10 and so on: each width is a multiple of the one before.
        let width = 10_f64.powi(level as i32 / 2 - 1) * [1.0, 5.0][level as usize % 2];
        let range = |bucket: &Bucket| (bucket.lowest * width.recip()).floor();
        self.buckets.dedup_by(|next, kept| {
            let joins = range(next) == range(kept);
            if joins {
                kept.highest = next.highest;
                kept.count += next.count;
            }
            joins
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buckets(scores: impl IntoIterator<Item = f64>) -> Vec<(f64, f64, u64)> {
        let mut histogram = Histogram::default();
        scores.into_iter().for_each(|score| histogram.add(score));
        histogram.buckets.iter().map(|it| (it.lowest, it.highest, it.count)).collect()
    }

    #[test]
    fn a_few_scores_stay_exact() {
        assert_eq!(buckets([40.0, -5.0, 40.0]), [(-5.0, -5.0, 1), (40.0, 40.0, 2)]);
    }

    #[test]
    fn many_scores_merge_at_round_numbers_whatever_the_outliers() {
        let found = buckets((0..100).map(f64::from).chain([f64::MAX, f64::MIN]));
        assert_eq!((found.len(), found[1], found[10]), (12, (0.0, 9.0, 10), (90.0, 99.0, 10)));
    }

    #[test]
    fn any_scores_are_all_counted_in_a_few_buckets() {
        let mut random = fastrand::Rng::with_seed(1);
        let scores = (0..5000).map(|_| (random.f64() - 0.5) * 10_f64.powi(random.i32(-5..308)));
        let found = buckets(scores);
        assert!(found.len() <= MAX_BUCKETS);
        assert_eq!(found.iter().map(|bucket| bucket.2).sum::<u64>(), 5000);
    }
}
