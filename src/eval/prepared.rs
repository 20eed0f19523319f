//! Arguments that are costly to build, and so are built at load when they are constant.

use std::hash::RandomState;
use std::ops::Deref;
use std::sync::Arc;

use quick_cache::UnitWeighter;
use quick_cache::sync::Cache;

use super::param::eval_all;
use super::{Arity, CallSite, Frame, IndexKey, Kinds, Param, Shape, Term};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::value::{Result, Value};

/// How many distinct computed arguments one call site remembers.
const CACHED_ENTRIES: usize = 64;

/// Larger arguments are not remembered, which bounds the cache's memory.
const CACHED_BYTES: usize = 4096;

/// What building something costly takes from the step budget.
const STEPS_TO_PREPARE: usize = 5_000;

/// Something built from arguments: a regex, a set of subnets, a date layout.
pub(crate) trait Prepare: Sized + Send + Sync + 'static {
    /// `One`, or `AtLeast` to be built from all the remaining arguments.
    const ARITY: Arity = Arity::One;

    /// False where building is cheaper than a cache look-up.
    const CACHED: bool = true;

    /// With an arity of `One` the argument is never null, which counts as a missing input.
    fn prepare(arguments: &[Value<'_>]) -> Result<Self>;

    /// For the rule index: a function marked `#[indexed_by]` this parameter is true only if this
    /// holds of its first argument.
    fn index_key(&self) -> Option<IndexKey> {
        None
    }

    /// For the rule index: whether such a function can fail on text.
    fn can_fail(&self) -> bool {
        false
    }
}

/// A `T` that was built from the arguments. A bad constant is an error at load.
pub(crate) struct Prepared<'a, T>(pub &'a T);

impl<T> Deref for Prepared<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0
    }
}

pub(crate) enum PreparedPlan<T> {
    Constant(Option<T>),
    Computed(Box<Computed<T>>),
}

pub(crate) struct Computed<T> {
    arguments: Vec<Term>,
    cache: Cache<String, Arc<T>, UnitWeighter, RandomState>,
}

impl<T: Prepare> PreparedPlan<T> {
    /// The shape of a test of the text `subject` against this.
    pub fn shape(&self, subject: &Term) -> Shape {
        match self {
            Self::Constant(Some(prepared)) if !prepared.can_fail() => {
                Shape::test(subject, Kinds::TEXTUAL, prepared.index_key())
            }
            _ => Shape::Unknown,
        }
    }
}

impl<'a, T: Prepare> Param<'a> for Prepared<'a, T> {
    const ARITY: Arity = T::ARITY;
    type Plan = PreparedPlan<T>;

    fn plan(site: &mut CallSite<'_>) -> Result<Self::Plan, Diagnostic> {
        let claimed = if T::ARITY == Arity::One { vec![site.next()?] } else { site.rest()? };
        let (arguments, spans): (Vec<Term>, Vec<Span>) = claimed.into_iter().unzip();
        let Some(values) = arguments.iter().map(Term::as_constant).collect::<Option<Vec<_>>>()
        else {
            // Constants among computed arguments can still be checked, each alone.
            for (argument, span) in arguments.iter().zip(&spans) {
                if let Some(value) = argument.as_constant() {
                    T::prepare(&[value])
                        .map_err(|error| Code::InvalidArgument.error(error).at(span))?;
                }
            }
            let weight = CACHED_ENTRIES as u64;
            let cache = Cache::with(
                CACHED_ENTRIES,
                weight,
                UnitWeighter,
                RandomState::new(),
                Default::default(),
            );
            return Ok(PreparedPlan::Computed(Box::new(Computed { arguments, cache })));
        };
        let prepared = (!is_missing::<T>(&values)).then(|| T::prepare(&values)).transpose();
        prepared.map(PreparedPlan::Constant).map_err(|error| {
            let culprit = values.iter().position(|value| T::prepare(&[*value]).is_err());
            Code::InvalidArgument
                .error(error)
                .at(culprit.map_or(site.span, |position| &spans[position]))
        })
    }

    #[inline(always)]
    fn fetch(plan: &'a Self::Plan, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        match plan {
            PreparedPlan::Constant(constant) => Ok(constant.as_ref().map(Self)),
            PreparedPlan::Computed(computed) => {
                std::hint::cold_path();
                computed.fetch(frame, function)
            }
        }
    }
}

impl<T: Prepare> Computed<T> {
    #[inline(never)]
    fn fetch<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        function: &str,
    ) -> Result<Option<Prepared<'a, T>>> {
        let values = eval_all(&self.arguments, frame)?;
        if is_missing::<T>(values) {
            return Ok(None);
        }
        let bytes = values.iter().map(|value| value.weight()).sum::<usize>();
        let prepare = || {
            frame.arena.charge(size_of::<T>() + bytes)?;
            frame.arena.spend(if T::CACHED { STEPS_TO_PREPARE } else { 1 })?;
            T::prepare(values).map(Arc::new).map_err(|error| error.within(function))
        };
        let prepared = if T::CACHED && bytes <= CACHED_BYTES {
            let key = frame.arena.list(values.iter().copied())?.to_json()?;
            self.cache.get_or_insert_with(&key, prepare)?
        } else {
            prepare()?
        };
        Ok(Some(Prepared(frame.arena.keep(prepared))))
    }
}

fn is_missing<T: Prepare>(values: &[Value<'_>]) -> bool {
    T::ARITY == Arity::One && values[0].is_null()
}
