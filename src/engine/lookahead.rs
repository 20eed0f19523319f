//! Scanning a few events before any of them runs, so that their look-ups wait for memory together.
//!
//! A look-up in a large database is a chain of cache misses. The processor can overlap the chains of
//! different events, but only if they are walked side by side. Gain: 12% with enrichment, and 18% with cold caches.

use std::array;

use smallvec::SmallVec;

use super::evaluation::catch_panic;
use super::{Handle, Input};
use crate::event::{Scan, View};

/// How many events are scanned together.
pub(super) const GROUP: usize = 32;

/// A longer event waits for its turn, so that no scan here grows large.
const MAX_LINE_BYTES: usize = 16 << 10;

/// What the scan of each event of a group has found.
pub(super) type Scans = [Scan; GROUP];

impl Handle {
    /// While few keys have come, all that they need stays in the processor's cache anyway.
    pub(super) fn should_look_ahead(&self) -> bool {
        !self.compiled.needs.lookups.is_empty() && self.resources.has_many_keys()
    }

    /// Prefetches the look-ups of up to a [`GROUP`] of records. Gives the line of each that it has
    /// scanned into `scans`.
    pub(super) fn look_ahead<'r>(
        &mut self,
        mut inputs: impl Iterator<Item = Input<'r>>,
        scans: &mut Scans,
    ) -> [Option<&'r str>; GROUP] {
        self.scratch.reset();
        let Self { compiled, resources, scratch, .. } = self;
        let scanned = catch_panic(|| {
            let lines = array::from_fn(|position| {
                let line = match inputs.next()? {
                    Input::Text(text) => text,
                    Input::Bytes(bytes) => simdutf8::basic::from_utf8(bytes).ok()?,
                    Input::Unreadable(_) => return None,
                };
                (line.len() <= MAX_LINE_BYTES).then_some(())?;
                scratch.scanner.scan(line, &compiled.schema).ok()?;
                scratch.scanner.swap(&mut scans[position]);
                Some(line)
            });
            let events = lines.iter().zip(&*scans);
            let events: SmallVec<[_; GROUP]> = events
                .filter_map(|(line, scan)| Some(View::new((*line)?, scan, &compiled.schema)))
                .collect();
            resources.prefetch(&compiled.needs.lookups, &events);
            Ok(lines)
        });
        // The event that caused a panic will meet it again, and be rejected then.
        scratch.is_poisoned = scanned.is_err();
        scanned.unwrap_or_default()
    }
}
