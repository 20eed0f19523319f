//! What a tracker has done.

use serde::Serialize;

/// What one tracker has found, and what it could not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TrackerCount {
    /// The findings that it made.
    pub findings: u64,
    /// Events that came after a part of their window had left, because the memory was full.
    pub late: u64,
    /// Events in which a part of the key was null.
    pub no_key: u64,
    /// Events with no readable time.
    pub no_time: u64,
    /// Keys that lost events of their current window, because the memory was full.
    pub evicted: u64,
}

impl TrackerCount {
    pub(crate) fn add(&mut self, other: Self) {
        self.findings += other.findings;
        self.late += other.late;
        self.no_key += other.no_key;
        self.no_time += other.no_time;
        self.evicted += other.evicted;
    }
}
