//! Reservoir samples.

use super::Sketch;
use crate::value::{Arena, MAX_BYTES, OwnedValue, Result, Value, fail};

/// About what a copy of a list or a map takes beyond its contents.
const COLLECTION_BYTES: usize = 512;

#[derive(Clone)]
pub(super) struct Sample {
    size: usize,
    offered: usize,
    kept: Vec<OwnedValue>,
    bytes: usize,
    random: fastrand::Rng,
}

impl Sketch for Sample {
    const KIND: &'static str = "a sample";
}

impl Sample {
    pub fn new(size: Option<i64>) -> Result<Self> {
        match usize::try_from(size.unwrap_or(1024)) {
            Ok(size @ 1..) => Ok(Self::of_size(size)),
            _ => fail!("the size must be at least 1"),
        }
    }

    fn of_size(size: usize) -> Self {
        let random = fastrand::Rng::with_seed(0);
        Self { size, offered: 0, kept: Vec::new(), bytes: size_of::<Self>(), random }
    }

    pub fn emptied(&self) -> Self {
        Self::of_size(self.size)
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.kept.iter().map(OwnedValue::get)
    }

    pub fn offer(&mut self, value: Value<'_>) -> Result<()> {
        if !is_scalar(value) {
            // This refuses sketches, which could otherwise nest without limit.
            value.to_json()?;
        }
        self.offered += 1;
        if self.kept.len() < self.size {
            self.kept.push(OwnedValue::new(value));
        } else if let Some(loser) = self.kept.get_mut(self.random.usize(..self.offered)) {
            self.bytes -= bytes(loser.get());
            *loser = OwnedValue::new(value);
        } else {
            return Ok(());
        }
        self.bytes += bytes(value);
        if self.bytes > MAX_BYTES {
            fail!("the sample is larger than the limit of {} MiB", MAX_BYTES >> 20);
        }
        Ok(())
    }

    pub fn into_value(self, arena: &Arena) -> Result<Value<'_>> {
        arena.opaque(Self::KIND, self.bytes, self)
    }
}

fn is_scalar(value: Value<'_>) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_))
}

/// About what a copy of the value takes.
fn bytes(value: Value<'_>) -> usize {
    size_of::<OwnedValue>()
        + match value {
            Value::Text(text) => text.len(),
            Value::List(items) | Value::Set(items) => {
                COLLECTION_BYTES + items.iter().map(|item| bytes(*item)).sum::<usize>()
            }
            Value::Map(map) => {
                let entry = |&(key, value): &(&str, _)| bytes(key.into()) + bytes(value);
                COLLECTION_BYTES + map.iter().map(entry).sum::<usize>()
            }
            _ => 0,
        }
}
