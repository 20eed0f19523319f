//! What leaves a state: old slices that nothing uses, and more when the memory is full.
//!
//! Slices leave in sweeps, each of which frees an eighth of the memory. That spares every event the
//! upkeep of a list in order of use.

use super::keys::{Keys, own_bytes};
use super::{Journal, State};
use crate::track::timeline::{SLICES, Slice};

/// A key with more slices would make a late event slow.
pub(super) const MAX_SLICES: usize = 1 << 16;

/// A sweep frees one part in this many.
const SWEPT_PART: usize = 8;

const HOUR: u64 = 3_600_000_000;

/// Tells which of a tracker's slices are in the window that its events are at now.
#[derive(Clone, Copy)]
struct Present {
    event_time: i64,
    reach: u64,
    /// A slice that nothing has used since then is of no interest any more.
    idle_before: u64,
}

impl Present {
    fn of(keys: &Keys, clock: u64) -> Self {
        let reach = (keys.plan.slice * SLICES) as u64;
        let idle_before = clock.saturating_sub(reach.max(24 * HOUR));
        Self { event_time: keys.event_time(), reach, idle_before }
    }

    fn holds(self, slice: &Slice, last_use: u64) -> bool {
        slice.last.abs_diff(self.event_time) <= self.reach && last_use >= self.idle_before
    }
}

/// When each slice of a tracker was last used, and what it takes.
type Candidates = Vec<(u64, usize)>;

impl State {
    /// Removes the idle slices, except those of each key's newest window.
    #[cold]
    pub(super) fn expire(&mut self) {
        self.next_expiry = self.clock + HOUR;
        for keys in self.trackers.values_mut() {
            let idle_before = Present::of(keys, self.clock).idle_before;
            keys.sweep(
                0..keys.entries.len(),
                &mut self.journal,
                None,
                |slice, last_use, newest| {
                    last_use < idle_before && slice.number <= newest.number - SLICES
                },
            );
        }
        self.recount();
    }

    /// Halves the slices of one key.
    #[cold]
    pub(super) fn thin_out(&mut self, tracker: usize, position: usize) {
        let keys = &mut self.trackers[tracker];
        let mut uses: Vec<_> = keys.entries[position].timeline.last_uses().collect();
        let cutoff = *uses.select_nth_unstable(MAX_SLICES / 2).1;
        let present = Some(Present::of(keys, self.clock));
        let leaves = |_: &Slice, last_use, _: &Slice| last_use <= cutoff;
        self.evicted += keys.sweep(position..position + 1, &mut self.journal, present, leaves);
        self.recount();
    }

    /// Slices outside the present window leave first, and only then those inside. Of either kind,
    /// the trackers that hold the most give up what they used least recently.
    #[cold]
    pub(super) fn make_room(&mut self) {
        let mut wanted = self.bytes - self.memory + self.memory / SWEPT_PART;
        let mut candidates: Vec<_> =
            self.trackers.values().map(|it| it.candidates(self.clock)).collect();
        let mut cutoffs = vec![[None; 2]; candidates.len()];
        for kind in 0..2 {
            let size =
                |of_kind: &[Candidates; 2]| of_kind[kind].iter().map(|(_, bytes)| bytes).sum();
            let sizes: Vec<usize> = candidates.iter().map(size).collect();
            let level = level_that_frees(&sizes, wanted);
            for (tracker, size) in sizes.into_iter().enumerate().filter(|(_, size)| *size > level) {
                cutoffs[tracker][kind] = cutoff(&mut candidates[tracker][kind], size - level);
                wanted = wanted.saturating_sub(size - level);
            }
        }
        drop(candidates);
        for (keys, cutoffs) in self.trackers.values_mut().zip(cutoffs) {
            let present = Present::of(keys, self.clock);
            let leaves = |slice: &Slice, last_use, _: &Slice| {
                Some(last_use) <= cutoffs[usize::from(present.holds(slice, last_use))]
            };
            if cutoffs != [None; 2] {
                let all = 0..keys.entries.len();
                self.evicted += keys.sweep(all, &mut self.journal, Some(present), leaves);
            }
        }
        self.recount();
    }

