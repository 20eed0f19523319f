//! Whether a window's events meet some conditions one after another.
//!
//! Taking for each condition the first event that meets it never misses a sequence. So a slice
//! need only tell how far its events bring a search, from each step at which that may enter it.

use serde::{Deserialize, Serialize};

use crate::track::allocated;

/// An event has a bit for each condition.
pub(in crate::track) const MAX_STEPS: usize = u8::BITS as usize;

/// A slice with more events keeps only those that a search from either end would take.
pub(super) const MAX_EVENTS: usize = 128;

/// The events of one slice that meet any condition.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::track) struct Sequence {
    /// In time order, each with the conditions that it meets.
    events: Vec<(i64, u8)>,
    /// From each step, how many further steps they take.
    progress: [u8; MAX_STEPS],
}

impl Sequence {
    pub(super) fn add(&mut self, time: i64, met: u8) {
        if self.events.len() >= MAX_EVENTS {
            self.thin_out();
        }
        let position = self.events.partition_point(|(other, _)| *other <= time);
        self.events.insert(position, (time, met));
        let is_newest = position + 1 == self.events.len();
        if !is_newest {
            self.progress = Default::default();
        }
        for (_, met) in &self.events[if is_newest { position } else { 0 }..] {
            for (start, taken) in self.progress.iter_mut().enumerate() {
                *taken += u8::from(meets(*met, start + usize::from(*taken)));
            }
        }
    }

    /// The step at which a search leaves the slice, if it enters at `step`.
    pub(super) fn advance(&self, step: usize) -> usize {
        step + self.progress.get(step).map_or(0, |taken| usize::from(*taken))
    }

    #[cold]
    fn thin_out(&mut self) {
        let mut is_taken = [false; MAX_EVENTS];
        let events = || self.events.iter().enumerate();
        for start in 0..MAX_STEPS {
            let mut take = |step: usize, (position, (_, met)): (usize, &(i64, u8))| {
                is_taken[position] |= meets(*met, step);
                usize::from(meets(*met, step))
            };
            events().fold(start, |step, event| step + take(step, event));
            events().rfold(start, |step, event| step.wrapping_sub(take(step, event)));
        }
        let mut is_taken = is_taken.into_iter();
        self.events.retain(|_| is_taken.next() == Some(true));
    }

    pub(super) fn is_sound(&self) -> bool {
        self.events.len() <= MAX_EVENTS
            && self.progress.iter().all(|it| usize::from(*it) <= MAX_STEPS)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        allocated(self.events.capacity() * size_of::<(i64, u8)>())
    }
}

fn meets(met: u8, step: usize) -> bool {
    step < MAX_STEPS && met >> step & 1 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_the_middle_step_hides_neither_end() {
        for late in [0, 500] {
            let mut slice = Sequence::default();
            (1..1000).for_each(|time| slice.add(time, 0b010));
            slice.add(1000, 0b100);
            assert_eq!(slice.advance(0), 0);
            slice.add(late, 0b001);
            assert_eq!(slice.advance(0), 3);
        }
    }
}
