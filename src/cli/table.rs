//! `sidereal table`.

mod backend;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use indexmap::IndexMap;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde_json::json;
use sidereal::tables::{
    FeedOptions, FeedReport, TableError, TableInfo, feed_name, read_feed, typed_key,
};
use sidereal::{Arena, Diagnostic, Value, printable};

use super::brokers::Brokers;
use super::outcome::show;
use super::{Options, Outcome, Status};
use backend::Backend;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    brokers: Brokers,
}

#[derive(Subcommand)]
enum Command {
    /// Load files as feeds of a table, each in place of its last load
    Load(LoadArguments),
    /// Show every table and feed
    List,
    /// Print the row that INDICATOR finds for a value
    Get {
        /// The table
        name: String,
        /// An address, host, URL or other key
        key: String,
    },
    /// Retire a false positive, through later loads too
    Ignore {
        /// The table
        name: String,
        /// The key that should no longer match
        key: String,
        /// Let it match again
        #[arg(long)]
        undo: bool,
    },
    /// Remove a table, or one of its feeds
    Drop {
        /// The table
        name: String,
        /// Remove only this feed
        #[arg(long, value_name = "NAME")]
        feed: Option<String>,
    },
}

#[derive(Args)]
struct LoadArguments {
    /// The table, which is created if need be
    name: String,
    /// CSV, TSV, lists, JSON, Zeek intel, STIX or MISP, perhaps compressed; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Load all the files as one feed of this name [default: each file's name]
    #[arg(long, value_name = "NAME")]
    feed: Option<String>,
    /// The name or number of the key column [default: the one that holds indicators]
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Let the rows expire after this long, such as 12h or 30d
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    ttl: Option<SignedDuration>,
    /// Also load MISP attributes that are not marked to_ids
    #[arg(long)]
    all: bool,
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    let duration =
        text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration
        .ok()
        .filter(|duration| duration.is_positive())
        .ok_or("write a length of time such as 90s, 15m, 12h, 30d or 2w")
}

pub fn run(Arguments { command, json, brokers }: Arguments, options: &Options) -> Outcome {
    let settings = options.settings();
    let backend = &*backend::open(&brokers, options)?;
    let outcome = match command {
        Command::Load(arguments) => {
            let mut reading = FeedOptions::default();
            reading.key.clone_from(&arguments.key);
            reading.all = arguments.all;
            reading.encoding = settings.encoding;
            load(backend, &arguments, &reading, json)
        }
        Command::List => list(backend, json),
        Command::Get { name, key } => get(backend, &name, &key),
        Command::Ignore { name, key, undo } => ignore(backend, &name, &key, undo, json),
        Command::Drop { name, feed } => remove(backend, &name, feed.as_deref(), json),
    };
    outcome.or_else(|error| match error.downcast_ref() {
        Some(reason @ (TableError::Refused(_) | TableError::Empty(_))) => {
            show(&Diagnostic::error(reason));
            Ok(Status::Failure)
        }
        _ => Err(error),
    })
}

/// A feed that is refused or cannot be read does not hold up the others.
fn load(
    backend: &dyn Backend,
    arguments: &LoadArguments,
    reading: &FeedOptions,
    json: bool,
) -> Outcome {
    let mut feeds = IndexMap::<_, Vec<_>>::new();
    for file in &arguments.files {
        let file = if file == "-" { Path::new("/dev/stdin") } else { file };
        let feed = arguments.feed.clone().unwrap_or_else(|| feed_name(file));
        feeds.entry(feed).or_default().push(file);
    }
    let mut status = Status::Success;
    let mut summaries = Vec::new();
    let mut failure = None;
    for (feed, files) in &feeds {
        match load_feed(backend, arguments, reading, feed, files) {
            Ok((rows, reports)) => {
                if reports.iter().any(|report| report.skipped > 0) {
                    status = Status::Failure;
                }
                summaries.push(summary(&arguments.name, feed, rows, &reports, json));
            }
            Err(error) => {
                if let Some(earlier) = failure.replace(error) {
                    show(&Diagnostic::error(earlier));
                }
            }
        }
    }
    // Printing comes last, so that a closed pipe cannot keep a feed from loading.
    let printed = summaries.iter().try_for_each(|summary| print(summary));
    failure.map_or(Ok(()), Err)?;
    printed?;
    Ok(status)
}

fn load_feed(
    backend: &dyn Backend,
    arguments: &LoadArguments,
    reading: &FeedOptions,
    feed: &str,
    files: &[&Path],
) -> Result<(usize, Vec<FeedReport>), TableError> {
    let mut reports = Vec::new();
    let rows = backend.load(&arguments.name, feed, arguments.ttl, &mut |push| {
        for file in files {
            let report = read_feed(file, reading, push)?;
            report.warnings.iter().for_each(|warning| show(&Diagnostic::warning(warning)));
            reports.push(report);
        }
        Ok(())
    })?;
    Ok((rows, reports))
}

