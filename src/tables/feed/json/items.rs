//! What one JSON value of a feed stands for: a key, a row, a STIX object or a MISP event.

use indexmap::IndexMap;

use super::{misp, stix};
use crate::tables::feed::columns::{Column, SAMPLE_ROWS, choose_key};
use crate::tables::feed::indicator::is_indicator;
use crate::tables::feed::{Sink, Stop};
use crate::tables::table::key_text;
use crate::value::{Arena, Map, OwnedValue, Value};

#[derive(Default)]
pub(super) struct Items {
    arena: Arena,
    rows: Rows,
    stix: stix::Indicators,
}

/// Objects that hold their own key. The first ones wait until they have shown which that is.
#[derive(Default)]
struct Rows {
    key: Option<String>,
    waiting: Vec<(usize, OwnedValue)>,
}

impl Items {
    pub fn add(&mut self, line: usize, json: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
        if let Some(event) = misp::Node::parse(json) {
            return event.read(line, sink);
        }
        self.arena.reset();
        match Value::from_json(json, &self.arena) {
            Ok(Value::Map(object)) if stix::is_object(object) => self.stix.add(line, object),
            // Spamhaus ends its lists with this.
            Ok(Value::Map(object)) if object.get("type") == Some("metadata".into()) => {}
            Ok(Value::Map(object)) => self.rows.add(line, object, &self.arena, sink)?,
            Ok(value) => match key_text(value, &self.arena) {
                Some(key) => sink.entry(line, key, "")?,
                None => {
                    sink.skip(line, format_args!("it is {}, not an object or a key", value.kind()))
                }
            },
            Err(_) => sink.skip(line, UNREADABLE),
        }
        Ok(())
    }

    /// Adds a member of an object of key to row.
    pub fn add_keyed(
        &mut self,
        line: usize,
        key: &str,
        json: &str,
        sink: &mut Sink<'_>,
    ) -> Result<(), Stop> {
        self.arena.reset();
        let named = sink.options.key.as_deref();
        match Value::from_json(json, &self.arena) {
            Ok(row @ Value::Map(fields)) => match named.and_then(|name| row.find(name)) {
                Some(key) => put(line, key, fields, &self.arena, sink)?,
                None => sink.row(line, key, fields)?,
            },
            Ok(value) if named.is_some() || is_indicator(key) => {
                sink.row(line, key, &[("value", value)])?
            }
            Ok(value) => sink.skip(
                line,
                format_args!(
                    "`{key:.80}` holds {}, not an object; `--key 1` takes it as it is",
                    value.kind()
                ),
            ),
            Err(_) => sink.skip(line, UNREADABLE),
        }
        Ok(())
    }

    pub fn finish(mut self, sink: &mut Sink<'_>) -> Result<(), Stop> {
        if !self.rows.waiting.is_empty() {
            self.rows.release(&self.arena, sink)?;
        }
        self.stix.finish(sink)
    }
}

const UNREADABLE: &str = "it is not valid JSON, or is too deep or too large";

impl Rows {
    fn add(
        &mut self,
        line: usize,
        row: &Map<'_>,
        arena: &Arena,
        sink: &mut Sink<'_>,
    ) -> Result<(), Stop> {
        let Some(name) = &self.key else {
            self.waiting.push((line, OwnedValue::new(Value::Map(row))));
            return if self.waiting.len() < SAMPLE_ROWS {
                Ok(())
            } else {
                self.release(arena, sink)
            };
        };
        match Value::Map(row).find(name) {
            Some(key) => put(line, key, row, arena, sink)?,
            None => sink.skip(line, format_args!("it has no `{name}`")),
        }
        Ok(())
    }

    fn release(&mut self, arena: &Arena, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut columns = IndexMap::new();
        waiting.iter().for_each(|(_, row)| observe("", row.get(), &mut columns));
        let mut columns: Vec<_> = columns.into_values().collect();
        let key = choose_key(&columns, waiting.len(), sink)?;
        self.key = Some(columns.swap_remove(key).name);
        waiting.iter().try_for_each(|(line, row)| match row.get() {
            Value::Map(row) => self.add(*line, row, arena, sink),
            _ => Ok(()),
        })
    }
}

/// A nested value is a column with a dotted name.
fn observe(path: &str, value: Value<'_>, columns: &mut IndexMap<String, Column>) {
    /// Longer paths are no key's, and would make this quadratic.
    const MAX_PATH_BYTES: usize = 255;
    if let Value::Map(members) = value {
        for (name, member) in
            members.iter().filter(|(name, _)| path.len() + name.len() < MAX_PATH_BYTES)
        {
            let dot = if path.is_empty() { "" } else { "." };
            observe(&format!("{path}{dot}{name}"), *member, columns);
        }
    } else {
        let first = value.items().and_then(<[_]>::first).unwrap_or(&value);
        let column = columns.entry(path.to_owned()).or_insert_with(|| Column::new(path.to_owned()));
        column.observe(&first.scalar_text().unwrap_or_default());
    }
}

/// Files a row under its key, or under each of a list of keys.
fn put(
    line: usize,
    keys: Value<'_>,
    row: &Map<'_>,
    arena: &Arena,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let list = keys.items().filter(|keys| !keys.is_empty());
    let mut keys = list.unwrap_or(std::slice::from_ref(&keys)).iter();
    keys.try_for_each(|key| sink.row(line, key_text(*key, arena).unwrap_or_default(), row))
}
