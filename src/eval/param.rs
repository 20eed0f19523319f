//! The types that a built-in's parameters can have. The Rust signature is the rule signature.

use std::net::IpAddr;

use super::function::Argument;
use super::{Arity, CallSite, Frame, Itemwise, SlotId, Term};
use crate::diagnostic::{Code, Diagnostic};
use crate::value::{Arena, Error, List, Map, Result, Value};

/// A type that a parameter can have. Written once for each type, never for each function.
pub(crate) trait Param<'a>: Sized {
    const ARITY: Arity = Arity::One;

    /// Anything but `Never` needs [`argument`](Self::argument) and [`convert`](Self::convert).
    const ITEMWISE: Itemwise = Itemwise::Never;

    /// What is kept of the arguments between events.
    type Plan: Send + Sync + 'static;

    /// Runs once for each call site, and claims this parameter's arguments.
    fn plan(site: &mut CallSite<'_>) -> Result<Self::Plan, Diagnostic>;

    /// Runs for each call. `None` is a missing input, for which the function gives its empty
    /// answer without running; a parameter of type `Option<T>` gets to see it instead.
    fn fetch(plan: &'a Self::Plan, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>>;

    /// The one argument that it is converted from.
    fn argument(_: &'a Self::Plan) -> Option<&'a Term> {
        None
    }

    /// Like [`fetch`](Self::fetch), from the value of that argument or from one of its items.
    fn convert(_: Value<'a>, _: &'a Arena, _: &str) -> Result<Option<Self>> {
        unreachable!("it has no argument")
    }

    /// What it takes from the step budget for each item of a list that the function tries.
    fn steps_for_item(&self) -> usize {
        0
    }
}

/// Declares parameter types that are converted from the value of one argument.
macro_rules! converted {
    ($($(#[$doc:meta])* $type:ty $(, $itemwise:ident)? = |$value:ident, $arena:pat_param| $convert:expr;)+) => {$(
        $(#[$doc])*
        impl<'a> Param<'a> for $type {
            $(const ITEMWISE: Itemwise = Itemwise::$itemwise;)?
            type Plan = Term;

            fn plan(site: &mut CallSite<'_>) -> Result<Term, Diagnostic> {
                Ok(site.next()?.0)
            }

            #[inline(always)]
            fn fetch(plan: &'a Term, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
                Self::convert(plan.eval(frame)?, frame.arena, function)
            }

            #[inline(always)]
            fn argument(plan: &'a Term) -> Option<&'a Term> {
                Some(plan)
            }

            #[inline(always)]
            fn convert($value: Value<'a>, $arena: &'a Arena, function: &str) -> Result<Option<Self>> {
                let converted: Result<Option<Self>> = $convert;
                converted.map_err(|error| error.within(function))
            }
        }
    )+};
}

/// Text. Anything else counts as missing.
pub(crate) struct OnlyText<'a>(pub &'a str);

converted! {
    /// Anything, null included.
    Value<'a> = |value, _| Ok(Some(value));
    /// Text, or the text of a number or boolean.
    &'a str, InTests = |value, arena| match value {
        Value::Text(text) => Ok(Some(text)),
        _ => other_text(value, arena),
    };
    OnlyText<'a>, InTests = |value, _| match value {
        Value::Text(text) => Ok(Some(OnlyText(text))),
        _ => Ok(None),
    };
    i64 = |value, _| require(value, "a whole number", value.as_int());
    f64 = |value, _| require(value, "a number", value.as_float());
    /// The truth of anything but null.
    bool = |value, _| Ok((!value.is_null()).then(|| value.is_true()));
    /// What is not an address counts as missing, because sensors write `-` or a host name there.
    IpAddr, InTests = |value, _| Ok(value.as_ip());
    /// The items of a list or a set.
    &'a List<'a> = |value, _| match value {
        Value::List(list) | Value::Set(list) => Ok(Some(list)),
        _ => require(value, "a list", None),
    };
    &'a Map<'a> = |value, _| match value {
        Value::Map(map) => Ok(Some(map)),
        _ => require(value, "a map", None),
    };
}

#[cold]
fn other_text<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Option<&'a str>> {
    match value {
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => value.to_text(arena).map(Some),
        _ => require(value, "text", None),
    }
}

#[inline(always)]
fn require<T>(value: Value<'_>, wanted: &str, converted: Option<T>) -> Result<Option<T>> {
    if converted.is_none() && !value.is_null() {
        return Err(Error::expected(wanted, value));
    }
    Ok(converted)
}

impl<'a, T: Param<'a>> Param<'a> for Option<T> {
    const ARITY: Arity = T::ARITY;
    type Plan = T::Plan;

    fn plan(site: &mut CallSite<'_>) -> Result<T::Plan, Diagnostic> {
        T::plan(site)
    }

    #[inline(always)]
    fn fetch(plan: &'a T::Plan, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        T::fetch(plan, frame, function).map(Some)
    }
}

