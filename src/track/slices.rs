//! The slices of a window that hold something.

use serde::{Deserialize, Serialize};

use super::allocated;

/// A window is the slice of its newest event and the ten before it.
pub(super) const SLICES: usize = 11;

/// A `T` for some slices, oldest first. A slice is known by how many lie between it and the epoch.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Slices<T>(Vec<(i64, T)>);

impl<T: Default> Slices<T> {
    #[inline]
    pub fn at(&mut self, slice: i64) -> &mut T {
        let position = match self.0.iter().rposition(|(other, _)| *other <= slice) {
            Some(position) if self.0[position].0 == slice => position,
            before => {
                let position = before.map_or(0, |before| before + 1);
                // Most keys are seen in one slice only.
                self.0.reserve_exact(1);
                self.0.insert(position, (slice, T::default()));
                position
            }
        };
        &mut self.0[position].1
    }

    pub fn forget_before(&mut self, oldest: i64) {
        self.0.retain(|(slice, _)| *slice >= oldest);
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    #[inline]
    pub fn prefetch(&self) {
        std::hint::black_box(self.0.iter().fold(0, |all, (slice, _)| all ^ slice));
    }

    #[inline]
    pub fn heap_bytes(&self, each: impl Fn(&T) -> usize) -> usize {
        allocated(self.0.capacity() * size_of::<(i64, T)>())
            + self.values().map(each).sum::<usize>()
    }
}
