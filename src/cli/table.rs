//! `sidereal table`.

pub mod backend;
pub mod load;

use std::io::{self, Write};

use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::json;
use sidereal::tables::{TableError, TableInfo, typed_key};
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
    /// Load feed files into a table, replacing each feed's previous rows
    Load(load::Arguments),
    /// List the tables and their feeds
    List,
    /// Look up an indicator, and print the row that matches
    Get {
        /// The table
        name: String,
        /// An address, host, URL or other key
        key: String,
    },
    /// Allowlist a false positive, so that it stops matching even if a feed lists it again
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

pub fn run(Arguments { command, json, brokers }: Arguments, options: &Options) -> Outcome {
    let backend = &*backend::open(&brokers, options)?;
    let outcome = match command {
        Command::Load(arguments) => load::run(backend, &arguments, options, json),
        Command::List => list(backend, json),
        Command::Get { name, key } => get(backend, &name, &key),
        Command::Ignore { name, key, undo } => ignore(backend, &name, &key, undo, json),
        Command::Drop { name, feed } => remove(backend, &name, feed.as_deref(), json),
    };
    outcome.or_else(|error| match error.downcast_ref() {
        Some(
            reason
            @ (TableError::Refused(_) | TableError::Empty(_) | TableError::NothingToMatch(_)),
        ) => {
            show(&Diagnostic::error(reason));
            Ok(Status::Failure)
        }
        _ => Err(error),
    })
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