    pub(super) fn recount(&mut self) {
        self.bytes = self.trackers.values().map(|keys| keys.bytes).sum();
        self.has_losses = true;
    }
}

impl Keys {
    /// Those outside the present window, and those inside. What the last event used is neither.
    fn candidates(&self, clock: u64) -> [Candidates; 2] {
        let present = Present::of(self, clock);
        let mut candidates = [Vec::new(), Vec::new()];
        for (key, entry) in &self.entries {
            let timeline = &entry.timeline;
            let share = own_bytes(key) / timeline.slices.len().max(1);
            for (row, last_use) in timeline.last_uses().enumerate().filter(|(_, it)| *it < clock) {
                let kind = usize::from(present.holds(&timeline.slices[row], last_use));
                candidates[kind].push((last_use, share + timeline.row_bytes(&self.plan, row)));
            }
        }
        candidates
    }

    /// Removes the slices of the keys at `positions` for which `leaves(slice, last use, the key's
    /// newest)` holds, and each key that has none left. With `present`, they count as losses, and it
    /// tells how many keys were evicted.
    fn sweep(
        &mut self,
        positions: std::ops::Range<usize>,
        journal: &mut Option<Journal>,
        present: Option<Present>,
        leaves: impl Fn(&Slice, u64, &Slice) -> bool,
    ) -> u64 {
        let mut leaving = Vec::new();
        let mut evicted = 0;
        // Backwards, since the last key takes the place of one that is removed.
        for position in positions.rev() {
            let (key, entry) = self.entries.get_index_mut(position).expect("the key is there");
            let timeline = &mut entry.timeline;
            let Some(newest) = timeline.slices.back() else { continue };
            let mut is_evicted = false;
            leaving.clear();
            for (slice, last_use) in timeline.slices.iter().zip(timeline.last_uses()) {
                if !*leaving.push_mut(leaves(slice, last_use, newest)) {
                    continue;
                }
                journal.iter_mut().for_each(|it| it.note_removal(&self.plan, key, Some(slice)));
                match present {
                    Some(present) if present.holds(slice, last_use) => is_evicted = true,
                    Some(present) if slice.last < present.event_time => {
                        self.forgotten_until = self.forgotten_until.max(slice.last);
                    }
                    _ => {}
                }
            }
            evicted += u64::from(is_evicted);
            if !leaving.contains(&false) {
                if let Some(journal) = journal.as_mut().filter(|_| timeline.header.is_some()) {
                    journal.note_removal(&self.plan, key, None);
                }
                self.remove(position);
            } else if leaving.contains(&true) {
                timeline.remove(&self.plan, &leaving);
                self.account(position);
            }
        }
        if self.entries.len() < self.entries.capacity() / 2 {
            self.entries.shrink_to_fit();
        }
        self.losses.evicted += evicted;
        evicted
    }
}

/// The highest level such that cutting each size down to it frees `wanted`, or else 0.
fn level_that_frees(sizes: &[usize], wanted: usize) -> usize {
    let mut largest_first = sizes.to_vec();
    largest_first.sort_unstable_by(|a, b| b.cmp(a));
    let mut sum = 0;
    let levels = largest_first.iter().zip(1..).map(|(size, count)| {
        sum += size;
        sum.saturating_sub(wanted) / count
    });
    levels.max().unwrap_or(0)
}

/// The last use up to which the candidates free `wanted`.
fn cutoff(candidates: &mut Candidates, wanted: usize) -> Option<u64> {
    candidates.sort_unstable();
    let mut freed = 0;
    let enough = candidates.iter().find(|(_, bytes)| {
        freed += bytes;
        freed >= wanted
    });
    enough.map(|(last_use, _)| *last_use)
}
