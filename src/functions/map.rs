//! Functions on maps.

use super::collection::{flatten, or_empty};
use crate::eval::{Omittable, builtins};
use crate::value::{Arena, Error, List, Map, Result, Value};

builtins!(
    /// The value under `key`, or `fallback` if that is null. A key that is not text is converted to
    /// text, here and in the other functions on maps, and `443.0` is the key `443`.
    #[example("MAP_GET('NL', {'KP': 90, 'NL': 5})", "5")]
    #[example("MAP_GET(8443, {443: 'https'}, 'other')", r#""other""#)]
    #[refused("MAP_GET(0, ['a'])", "expected a map")]
    #[effect(Pure)]
    fn MAP_GET<'a>(
        key: Value<'a>,
        map: Option<&'a Map<'a>>,
        fallback: Omittable<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Option<Value<'a>>> {
        let found = map.map_or(Ok(None), |map| lookup(map, key, arena))?;
        Ok(found.filter(|value| !value.is_null()).or(fallback.0))
    }

    /// Tells whether `map` is a map that has `key`, even with a null value.
    #[example("MAP_EXISTS('user', {'user': null})", "true")]
    #[effect(Pure)]
    fn MAP_EXISTS<'a>(key: Value<'a>, map: Value<'a>, arena: &'a Arena) -> Result<bool> {
        let Value::Map(map) = map else { return Ok(false) };
        Ok(lookup(map, key, arena)?.is_some())
    }

    /// The map with `key` set to `value`. A null map starts empty, and a null key sets nothing.
    #[example("MAP_PUT('port', 22, {'host': 'db1'})", r#"{"host": "db1", "port": 22}"#)]
    #[effect(Pure)]
    fn MAP_PUT<'a>(
        key: Value<'a>,
        value: Value<'a>,
        map: Option<&'a Map<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let entry = key_text(key, arena)?.map(|key| (key, value));
        arena.map(or_empty(map).iter().copied().chain(entry))
    }

    /// The entries of a list of maps in one map. Where a key repeats, the last value wins.
    #[example("MAP_MERGE([{'a': 1, 'b': 2}, {'b': 3}])", r#"{"a": 1, "b": 3}"#)]
    #[effect(Pure)]
    fn MAP_MERGE<'a>(maps: Option<&'a List<'a>>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.map(flatten(or_empty(maps), entries_of)?)
    }

    /// The list of a map's keys.
    #[example("MAP_KEYS({'ssh': 6, 'rdp': 2})", r#"["ssh", "rdp"]"#)]
    #[effect(Pure)]
    fn MAP_KEYS<'a>(map: &'a Map<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.list(map.iter().map(|(key, _)| Value::Text(key)))
    }

    /// The list of a map's values.
    #[example("MAP_VALUES({'ssh': 6, 'rdp': 2})", "[6, 2]")]
    #[effect(Pure)]
    fn MAP_VALUES<'a>(map: &'a Map<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.list(map.iter().map(|(_, value)| *value))
    }
);

#[inline]
fn lookup<'a>(map: &Map<'a>, key: Value<'a>, arena: &'a Arena) -> Result<Option<Value<'a>>> {
    match key {
        Value::List(_) | Value::Set(_) | Value::Map(_) | Value::Opaque(_) => {
            key.to_text(arena).map(|key| map.get(key))
        }
        _ => Ok(map.lookup(key)),
    }
}

/// The entries of a map; null has none.
pub(super) fn entries_of<'a>(map: Value<'a>) -> Result<&'a [(&'a str, Value<'a>)]> {
    match map {
        Value::Null => Ok(&[]),
        Value::Map(map) => Ok(map),
        _ => Err(Error::expected("a map", map)),
    }
}

/// The text under which a map keeps `key`. Null is never a key.
#[inline]
pub(super) fn key_text<'a>(key: Value<'a>, arena: &'a Arena) -> Result<Option<&'a str>> {
    (!key.is_null()).then(|| key.to_key(arena)).transpose()
}
