//! A parameter that is one text or a list of them, to be looked for in other text.

use std::borrow::Cow;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{CallSite, Frame, IndexKey, Kinds, Param, Shape, Term};
use crate::value::{Error, Result, Value, fail};

/// Up to this many needles are tried one by one.
const FEW: usize = 8;

/// The text counts once for each needle that is not a constant.
const MAX_SEARCHED_BYTES: usize = 1 << 30;

/// Unlike a `Prepared` parameter, it builds nothing for needles that come from the event.
pub(super) enum Needles<'a> {
    Constant(&'a Constants),
    Computed(&'a [Value<'a>]),
}

impl Needles<'_> {
    /// Tells whether any needle equals the `part` of the text that has its length.
    #[inline]
    pub fn any_at<'t>(&self, part: impl Fn(usize) -> Option<&'t [u8]>) -> Result<bool> {
        let fits = |needle: &str| {
            let needle = needle.as_bytes();
            // Most differ in their first byte, which saves the call of `memcmp`.
            part(needle.len()).is_some_and(|part| part.first() == needle.first() && part == needle)
        };
        match self {
            Self::Constant(Constants { texts, .. }) if texts.len() <= FEW => {
                Ok(texts.iter().any(|needle| fits(needle)))
            }
            Self::Constant(Constants { lengths, set, .. }) => {
                Ok(lengths.iter().map_while(|length| part(*length)).any(|part| set.contains(part)))
            }
            Self::Computed(values) => any(values, fits),
        }
    }

    #[inline]
    pub fn any_within(&self, text: &str) -> Result<bool> {
        match self {
            Self::Constant(Constants { texts, .. }) if texts.len() <= FEW => {
                Ok(texts.iter().any(|needle| text.contains(needle)))
            }
            Self::Constant(Constants { texts, automaton, .. }) => {
                Ok(automaton.get_or_init(|| build_automaton(texts)).is_match(text))
            }
            // An automaton would not help: the library can take quadratic time to build one.
            Self::Computed(values) if values.len() * text.len() > MAX_SEARCHED_BYTES => {
                fail!("the parts are not constants, and would search more than the limit of 1 GiB")
            }
            Self::Computed(values) => any(values, |needle| text.contains(needle)),
        }
    }
}

fn texts<'a>(values: &[Value<'a>]) -> impl Iterator<Item = Result<Cow<'a, str>>> {
    let present = values.iter().filter(|value| !value.is_null());
    present.map(|value| value.scalar_text().ok_or_else(|| Error::expected("text", *value)))
}

fn any(values: &[Value<'_>], test: impl Fn(&str) -> bool) -> Result<bool> {
    texts(values).try_fold(false, |found, text| text.map(|text| found || test(&text)))
}

fn build_automaton(texts: &[String]) -> AhoCorasick {
    // Left to choose, the library makes a table of 1 KiB for each byte of up to 100 needles.
    let large = texts.iter().map(String::len).sum::<usize>() > 4096;
    let kind = large.then_some(aho_corasick::AhoCorasickKind::ContiguousNFA);
    let built = AhoCorasick::builder().kind(kind).build(texts);
    built.expect("the limit on values is far below the automaton's")
}

pub(super) struct Constants {
    texts: Vec<String>,
    /// The distinct lengths, shortest first. Like `set`, it is empty for few needles.
    lengths: Vec<usize>,
    set: HashSet<Vec<u8>>,
    automaton: OnceLock<AhoCorasick>,
}

impl Constants {
    fn new(texts: Vec<String>) -> Self {
        let many = if texts.len() > FEW { &texts[..] } else { &[] };
        let mut lengths: Vec<usize> = many.iter().map(String::len).collect();
        lengths.sort_unstable();
        lengths.dedup();
        let set = many.iter().map(|text| text.as_bytes().to_vec()).collect();
        Self { texts, lengths, set, automaton: OnceLock::new() }
    }
}

pub(super) enum NeedlesPlan {
    Constant(Constants),
    Computed(Term),
}

impl NeedlesPlan {
    pub fn shape(&self, subject: &Term) -> Shape {
        let Self::Constant(Constants { texts, .. }) = self else { return Shape::Unknown };
        let index_key =
            texts.iter().all(|text| !text.is_empty()).then(|| IndexKey::Contains(texts.to_vec()));
        Shape::test(subject, Kinds::TEXTUAL, index_key)
    }
}

impl<'a> Param<'a> for Needles<'a> {
    type Plan = NeedlesPlan;

    fn plan(site: &mut CallSite<'_>) -> Result<NeedlesPlan, Diagnostic> {
        let (argument, span) = site.next()?;
        let Some(value) = argument.as_constant() else {
            return Ok(NeedlesPlan::Computed(argument));
        };
        let texts: Result<_> =
            texts(value.items().unwrap_or(&[value])).map(|text| text.map(String::from)).collect();
        let texts = texts.map_err(|error| Code::InvalidArgument.error(error).at(&span))?;
        Ok(NeedlesPlan::Constant(Constants::new(texts)))
    }

    #[inline(always)]
    fn fetch(plan: &'a NeedlesPlan, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(Some(match plan {
            NeedlesPlan::Constant(constants) => Self::Constant(constants),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_strategy_agrees_with_trying_each_needle() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |most| -> String {
            (0..rng.usize(2..=most)).map(|_| rng.choice(['a', 'b', 'B', 'é']).unwrap()).collect()
        };
        for count in (0..20).cycle().take(400) {
            let texts: Vec<String> = (0..count).map(|_| word(5)).collect();
            let values: Vec<Value> = texts.iter().map(|text| Value::Text(text)).collect();
            let constants = Constants::new(texts.clone());
            let text = word(8);
            for needles in [Needles::Constant(&constants), Needles::Computed(&values)] {
                let starts = needles.any_at(|length| text.as_bytes().get(..length));
                assert_eq!(starts, Ok(texts.iter().any(|needle| text.starts_with(needle))));
                let holds = needles.any_within(&text);
                assert_eq!(holds, Ok(texts.iter().any(|needle| text.contains(needle))));
            }
        }
    }
}
