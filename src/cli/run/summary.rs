//! The closing summary of a run.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use indicatif::HumanCount;
use serde_json::json;
use sidereal::authoring::counted;
use sidereal::pipeline::Summary;
use sidereal::{Count, printable};

use crate::cli::outcome::show;

/// More causes of errors than this are counted, not listed.
const LISTED: usize = 10;

pub struct Report<'s> {
    pub summary: &'s Summary,
    pub elapsed: Duration,
}

impl Report<'_> {
    pub fn show(&self, as_json: bool) {
        if as_json { show(&self.to_json()) } else { show(self) }
    }

    fn to_json(&self) -> String {
        let summary = self.summary;
        let counters = &self.summary.counters;
        let errors = self.failing().into_iter().map(|((sensor, name), count)| {
            json!({"sensor": sensor, "at": name, "count": count.errors, "message": count.first_error})
        });
        let report = json!({
            "events": counters.events,
            "alerts": counters.alerts,
            "unmatched": counters.unmatched,
            "rejected": summary.rejected,
            "unreadable_inputs": summary.unreadable_inputs,
            "skipped": summary.skipped,
            "errors": errors.collect::<Vec<_>>(),
            "trackers": counters.trackers,
            "seconds": self.elapsed.as_secs_f64(),
            "events_per_second": self.rate(),
        });
        printable(&report.to_string()).into_owned()
    }

    fn rate(&self) -> u64 {
        (self.summary.counters.events as f64 / self.elapsed.as_secs_f64()) as u64
    }

    /// From the one that failed most.
    fn failing(&self) -> Vec<(&(String, String), &Count)> {
        let parts = self.summary.counters.parts.iter();
        let mut failing: Vec<_> = parts.filter(|(_, count)| count.errors > 0).collect();
        failing.sort_by_key(|(_, count)| Reverse(count.errors));
        failing
    }

    /// One cause, such as a missing database, must not crowd out the others.
    fn causes(&self) -> Vec<Cause<'_>> {
        let mut causes = IndexMap::new();
        for (first, count) in self.failing() {
            let message = count.first_error.as_deref().unwrap_or_default();
            let cause =
                causes.entry(message).or_insert(Cause { message, first, parts: 0, errors: 0 });
            cause.parts += 1;
            cause.errors += count.errors;
        }
        let mut causes: Vec<_> = causes.into_values().collect();
        causes.sort_by_key(|cause| Reverse(cause.errors));
        causes
    }
}

/// The statements and rules that failed with one message.
struct Cause<'s> {
    message: &'s str,
    /// The sensor and the name of the one that failed most.
    first: &'s (String, String),
    parts: usize,
    errors: u64,
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sensor, name) = self.first;
        write!(f, "{} in `{name}`", counted(self.errors, "error"))?;
        if !sensor.is_empty() {
            write!(f, " of {sensor}")?;
        }
        if self.parts > 1 {
            write!(f, " and {} more", self.parts - 1)?;
        }
        write!(f, ": {}", self.message)
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = self.summary;
        let counters = &self.summary.counters;
        write!(
            f,
            "{}, {}, {} unmatched, {} rejected in {:.2} s ({} events/s)",
            counted(counters.events, "event"),
            counted(counters.alerts, "alert"),
            HumanCount(counters.unmatched),
            HumanCount(summary.rejected),
            self.elapsed.as_secs_f64(),
            HumanCount(self.rate()),
        )?;
        if counters.unmatched > 0 && counters.unmatched == counters.events {
            f.write_str(
                "\n  no sensor took any event; name one with `--sensor`, or see `--rules`",
            )?;
        }
        if let Some(first) = summary.first_rejection() {
            write!(f, "\n  first rejected: {}", printable(first))?;
        }
        if summary.unreadable_inputs > 0 {
            write!(f, "\n  {} could not be read", counted(summary.unreadable_inputs, "input"))?;
        }
        let read_before = [(summary.skipped.files, "file"), (summary.skipped.records, "record")];
        let read_before = read_before.into_iter().filter(|(count, _)| *count > 0);
        let read_before: Vec<_> = read_before.map(|(count, noun)| counted(count, noun)).collect();
        if !read_before.is_empty() {
            write!(f, "\n  skipped what had already been read: {}", read_before.join(" and "))?;
        }
        if summary.skipped.summaries > 0 {
            let files = counted(summary.skipped.summaries, "conn-summary file");
            write!(f, "\n  skipped {files} of Zeek, with no events")?;
        }
        let causes = self.causes();
        for cause in causes.iter().take(LISTED) {
            write!(f, "\n  {}", printable(&cause.to_string()))?;
        }
        if causes.len() > LISTED {
            let rest: usize = causes[LISTED..].iter().map(|cause| cause.parts).sum();
            write!(f, "\n  and errors in {rest} more; `--json` lists all")?;
        }
        for (name, count) in &counters.trackers {
            write!(f, "\n  tracker {}: {}", printable(name), counted(count.findings, "finding"))?;
            let losses = [
                (count.late, "came after their window was evicted"),
                (count.no_key, "skipped with no key"),
                (count.no_time, "skipped with no time"),
                (count.evicted, "evicted from memory"),
            ];
            for (number, what) in losses.into_iter().filter(|(number, _)| *number > 0) {
                write!(f, ", {} {what}", HumanCount(number))?;
            }
        }
        Ok(())
    }
}
