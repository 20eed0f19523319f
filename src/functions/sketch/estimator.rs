//! HyperLogLog estimators whose precision is chosen while the program runs.

use std::any::Any;
use std::hash::DefaultHasher;

use cardinality_estimator::CardinalityEstimator;

use super::Sketch;
use crate::value::{Arena, Result, Value, fail};

pub(super) struct Estimator(Box<dyn Registers>);

impl Sketch for Estimator {
    const KIND: &'static str = "an estimator";
}

impl Estimator {
    pub fn new(precision: Option<i64>, sparse_precision: Option<i64>) -> Result<Self> {
        let precision = precision.unwrap_or(14);
        if sparse_precision.is_some_and(|sparse| sparse != 0 && !(precision..=32).contains(&sparse))
        {
            fail!("the sparse precision must be 0, or from the precision to 32");
        }
        macro_rules! with_precision {
            ($($exact:literal)+) => {
                match precision {
                    $($exact => Box::new(WithPrecision::<$exact>::new()),)+
                    18..=32 => Box::new(WithPrecision::<18>::new()),
                    _ => fail!("the precision must be from 4 to 32"),
                }
            };
        }
        Ok(Self(with_precision!(4 5 6 7 8 9 10 11 12 13 14 15 16 17)))
    }

    pub fn insert(&mut self, fingerprint: u64) {
        self.0.insert(fingerprint);
    }

    pub fn estimate(&self) -> usize {
        self.0.estimate()
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.0.merge(&*other.0)
    }

    pub fn into_value(self, arena: &Arena) -> Result<Value<'_>> {
        arena.opaque(Self::KIND, size_of::<Self>() + self.0.bytes(), self)
    }
}

impl Clone for Estimator {
    fn clone(&self) -> Self {
        Self(self.0.boxed_copy())
    }
}

/// It is only ever given finished hashes, so its own hasher is idle.
type WithPrecision<const P: usize> = CardinalityEstimator<u64, DefaultHasher, P>;

/// The library's estimator, less the precision that is part of its type.
trait Registers: Any + Send + Sync {
    fn insert(&mut self, fingerprint: u64);
    fn estimate(&self) -> usize;
    fn merge(&mut self, other: &dyn Any) -> Result<()>;
    fn bytes(&self) -> usize;
    fn boxed_copy(&self) -> Box<dyn Registers>;
}

impl<const P: usize> Registers for WithPrecision<P> {
    fn insert(&mut self, fingerprint: u64) {
        self.insert_hash(fingerprint);
    }

    fn estimate(&self) -> usize {
        self.estimate()
    }

    fn merge(&mut self, other: &dyn Any) -> Result<()> {
        let Some(other) = other.downcast_ref() else { fail!("the estimators differ in precision") };
        self.merge(other);
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.size_of()
    }

    fn boxed_copy(&self) -> Box<dyn Registers> {
        Box::new(self.clone())
    }
}