fn summary(table: &str, feed: &str, rows: usize, reports: &[FeedReport], json: bool) -> String {
    let total = |count: fn(&FeedReport) -> usize| reports.iter().map(count).sum::<usize>();
    let repeated = total(|report| report.rows) - rows;
    let skipped = total(|report| report.skipped);
    let left_out = total(|report| report.left_out);
    let key = reports.iter().find_map(|report| report.key.as_deref());
    if json {
        return json!({
            "table": table, "feed": feed, "key": key, "rows": rows,
            "repeated": repeated, "skipped": skipped, "left_out": left_out,
        })
        .to_string();
    }
    let plural = if rows == 1 { "" } else { "s" };
    let mut line = format!("{table}: loaded {rows} row{plural} as the feed {feed}");
    line.extend(key.map(|key| format!(", by the column `{key}`")));
    for (count, fate) in [(repeated, "repeated"), (skipped, "skipped"), (left_out, "left out")] {
        line.extend((count > 0).then(|| format!("; {count} {fate}")));
    }
    line
}

fn list(backend: &dyn Backend, json: bool) -> Outcome {
    let tables = backend.store()?.list()?;
    let now = Timestamp::now();
    if json {
        let tables = tables.iter().map(|TableInfo { name, feeds, ignored, .. }| {
            let feeds = feeds.iter().map(|feed| {
                json!({
                    "name": feed.name, "rows": feed.rows, "loaded": instant(feed.loaded),
                    "expires": feed.expires.map(instant),
                    "expired": feed.expires.is_some_and(|time| time <= now),
                })
            });
            json!({"name": name, "feeds": feeds.collect::<Vec<_>>(), "ignored": ignored})
        });
        print(&json!({"store": backend.name(), "tables": tables.collect::<Vec<_>>()}).to_string())?;
        return Ok(Status::Success);
    }
    if tables.is_empty() {
        show(&format_args!("The store at {} has no tables.", backend.name()));
        return Ok(Status::Success);
    }
    let mut lines = vec![["TABLE", "FEED", "ROWS", "LOADED", "EXPIRES"].map(String::from)];
    for table in &tables {
        lines.extend(table.feeds.iter().map(|feed| {
            let expires = match feed.expires {
                Some(time) if time <= now => format!("{} (expired)", instant(time)),
                Some(time) => instant(time),
                None => "never".to_owned(),
            };
            [
                table.name.clone(),
                feed.name.clone(),
                feed.rows.to_string(),
                instant(feed.loaded),
                expires,
            ]
        }));
    }
    let [a, b, c, d] = [0, 1, 2, 3]
        .map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    for [table, feed, rows, loaded, expires] in &lines {
        print(&format!("{table:a$}  {feed:b$}  {rows:>c$}  {loaded:d$}  {expires}"))?;
    }
    for table in tables.iter().filter(|table| !table.ignored.is_empty()) {
        print(&format!("{} ignores {}", table.name, table.ignored.join(", ")))?;
    }
    Ok(Status::Success)
}

fn instant(time: Timestamp) -> String {
    format!("{time:.0}")
}

fn get(backend: &dyn Backend, name: &str, key: &str) -> Outcome {
    let table = backend.store()?.table(name)?;
    let arena = Arena::default();
    let row = table.indicator(typed_key(key)?.as_str().into(), None, &arena)?;
    print(&Value::from(row).to_json()?)?;
    Ok(if row.is_some() { Status::Success } else { Status::Failure })
}

fn ignore(backend: &dyn Backend, table: &str, key: &str, undo: bool, json: bool) -> Outcome {
    let changed = backend.ignore(table, key, !undo)?;
    print(&match (json, undo, changed) {
        (true, ..) => {
            json!({"table": table, "key": key, "ignored": !undo, "changed": changed}).to_string()
        }
        (_, false, true) => format!("{table}: {key} is now ignored"),
        (_, false, false) => format!("{table}: {key} was already ignored"),
        (_, true, true) => format!("{table}: {key} is no longer ignored"),
        (_, true, false) => format!("{table}: {key} was not ignored"),
    })?;
    Ok(Status::Success)
}

fn remove(backend: &dyn Backend, table: &str, feed: Option<&str>, json: bool) -> Outcome {
    backend.discard(table, feed)?;
    print(&match feed {
        _ if json => json!({"table": table, "feed": feed, "dropped": true}).to_string(),
        Some(feed) => format!("{table}: dropped the feed {feed}"),
        None => format!("{table}: dropped"),
    })?;
    Ok(Status::Success)
}

fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}
