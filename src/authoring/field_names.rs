//! The dotted names of an event's fields.

use std::collections::{BTreeSet, HashSet};

use super::literal::can_be_spelled;
use crate::diagnostic::nearest;
use crate::model::walk::lineage;
use crate::value::{Arena, Value};

/// A longer name is passed over, with all that lies under it.
const MAX_NAME_BYTES: usize = 512;

/// How many names are gathered for completion.
const MAX_GATHERED: usize = 10_000;

/// Walks events, keeping its buffers between them.
#[derive(Default)]
pub(super) struct FieldNames {
    arena: Arena,
    name: String,
}

impl FieldNames {
    /// Gives `see` the name of each field with nothing under it, and whether it holds a plain value
    /// rather than null or an empty collection. As in Elasticsearch, a list stands for its items.
    pub fn each(&mut self, event: &str, mut see: impl FnMut(&str, bool)) {
        self.each_value(event, |name, value| see(name, value.is_some()));
    }

    /// Adds the names that a rule can spell to `fields`, with their prefixes.
    pub fn gather(&mut self, event: &[u8], fields: &mut BTreeSet<String>) {
        self.each(&String::from_utf8_lossy(event), |name, _| {
            if fields.len() < MAX_GATHERED && !fields.contains(name) && can_be_spelled(name) {
                fields.extend(lineage(name).map(str::to_owned));
            }
        });
    }

    /// Like [`each`](Self::each), with the plain value itself.
    pub fn each_value(&mut self, event: &str, mut see: impl FnMut(&str, Option<Value<'_>>)) {
        self.arena.reset();
        if let Ok(event) = Value::from_json(event, &self.arena) {
            walk(event, &mut self.name, &mut see);
        }
    }
}

fn walk(value: Value<'_>, name: &mut String, see: &mut impl FnMut(&str, Option<Value<'_>>)) {
    match value {
        Value::Map(map) if !map.is_empty() => {
            let outer = name.len();
            for (key, inner) in map.iter().filter(|(key, _)| outer + key.len() < MAX_NAME_BYTES) {
                name.extend((outer > 0).then_some('.'));
                name.push_str(key);
                walk(*inner, name, see);
                name.truncate(outer);
            }
        }
        Value::List(items) if !items.is_empty() => {
            items.iter().for_each(|item| walk(*item, name, see));
        }
        _ if name.is_empty() => {}
        Value::Null | Value::Map(_) | Value::List(_) => see(name, None),
        _ => see(name, Some(value)),
    }
}

/// The name that `name` misspells, or else one of which it is the end.
pub(super) fn closest<'r>(name: &str, real: &HashSet<&'r str>) -> Option<&'r str> {
    let ending = format!(".{name}");
    nearest(name, real.iter().copied())
        .or_else(|| real.iter().copied().filter(|real| real.ends_with(&ending)).min())
}
