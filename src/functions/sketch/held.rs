//! Arguments that hold a sketch or a summary.

use std::any::Any;

use crate::diagnostic::Diagnostic;
use crate::eval::{CallSite, Frame, Param, Term};
use crate::functions::collection::spread;
use crate::value::{Error, Result, Value};

/// What an opaque value can hold.
pub(in crate::functions) trait Sketch: Any + Send + Sync + Sized {
    /// What messages call it.
    const KIND: &'static str;

    /// The one that a value holds.
    fn held_by(value: Value<'_>) -> Result<&Self> {
        let held = if let Value::Opaque(opaque) = value { opaque.downcast() } else { None };
        held.ok_or_else(|| Error::expected(Self::KIND, value))
    }

    /// Those that a list holds, less its nulls. One alone counts as a list.
    fn all_in<'a>(list: &'a Value<'a>) -> Result<Vec<&'a Self>> {
        spread(std::slice::from_ref(list)).map(Self::held_by).collect()
    }
}

/// An argument that holds a `T`.
pub(in crate::functions) struct Held<'a, T>(pub &'a T);

impl<'a, T: Sketch> Param<'a> for Held<'a, T> {
    type Plan = Term;

    fn plan(site: &mut CallSite<'_>) -> Result<Term, Diagnostic> {
        Value::plan(site)
    }

    fn fetch(plan: &'a Term, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        let value = plan.eval(frame)?;
        let held = (!value.is_null()).then(|| T::held_by(value).map(Self)).transpose();
        held.map_err(|error| error.within(function))
    }
}
