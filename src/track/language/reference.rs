//! The documentation of the aggregates.

/// A value over a tracker's window, such as `DISTINCT(x)`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Aggregate {
    /// Its name and parameters.
    pub signature: &'static str,
    /// What it gives, in Markdown.
    pub doc: &'static str,
    /// A clause that uses it.
    pub example: &'static str,
}

impl Aggregate {
    /// The name that trackers call it by.
    pub fn name(&self) -> &'static str {
        self.signature.split_once('(').map_or(self.signature, |(name, _)| name)
    }
}

const fn aggregate(signature: &'static str, example: &'static str, doc: &'static str) -> Aggregate {
    Aggregate { signature, doc, example }
}

/// Every aggregate.
pub static AGGREGATES: &[Aggregate] = &[
    aggregate("COUNT()", "events := COUNT()", "The number of events."),
    aggregate(
        "DISTINCT(x)",
        "ports := DISTINCT(dst_port)",
        "The number of different values, up to 10,000.",
    ),
    aggregate("VALUES(x)", "users := VALUES(user)", "Up to ten different values, as a list."),
    aggregate("SUM(x)", "sent := SUM(bytes)", "The total of the numbers."),
    aggregate("MEAN(x)", "usual := MEAN(bytes)", "The average of the numbers."),
    aggregate(
        "STDDEV(x)",
        "spread := STDDEV(bytes)",
        "The sample standard deviation of the numbers. It is 0 for one number.",
    ),
    aggregate(
        "PERCENTILE(x, p)",
        "slow := PERCENTILE(duration, 95)",
        "The value `p` percent of the way through the numbers: exact up to 100 of them, and within 2% beyond.",
    ),
    aggregate(
        "MIN(x)",
        "smallest := MIN(bytes)",
        "The lowest number, or the first text in order if there is no number.",
    ),
    aggregate(
        "MAX(x)",
        "largest := MAX(bytes)",
        "The highest number, or the last text in order if there is no number.",
    ),
    aggregate("FIRST(x)", "opener := FIRST(user)", "The value with the oldest event time."),
    aggregate("LAST(x)", "user := LAST(user)", "The value with the newest event time."),
    aggregate(
        "THIS(x)",
        "ok := THIS(ok)",
        "The value of the event that is being added, even if it is null.",
    ),
    aggregate(
        "PREVIOUS(x)",
        "before := PREVIOUS(country)",
        "The value of the key's event just before this one in time, within the window, or else null.",
    ),
    aggregate(
        "NEW(x)",
        "unseen := NEW(country)",
        "Whether no other event in the window has this event's value. It is false for null, and holds 10,000 values.",
    ),
    aggregate("AGE()", "age := AGE()", "The seconds from the key's first event ever to this one."),
    aggregate(
        "GAPS()",
        "gaps := GAPS()",
        "The seconds between neighbouring events in time order, as a list of the newest 100.",
    ),
    aggregate(
        "SEQUENCE(a, b, ...)",
        "broke_in := SEQUENCE(not ok, not ok, ok)",
        "Whether different events in the window meet these conditions, up to eight, in this time order.",
    ),
    aggregate(
        "HISTORY(name, 14d)",
        "earlier := HISTORY(sent, 14d)",
        "The values that the numeric aggregate `name` had in each earlier whole window of that time which had events: oldest first, and up to 1,000. These windows are aligned to the epoch.",
    ),
];
