//! What one JSON value of a feed stands for: a key, a row, a STIX object or a MISP event.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{misp, stix};
use crate::tables::feed::columns::{Column, KeyColumn, SAMPLE_ROWS, choose_key};
use crate::tables::feed::indicator::{Kind, is_indicator, kind};
use crate::tables::feed::{Sink, Stop};
use crate::tables::table::key_text;
use crate::value::{Arena, Map, OwnedValue, Value};

#[derive(Default)]
pub(super) struct Items {
    arena: Arena,
    rows: Rows,
    bare_keys: BareKeys,
    stix: stix::Indicators,
}

/// Objects that hold their own key. The first ones wait until they have shown which that is.
#[derive(Default)]
struct Rows {
    key: Option<KeyColumn<String>>,
    /// If the key holds networks: the members that rows have beside it. Cloud providers have another
    /// name for IPv6 networks, so in a row with no key, any other member may stand in.
    beside_networks: Option<HashSet<String>>,
    waiting: Vec<(usize, OwnedValue)>,
}

/// Items that are text or numbers. The first ones wait until they have shown if they are indicators.
#[derive(Default)]
struct BareKeys {
    is_settled: bool,
    waiting: Vec<(usize, String)>,
}

impl BareKeys {
    fn add(&mut self, line: usize, key: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
        if self.is_settled {
            return sink.entry(line, &[key], "");
        }
        self.waiting.push((line, key.to_owned()));
        if self.waiting.len() < SAMPLE_ROWS { Ok(()) } else { self.release(sink) }
    }

    fn release(&mut self, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let mut column = Column::new(String::new());
        self.waiting.iter().for_each(|(_, key)| column.observe(key));
        sink.expects_indicators |= column.is_mostly_indicators();
        self.is_settled = true;
        self.waiting.drain(..).try_for_each(|(line, key)| sink.entry(line, &[key], ""))
    }
}

impl Items {
    pub fn add(&mut self, line: usize, json: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
        if let Some(event) = misp::Node::parse(json) {
            return event.read(line, sink);
        }
        self.arena.reset();
        match Value::from_json(json, &self.arena) {
            Ok(Value::Map(object)) if stix::is_object(object) => {
                self.stix.add(line, object, &self.arena)
            }
            // Spamhaus ends its lists with this.
            Ok(Value::Map(object)) if object.get("type") == Some("metadata".into()) => {}
            Ok(Value::Map(object)) => self.rows.add(line, object, &self.arena, sink)?,
            Ok(value) => match key_text(value, &self.arena) {
                Some(key) => self.bare_keys.add(line, key, sink)?,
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
            Ok(row) if named.is_none() && misp::is_manifest_entry(key, row) => sink.is_misp = true,
            Ok(row @ Value::Map(fields)) => match named.and_then(|name| row.find(name)) {
                Some(key) => put(line, key, fields, &self.arena, sink)?,
                None => sink.row(line, &[key], fields)?,
            },
            Ok(value) if named.is_some() || is_indicator(key) => {
                sink.row(line, &[key], &[("value", value)])?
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
        self.bare_keys.release(sink)?;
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
        let Some(KeyColumn { column: name, extent }) = &self.key else {
            self.waiting.push((line, OwnedValue::new(Value::Map(row))));
            return if self.waiting.len() < SAMPLE_ROWS {
                Ok(())
            } else {
                self.release(arena, sink)
            };
        };
        let find = |name: &str| Value::Map(row).find(name);
        let extent =
            extent.as_ref().and_then(|(it, name)| Some((it, key_text(find(name)?, arena)?)));
        match (find(name).or_else(|| self.stand_in(row)), extent) {
            (Some(Value::Text(start)), Some((extent, text))) => {
                sink.row(line, &[extent.join(start, text)], row)?;
            }
            (Some(key), _) => put(line, key, row, arena, sink)?,
            (None, _) => sink.skip(line, format_args!("it has no `{name}`")),
        }
        Ok(())
    }

    fn stand_in<'a>(&self, row: &Map<'a>) -> Option<Value<'a>> {
        let beside = self.beside_networks.as_ref()?;
        let is_network =
            |value: &Value<'_>| matches!(value, Value::Text(it) if kind(it) == Some(Kind::Address));
        let others = row.iter().filter(|(name, _)| !beside.contains(*name));
        let mut networks = others.map(|(_, value)| *value).filter(is_network);
        networks.next().filter(|_| networks.next().is_none())
    }

    fn release(&mut self, arena: &Arena, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let waiting = std::mem::take(&mut self.waiting);
        let sample: Vec<_> = waiting.iter().map(|(_, row)| row.get()).collect();
        let (key, holds_networks) = key_of(&sample, sink).or_else(|refusal| {
            // Two members may be rivals only because some rows have one, and some the other.
            let like_first = |row: &Value<'_>| names(*row).eq(names(sample[0]));
            let alike: Vec<_> = sample.iter().copied().filter(like_first).collect();
            key_of(&alike, sink).ok().filter(|(_, holds_networks)| *holds_networks).ok_or(refusal)
        })?;
        if holds_networks && sink.options.key.is_none() {
            let keyed = sample.iter().filter(|row| row.find(&key.column).is_some());
            self.beside_networks =
                Some(keyed.flat_map(|row| names(*row)).map(Into::into).collect());
        }
        self.key = Some(key);
        waiting.iter().try_for_each(|(line, row)| match row.get() {
            Value::Map(row) => self.add(*line, row, arena, sink),
            _ => Ok(()),
        })
    }
}

fn names(row: Value<'_>) -> impl Iterator<Item = &str> {
    let members = if let Value::Map(members) = row { &members[..] } else { &[] };
    members.iter().map(|(name, _)| *name)
}

/// Also tells whether the key holds networks.
fn key_of(rows: &[Value<'_>], sink: &mut Sink<'_>) -> Result<(KeyColumn<String>, bool), Stop> {
    let mut columns = IndexMap::new();
    rows.iter().for_each(|row| observe("", *row, &mut columns));
    let columns: Vec<_> = columns.into_values().collect();
    let KeyColumn { column, extent } = choose_key(&columns, rows.len(), sink)?;
    let name = |position: usize| columns[position].name.clone();
    let extent = extent.map(|(extent, position)| (extent, name(position)));
    Ok((KeyColumn { column: name(column), extent }, columns[column].holds_networks()))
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
fn put<'a>(
    line: usize,
    keys: Value<'a>,
    row: &Map<'_>,
    arena: &'a Arena,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let list = keys.items().filter(|keys| !keys.is_empty());
    let text = |key: &Value<'a>| key_text(*key, arena).unwrap_or_default();
    match list {
        Some(keys) => sink.row(line, &keys.iter().map(text).collect::<Vec<_>>(), row),
        None => sink.row(line, &[text(&keys)], row),
    }
}
