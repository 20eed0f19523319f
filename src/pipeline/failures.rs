//! Telling the user of a stream that a rule has started to fail.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::diagnostic::Diagnostic;
use crate::engine::Counters;

/// A rule that fails after working for this long is reported again.
const RECOVERY: Duration = Duration::from_secs(600);

/// When each rule, by sensor and name, last failed.
#[derive(Debug, Default)]
pub(crate) struct FailureWatch(HashMap<(String, String), Instant>);

impl FailureWatch {
    /// Takes the counts since the last call. Rules that start to fail alike share a warning.
    pub fn warnings(&mut self, counters: &Counters) -> Vec<Diagnostic> {
        let mut causes = IndexMap::new();
        for (part, count) in &counters.parts {
            let Some(message) = &count.first_error else { continue };
            let last = self.0.insert(part.clone(), Instant::now());
            if last.is_none_or(|last| last.elapsed() >= RECOVERY) {
                causes.entry(message).or_insert((part, 0)).1 += 1;
            }
        }
        let warning = |(message, ((sensor, name), parts)): (_, (&(String, String), usize))| {
            let sensor = if sensor.is_empty() { String::new() } else { format!(" of {sensor}") };
            let others = if parts > 1 { format!(" and {} more", parts - 1) } else { String::new() };
            Diagnostic::warning(format_args!("`{name}`{sensor}{others} started to fail: {message}"))
        };
        causes.into_iter().map(warning).collect()
    }
}
