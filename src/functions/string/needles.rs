//! A parameter that is one text or a list of them, to be looked for in other text.

use std::borrow::Cow;

use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{CallSite, Frame, IndexKey, Kinds, Param, Shape, Term};
use crate::value::glob::{Anchor, Glob, GlobSet, fold_case, folded};
use crate::value::{Arena, Error, Result, Value, fail};

/// The most bytes that one call may compare, where the event decides how many it takes.
pub(super) const MAX_SEARCHED_BYTES: usize = 1 << 30;

pub(super) const IGNORING_CASE: bool = true;
pub(super) type Wholes<'a, const FOLDS: bool> = Needles<'a, true, true, FOLDS>;
pub(super) type Prefixes<'a, const FOLDS: bool = false> = Needles<'a, true, false, FOLDS>;
pub(super) type Suffixes<'a, const FOLDS: bool = false> = Needles<'a, false, true, FOLDS>;
pub(super) type Parts<'a, const FOLDS: bool = false> = Needles<'a, false, false, FOLDS>;

/// Unlike a `Prepared` parameter, it builds nothing for needles that come from the event.
pub(super) enum Needles<'a, const AT_START: bool, const AT_END: bool, const FOLDS: bool> {
    Constant(&'a GlobSet),
    Computed(&'a [Value<'a>]),
}

impl<const AT_START: bool, const AT_END: bool, const FOLDS: bool>
    Needles<'_, AT_START, AT_END, FOLDS>
{
    const ANCHOR: Anchor = match (AT_START, AT_END) {
        (true, true) => Anchor::Whole,
        (true, false) => Anchor::Start,
        (false, true) => Anchor::End,
        (false, false) => Anchor::Anywhere,
    };

    #[inline]
    pub fn any_in(&self, text: &str, arena: &Arena) -> Result<bool> {
        let text = if FOLDS { fold_case(text, arena)? } else { text };
        match self {
            Self::Constant(globs) => Ok(globs.is_match(text)),
            Self::Computed(values) => Self::any_computed(values, text),
        }
    }

    fn any_computed(values: &[Value<'_>], text: &str) -> Result<bool> {
        if Self::ANCHOR == Anchor::Anywhere && values.len() * text.len() > MAX_SEARCHED_BYTES {
            fail!("the parts are not constants, and would search more than the limit of 1 GiB");
        }
        Self::texts(values).try_fold(false, |found, needle| {
            needle.map(|needle| found || Self::ANCHOR.holds(&needle, text))
        })
    }

    fn texts<'a>(values: &[Value<'a>]) -> impl Iterator<Item = Result<Cow<'a, str>>> {
        values.iter().filter(|value| !value.is_null()).map(|value| {
            let text = value.scalar_text().ok_or_else(|| Error::expected("text", *value))?;
            Ok(if FOLDS { folded(&text).into() } else { text })
        })
    }
}

pub(super) enum NeedlesPlan {
    Constant(GlobSet),
    Computed(Term),
}

impl NeedlesPlan {
    pub fn shape(&self, subject: &Term) -> Shape {
        let Self::Constant(globs) = self else { return Shape::Unknown };
        Shape::test(subject, Kinds::TEXTUAL, Some(IndexKey::literals(globs.literals())))
    }
}

impl<'a, const AT_START: bool, const AT_END: bool, const FOLDS: bool> Param<'a>
    for Needles<'a, AT_START, AT_END, FOLDS>
{
    type Plan = NeedlesPlan;

    fn plan(site: &mut CallSite<'_>) -> Result<Self::Plan, Diagnostic> {
        let (argument, span) = site.next()?;
        let Some(value) = argument.as_constant() else {
            return Ok(NeedlesPlan::Computed(argument));
        };
        let glob = |text: Result<Cow<str>>| Ok(Glob::Literal(Self::ANCHOR, text?.into()));
        let globs: Result<Vec<_>> =
            Self::texts(value.items().unwrap_or(&[value])).map(glob).collect();
        let globs = globs.map_err(|error| Code::InvalidArgument.error(error).at(&span))?;
        Ok(NeedlesPlan::Constant(GlobSet::new(globs)))
    }

    #[inline(always)]
    fn fetch(plan: &'a Self::Plan, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(Some(match plan {
            NeedlesPlan::Constant(globs) => Self::Constant(globs),
            NeedlesPlan::Computed(argument) => {
                let value = argument.eval(frame)?;
                let alone = || std::slice::from_ref(&*frame.arena.bump().alloc(value));
                Self::Computed(value.items().unwrap_or_else(alone))
            }
        }))
    }

    fn steps_for_item(&self) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Computed(values) => values.len(),
        }
    }
}
