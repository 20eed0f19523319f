//! A value that outlives its event: a constant, a REPL variable, a result.

use std::fmt;
use std::sync::Arc;

use self_cell::{MutBorrow, self_cell};

use super::{Arena, Result, Value};

/// A value with memory of its own. Cloning it is cheap.
#[derive(Clone)]
pub struct OwnedValue(Storage);

#[derive(Clone)]
enum Storage {
    Static(Value<'static>),
    Text(Arc<str>),
    Tree(Arc<Tree>),
}

self_cell!(
    struct Tree {
        owner: MutBorrow<Arena>,
        #[covariant]
        dependent: Value,
    }
);

impl OwnedValue {
    /// Copies a value.
    pub fn new(value: Value<'_>) -> Self {
        Self(match value {
            Value::Null => Storage::Static(Value::Null),
            Value::Bool(flag) => Storage::Static(flag.into()),
            Value::Int(number) => Storage::Static(number.into()),
            Value::Float(number) => Storage::Static(number.into()),
            Value::Text(text) => Storage::Text(text.into()),
            _ => Storage::Tree(Arc::new(Tree::new(MutBorrow::new(Arena::default()), |arena| {
                let copy = value.copy_into(arena.borrow_mut());
                copy.expect("a copy is within the limits, as its original was")
            }))),
        })
    }

    /// Reads JSON text.
    pub fn from_json(json: &str) -> Result<Self> {
        Value::from_json(json, &Arena::default()).map(Self::new)
    }

    /// Borrows the value.
    #[inline]
    pub fn get(&self) -> Value<'_> {
        match &self.0 {
            Storage::Static(value) => *value,
            Storage::Text(text) => Value::Text(text),
            Storage::Tree(tree) => *tree.borrow_dependent(),
        }
    }
}

impl Value<'_> {
    /// Copies the value and all that it borrows into an arena.
    pub(crate) fn copy_into(self, arena: &Arena) -> Result<Value<'_>> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) => number.into(),
            Self::Text(text) => arena.text(text)?.into(),
            Self::List(items) | Self::Set(items) => {
                match arena.try_list(items.iter().map(|item| item.copy_into(arena)))? {
                    Value::List(copy) if matches!(self, Self::Set(_)) => Value::Set(copy),
                    copy => copy,
                }
            }
            Self::Map(map) => arena.try_map(
                map.iter().map(|(key, value)| Ok((arena.text(key)?, value.copy_into(arena)?))),
            )?,
            Self::Opaque(opaque) => opaque.share(arena),
        })
    }
}

impl Default for OwnedValue {
    fn default() -> Self {
        Self::new(Value::Null)
    }
}

impl PartialEq for OwnedValue {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl fmt::Debug for OwnedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for OwnedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
