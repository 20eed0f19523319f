//! The calls about tables.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use sidereal::Arena;
use sidereal::authoring::workbench::{Refusal, fields};
use sidereal::tables::{FeedOptions, Store, TableError, feed_name, read_entries, typed_key};

use super::api::{Answer, Request};
use crate::cli::table::backend::{self, Backend};
use crate::cli::table::load::{lifetime, summary};

/// How many entries of a feed are loaded between two looks at whether to go on.
const CANCEL_INTERVAL: usize = 4096;

#[derive(Deserialize)]
pub struct Key {
    table: String,
    key: String,
    #[serde(default)]
    ignored: bool,
}

impl Request<'_> {
    /// It reads the catalogue and no rows.
    pub fn tables(&self) -> Answer {
        let store = self.store()?;
        let stored = store.list().map_err(Refusal::failed)?;
        let mut tables = self.state.saved().rules.tables();
        stored.iter().for_each(|table| _ = tables.entry(table.name.clone()).or_default());
        let tables = tables.into_iter().map(|(name, declared)| {
            let stored = stored.iter().find(|table| table.name == name);
            let feeds = stored.iter().flat_map(|table| &table.feeds).map(|feed| {
                json!({
                    "name": feed.name, "rows": feed.rows, "loaded": feed.loaded.as_millisecond(),
                    "expires": feed.expires.map(|time| time.as_millisecond()),
                })
            });
            json!({
                "name": name, "file": declared.file, "sensors": declared.sensors,
                "feeds": Vec::from_iter(feeds), "ignored": stored.map_or(&[][..], |it| &it.ignored),
            })
        });
        Ok(json!({"store": store.name(), "tables": Vec::from_iter(tables)}))
    }

    /// The row that `INDICATOR` finds. A table that rules declare is read as they read it.
    pub fn lookup(&self, Key { table, key, .. }: Key) -> Answer {
        let key = typed_key(&key).map_err(Refusal::failed)?;
        let saved = self.state.saved();
        let row = if saved.rules.tables().contains_key(&table) {
            saved.rules.indicator(&table, &key)?
        } else {
            let table = self.store()?.table(&table).map_err(Refusal::failed)?;
            let arena = Arena::default();
            let row = table.indicator(key.as_str().into(), None, &arena);
            row.and_then(|row| sidereal::Value::from(row).to_json()).map_err(Refusal::failed)?
        };
        Ok(if row == "null" { Value::Null } else { json!(fields(&row)) })
    }

    pub fn ignore(&self, Key { table, key, ignored }: Key) -> Answer {
        self.store()?.set_ignored(&table, &key, ignored).map(Value::from).map_err(Refusal::failed)
    }

    pub fn load_feed(&self, body: &[u8]) -> Answer {
        let (table, name) = (self.required("table")?, self.required("name")?);
        let feed = self.head.parameter("feed").unwrap_or_else(|| feed_name(Path::new(&name)));
        let ttl = self.head.parameter("ttl").map(|ttl| lifetime(&ttl));
        let request = backend::Request {
            table: &table,
            feed: &feed,
            sources: Vec::new(),
            ttl: ttl.transpose().map_err(Refusal::failed)?,
            force: self.head.parameter("force").is_some(),
        };
        let mut reading = FeedOptions::default();
        reading.key = self.head.parameter("key");
        reading.encoding = self.state.project.config().settings.encoding;

        // Feeds are read from files, and the store is the one place where this may put one.
        let store = self.store()?;
        let upload = fs::create_dir_all(store.folder())
            .and_then(|()| tempfile::NamedTempFile::new_in(store.folder()))
            .and_then(|file| fs::write(&file, body).map(|()| file))
            .map_err(|error| Refusal::Failed(format!("cannot write to the store: {error}")))?;
        let by_name = |text: String| text.replace(&*upload.path().to_string_lossy(), &name);
        let mut reports = Vec::new();
        let mut entries = 0..;
        let load = store.load(request, &mut |push| {
            let report = read_entries(upload.path(), &reading, &mut |entry| {
                let is_due = entries.next().is_some_and(|it| it % CANCEL_INTERVAL == 0);
                if is_due && (self.cancel)() {
                    return Err(TableError::Refused("it took too long; use `table load`".into()));
                }
                push(entry)
            });
            report.map(|report| reports.push(report))
        });
        let load = load.map_err(|error| Refusal::Failed(by_name(error.to_string())))?;
        let warnings = reports.iter().flat_map(|report| report.warnings.clone()).map(by_name);
        Ok(json!({
            "summary": summary(&table, &feed, load, &reports, false),
            "warnings": Vec::from_iter(warnings),
        }))
    }

    fn store(&self) -> Result<Store, Refusal> {
        self.state.project.config().settings.table_store().map_err(Refusal::failed)
    }
}
