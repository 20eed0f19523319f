//! `sidereal table load`.

use std::path::{self, Path, PathBuf};

use clap::Args;
use indexmap::IndexMap;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde_json::json;
use sidereal::Diagnostic;
use sidereal::tables::{
    FeedOptions, FeedReport, LoadReport, TableError, feed_files, feed_name, read_entries,
};

use super::backend::{Backend, Request};
use super::print;
use crate::cli::outcome::show;
use crate::cli::{Options, Outcome, Status};

#[derive(Args)]
pub struct Arguments {
    /// The table, which is created if missing
    name: String,
    /// CSV, TSV, lists, JSON, Zeek intel, STIX or MISP, plain or compressed, or a MISP feed's folder; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Load all the files as one feed of this name [default: each file's name]
    #[arg(long, value_name = "NAME")]
    feed: Option<String>,
    /// The name or number of the key column [default: the one that holds indicators]
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Expire the rows after this long, such as 12h or 30d
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    ttl: Option<SignedDuration>,
    /// Also load MISP attributes that are not marked to_ids
    #[arg(long)]
    all: bool,
    /// Load it even if it looks like a failed download, or like another file of the same name
    #[arg(long)]
    force: bool,
}

pub fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    let duration =
        text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration
        .ok()
        .filter(|duration| duration.is_positive())
        .ok_or("write a length of time such as 90s, 15m, 12h, 30d or 2w")
}

/// A feed that is refused or cannot be read does not hold up the others.
pub fn run(backend: &dyn Backend, arguments: &Arguments, options: &Options, json: bool) -> Outcome {
    let mut reading = FeedOptions::default();
    reading.key.clone_from(&arguments.key);
    reading.all = arguments.all;
    reading.encoding = options.settings().encoding;
    let mut feeds = IndexMap::<_, Vec<_>>::new();
    for path in &arguments.files {
        let path = if path == "-" { Path::new("/dev/stdin") } else { path };
        let feed = arguments.feed.clone().unwrap_or_else(|| feed_name(path));
        feeds.entry(feed).or_default().push(path);
    }
    let mut status = Status::Success;
    let mut summaries = Vec::new();
    let mut failures = Vec::new();
    let mut with_nothing = Vec::new();
    for (feed, paths) in &feeds {
        match load_feed(backend, arguments, &reading, feed, paths) {
            Ok((load, reports)) => {
                if reports.iter().any(|report| report.skipped > 0) {
                    status = Status::Failure;
                }
                summaries.push(summary(&arguments.name, feed, load, &reports, json));
            }
            // It is a failure if earlier rows of the feed go on matching.
            Err(error @ TableError::NothingToMatch(_))
                if backend.has_feed(&arguments.name, feed).is_ok_and(|has| !has) =>
            {
                with_nothing.push(error);
            }
            Err(error) => failures.push(error),
        }
    }
    if summaries.is_empty() {
        failures.append(&mut with_nothing);
    }
    with_nothing.iter().for_each(|reason| show(&Diagnostic::warning(reason)));
    let last_failure = failures.pop();
    failures.iter().for_each(|failure| show(&Diagnostic::error(failure)));
    // Printing comes last, so that a closed pipe cannot keep a feed from loading.
    let printed = summaries.iter().try_for_each(|summary| print(summary));
    last_failure.map_or(Ok(()), Err)?;
    printed?;
    Ok(status)
}

fn load_feed(
    backend: &dyn Backend,
    arguments: &Arguments,
    reading: &FeedOptions,
    feed: &str,
    paths: &[&Path],
) -> Result<(LoadReport, Vec<FeedReport>), TableError> {
    let files = paths.iter().map(|path| feed_files(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let named_after = if arguments.feed.is_none() { paths } else { &[] };
    let request = Request {
        table: &arguments.name,
        feed,
        sources: named_after.iter().filter_map(|path| source(path)).collect(),
        ttl: arguments.ttl,
        force: arguments.force,
    };
    let mut reports = Vec::new();
    let load = backend.load(request, &mut |push| {
        let mut why_empty = format!("{} has no usable row", paths[0].display());
        for file in &files {
            match read_entries(file, reading, push) {
                Ok(report) => {
                    report.warnings.iter().for_each(|warning| show(&Diagnostic::warning(warning)));
                    reports.push(report);
                }
                Err(TableError::NothingToMatch(why)) => why_empty = why,
                Err(error) => return Err(error),
            }
        }
        if reports.is_empty() { Err(TableError::NothingToMatch(why_empty)) } else { Ok(()) }
    })?;
    Ok((load, reports))
}

/// Where a file is. A link is not followed, since it may point to each day's download in turn.
fn source(path: &Path) -> Option<String> {
    let path = path::absolute(path).ok()?;
    let folder = path.parent()?.canonicalize().ok().filter(|_| !path.starts_with("/dev/fd"))?;
    Some(folder.join(path.file_name()?).to_string_lossy().into_owned())
}

pub fn summary(
    table: &str,
    feed: &str,
    load: LoadReport,
    reports: &[FeedReport],
    json: bool,
) -> String {
    let LoadReport { rows, added, removed, .. } = load;
    let total = |count: fn(&FeedReport) -> usize| reports.iter().map(count).sum::<usize>();
    let repeated = total(|report| report.rows) - rows;
    let skipped = total(|report| report.skipped);
    let left_out = total(|report| report.left_out);
    let key = reports.iter().find_map(|report| report.key.as_deref());
    if json {
        return json!({
            "table": table, "feed": feed, "key": key, "rows": rows, "added": added,
            "removed": removed, "repeated": repeated, "skipped": skipped, "left_out": left_out,
        })
        .to_string();
    }
    let plural = if rows == 1 { "" } else { "s" };
    let mut line = format!("{table}: loaded {rows} row{plural} as the feed {feed}");
    line.extend(key.map(|key| format!(", by the column `{key}`")));
    line += &format!("; {added} added, {removed} removed");
    for (count, fate) in [(repeated, "repeated"), (skipped, "skipped"), (left_out, "left out")] {
        line.extend((count > 0).then(|| format!("; {count} {fate}")));
    }
    line
}
