//! Functions that try each item when their first argument is a list.

use super::{CallSite, Frame, Param, Term};
use crate::diagnostic::Diagnostic;
use crate::value::{Arena, Result, Value};

/// Which functions try each item of a list that is given for their first parameter.
#[derive(Clone, Copy)]
pub(crate) enum Itemwise {
    Never,
    /// Those that give a boolean.
    InTests,
    Always,
}

impl Itemwise {
    /// Whether a function with such parameters does so.
    pub const fn applies(parameters: &[Self], is_test: bool) -> bool {
        matches!((parameters, is_test), ([Self::Always, ..], _) | ([Self::InTests, ..], true))
    }
}

/// The first true result of `call` for an item, at any depth, or else the last result. An item for
/// which it fails hides no later one, so the failure counts only if no result is true.
#[cold]
pub(crate) fn try_items<'a>(
    items: &[Value<'a>],
    empty: Value<'a>,
    call: &dyn Fn(Value<'a>) -> Result<Value<'a>>,
) -> Result<Value<'a>> {
    let mut answer = Ok(empty);
    for item in items {
        match item.items().map_or_else(|| call(*item), |inner| try_items(inner, empty, call)) {
            Ok(result) if result.is_true() => return Ok(result),
            result => answer = answer.and(result),
        }
    }
    answer
}

/// The first parameter of a look-up that tries each item, although it is no test.
pub(crate) struct AnyItem<T>(pub T);

impl<'a, T: Param<'a, Plan = Term>> Param<'a> for AnyItem<T> {
    const ITEMWISE: Itemwise = Itemwise::Always;
    type Plan = Term;

    fn plan(site: &mut CallSite<'_>) -> Result<Term, Diagnostic> {
        T::plan(site)
    }

    #[inline(always)]
    fn fetch(plan: &'a Term, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        Ok(T::fetch(plan, frame, function)?.map(Self))
    }

    #[inline(always)]
    fn argument(plan: &'a Term) -> Option<&'a Term> {
        Some(plan)
    }

    #[inline(always)]
    fn convert(value: Value<'a>, arena: &'a Arena, function: &str) -> Result<Option<Self>> {
        Ok(T::convert(value, arena, function)?.map(Self))
    }
}
