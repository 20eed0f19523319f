//! Building lists and maps, and reading from them.

use crate::eval::{Frame, Node, Term};
use crate::value::{Arena, Error, Result, Value, fail};

impl Term {
    pub fn list(items: Vec<Term>) -> Self {
        Self::node(ListOf(items))
    }

    pub fn map(entries: Vec<(Term, Term)>) -> Self {
        Self::node(MapOf(entries))
    }

    pub fn index(collection: Term, key: Term) -> Self {
        Self::node(Index { collection, key })
    }

    /// What `value` holds at a dotted path, or null.
    pub fn path(value: Term, path: &str) -> Self {
        match value.as_constant() {
            Some(constant) => {
                constant.follow(path, &Arena::default()).map_or_else(Self::failure, Self::constant)
            }
            None => Self::node(Path { value, path: path.to_owned() }),
        }
    }
}

struct ListOf(Vec<Term>);

impl Node for ListOf {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        frame.arena.try_list(self.0.iter().map(|item| item.eval(frame)))
    }
}

struct MapOf(Vec<(Term, Term)>);

impl Node for MapOf {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let entry = |(key, value): &'a (Term, Term)| {
            Ok((as_key(key.eval(frame)?)?.to_key(frame.arena)?, value.eval(frame)?))
        };
        match frame.arena.try_map(self.0.iter().map(entry))? {
            Value::Map(map) if map.len() < self.0.len() => fail!("the map has a key twice"),
            map => Ok(map),
        }
    }
}

fn as_key(key: Value<'_>) -> Result<Value<'_>> {
    match key {
        Value::Text(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_) => Ok(key),
        _ => Err(Error::expected("text or a number as a key", key)),
    }
}

struct Index {
    collection: Term,
    key: Term,
}

impl Node for Index {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let found = match (self.collection.eval(frame)?, self.key.eval(frame)?) {
            (Value::Null, _) | (_, Value::Null) => None,
            (Value::Map(map), key) => map.lookup(as_key(key)?),
            (Value::List(items) | Value::Set(items), key) => {
                items.at(key.as_int().ok_or_else(|| Error::expected("a position", key))?)
            }
            (other, _) => return Err(Error::expected("a list or a map", other)),
        };
        Ok(found.into())
    }
}

struct Path {
    value: Term,
    path: String,
}

impl Node for Path {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        Ok(self.value.eval(frame)?.follow(&self.path, frame.arena)?.into())
    }
}
