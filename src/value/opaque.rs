//! Values that only their own functions can read.

use std::any::Any;
use std::sync::Arc;

use super::{Arena, Result, Value};

/// A sketch or a summary.
#[derive(Clone, Debug)]
pub struct Opaque {
    kind: &'static str,
    bytes: usize,
    object: Arc<dyn Any + Send + Sync>,
}

impl Opaque {
    /// The object, if it is a `T`.
    pub(crate) fn downcast<T: Any>(&self) -> Option<&T> {
        self.object.downcast_ref()
    }

    pub(super) fn kind(&self) -> &'static str {
        self.kind
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn share<'a>(&self, arena: &'a Arena) -> Value<'a> {
        Value::Opaque(arena.keep(Arc::new(self.clone())))
    }
}

impl Arena {
    /// Wraps an object that takes about `bytes` of memory. Messages call it `kind`, such as
    /// "a Bloom filter".
    pub(crate) fn opaque<T: Any + Send + Sync>(
        &self,
        kind: &'static str,
        bytes: usize,
        object: T,
    ) -> Result<Value<'_>> {
        self.charge(bytes)?;
        let object = Arc::new(object);
        Ok(Value::Opaque(self.keep(Arc::new(Opaque { kind, bytes, object }))))
    }
}
