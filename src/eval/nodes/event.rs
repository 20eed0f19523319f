//! What is asked of the event as it came, whatever its fields are named.

use memchr::memmem::Finder;

use super::eval_by_truth;
use crate::eval::{Frame, Node, Shape, Term, Truth};
use crate::value::glob::{Anchor, Glob, GlobSet, fold_case};
use crate::value::{ListBuilder, Needle, Result, Value, write_escaped};

impl Term {
    /// A list of the event's numbers, booleans and texts, at any depth.
    pub fn event_values() -> Self {
        Self::node(EventValues)
    }

    /// The event's JSON with its case folded, and with no more escapes than it needs.
    pub fn folded_json() -> Self {
        Self::node(FoldedJson { unicode: Needle::new(r"\u"), slash: Needle::new(r"\/") })
    }

    /// `test` matches the event's values with `patterns`, ignoring case. Few events hold any of their
    /// literals, which one search of the [JSON](Self::folded_json) tells before anything is decoded.
    pub fn keywords(json: Term, patterns: &GlobSet, test: Term) -> Self {
        let literals = patterns.literals().map(|(_, literal)| {
            let mut escaped = Vec::new();
            write_escaped(&mut escaped, literal);
            Glob::Literal(Anchor::Anywhere, String::from_utf8_lossy(&escaped).into())
        });
        Self::node(Keywords { may_hold: Self::like(json, GlobSet::new(literals).into()), test })
    }

    /// Whether the event has this path with null as its value.
    pub fn is_given_as_null(path: &str) -> Self {
        Self::node(GivenAsNull { path: path.to_owned(), null: Finder::new("null") })
    }
}

struct EventValues;

impl Node for EventValues {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        fn gather<'a>(value: Value<'a>, all: &mut ListBuilder<'a>) -> Result<()> {
            match value {
                Value::Null => Ok(()),
                Value::Map(map) => map.iter().try_for_each(|(_, value)| gather(*value, all)),
                Value::List(items) => items.iter().try_for_each(|item| gather(*item, all)),
                _ => all.push(value),
            }
        }
        let mut all = ListBuilder::with_capacity(frame.arena, 32);
        gather(frame.event.whole(frame.arena)?, &mut all).and_then(|()| all.finish())
    }
}

struct FoldedJson {
    unicode: Needle<false>,
    slash: Needle<false>,
}

impl FoldedJson {
    fn has_optional_escape(&self, json: &str) -> bool {
        // The second backslash of `\\user32.dll` starts nothing.
        let mut escapes = json.split(r"\\");
        (self.unicode.is_in(json) || self.slash.is_in(json))
            && escapes.any(|part| self.unicode.is_in(part) || self.slash.is_in(part))
    }
}

impl Node for FoldedJson {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let mut json = frame.event.json();
        if self.has_optional_escape(json) {
            json = frame.event.whole(frame.arena)?.to_text(frame.arena)?;
        }
        fold_case(json, frame.arena).map(Value::Text)
    }
}

struct Keywords {
    may_hold: Term,
    test: Term,
}

impl Node for Keywords {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        match self.may_hold.truth(frame) {
            Truth::True => self.test.truth(frame),
            other => other,
        }
    }

    fn shape(&self) -> Shape {
        self.may_hold.shape()
    }
}

struct GivenAsNull {
    path: String,
    null: Finder<'static>,
}

impl Node for GivenAsNull {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        if self.null.find(frame.event.json().as_bytes()).is_none() {
            return Ok(false.into());
        }
        Ok(frame.event.whole(frame.arena)?.find(&self.path).is_some_and(Value::is_null).into())
    }
}