/// A trailing argument that may be left out. Passing null is not leaving it out.
pub(crate) struct Omittable<T>(pub Option<T>);

impl<'a, T: Param<'a>> Param<'a> for Omittable<T> {
    const ARITY: Arity = Arity::Optional;
    type Plan = Option<T::Plan>;

    fn plan(site: &mut CallSite<'_>) -> Result<Self::Plan, Diagnostic> {
        site.has_more().then(|| T::plan(site)).transpose()
    }

    #[inline(always)]
    fn fetch(plan: &'a Self::Plan, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        match plan {
            Some(plan) => Ok(T::fetch(plan, frame, function)?.map(|given| Self(Some(given)))),
            None => Ok(Some(Self(None))),
        }
    }
}

/// All the remaining arguments, of which there are at least `LEAST`.
pub(crate) struct Rest<'a, const LEAST: usize = 0>(pub &'a [Value<'a>]);

impl<'a, const LEAST: usize> Param<'a> for Rest<'a, LEAST> {
    const ARITY: Arity = Arity::AtLeast(LEAST);
    type Plan = Vec<Term>;

    fn plan(site: &mut CallSite<'_>) -> Result<Vec<Term>, Diagnostic> {
        Ok(site.rest()?.into_iter().map(|(value, _)| value).collect())
    }

    #[inline]
    fn fetch(plan: &'a Vec<Term>, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(Some(Self(eval_all(plan, frame)?)))
    }
}

#[inline]
pub(super) fn eval_all<'a>(values: &'a [Term], frame: &'a Frame<'a>) -> Result<&'a [Value<'a>]> {
    frame.arena.check_room()?;
    let results = frame.arena.bump().alloc_slice_fill_copy(values.len(), Value::Null);
    for (result, value) in results.iter_mut().zip(values) {
        *result = value.eval(frame)?;
    }
    Ok(results)
}

/// The event's arena, for the text and collections that a function returns.
impl<'a> Param<'a> for &'a Arena {
    const ARITY: Arity = Arity::Zero;
    type Plan = ();

    fn plan(_: &mut CallSite<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }

    #[inline(always)]
    fn fetch((): &'a (), frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(Some(frame.arena))
    }
}

pub(crate) struct LambdaPlan {
    pub(super) parameters: Vec<SlotId>,
    pub(super) body: Term,
}

/// A lambda such as `x -> x + 1`. A literal null in its place is a missing input.
#[derive(Clone, Copy)]
pub(crate) struct Lambda<'a> {
    plan: &'a LambdaPlan,
    frame: &'a Frame<'a>,
}

impl<'a> Lambda<'a> {
    /// Parameters beyond the arguments are null, and arguments beyond the parameters are ignored.
    #[inline]
    pub fn call(self, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        self.frame.arena.spend(1)?;
        for (position, slot) in self.plan.parameters.iter().enumerate() {
            self.frame.set(*slot, arguments.get(position).copied().unwrap_or_default());
        }
        self.plan.body.eval(self.frame)
    }
}

impl<'a> Param<'a> for Lambda<'a> {
    type Plan = Option<LambdaPlan>;

    fn plan(site: &mut CallSite<'_>) -> Result<Self::Plan, Diagnostic> {
        match site.claim() {
            (Argument::Lambda(plan), _) => Ok(Some(plan)),
            (Argument::Value(value), _) if value.as_constant().is_some_and(Value::is_null) => {
                Ok(None)
            }
            (Argument::Value(_), span) => Err(Code::InvalidArgument
                .error("expected a lambda")
                .at(&span)
                .help("write one as `item -> expression`")),
        }
    }

    #[inline]
    fn fetch(plan: &'a Self::Plan, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(plan.as_ref().map(|plan| Self { plan, frame }))
    }
}
