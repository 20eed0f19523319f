//! What is asked of the event as it came, whatever its fields are named.

use std::ops::ControlFlow::Break;
use std::sync::OnceLock;

use memchr::memmem::Finder;

use super::eval_by_truth;
use crate::eval::{Frame, IndexKey, Kinds, Node, Shape, Term, Truth};
use crate::value::glob::{Anchor, GlobSet, LiteralSet};
use crate::value::{ListBuilder, Result, Value, write_escaped};

impl Term {
    /// A list of the event's numbers, booleans and texts, at any depth.
    pub fn event_values() -> Self {
        Self::node(EventValues)
    }

    /// The event's JSON, with no more escapes than it needs.
    pub fn plain_json() -> Self {
        Self::node(PlainJson)
    }

    /// `test` matches the event's values with `patterns`. Few events hold any of their literals, which
    /// one search of the [JSON](Self::plain_json) tells before anything is decoded.
    pub fn keywords(json: Term, patterns: &GlobSet, test: Term) -> Self {
        let escaped = patterns.literals().map(|(_, literal)| {
            let mut escaped = Vec::new();
            write_escaped(&mut escaped, literal);
            String::from_utf8_lossy(&escaped).into_owned()
        });
        Self::node(Keywords { json, literals: escaped.collect(), set: OnceLock::new(), test })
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

struct PlainJson;

impl Node for PlainJson {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        Ok(Value::Text(match frame.event.has_optional_escapes() {
            true => frame.event.whole(frame.arena)?.to_text(frame.arena)?,
            false => frame.event.json(),
        }))
    }
}

struct Keywords {
    json: Term,
    literals: Vec<String>,
    set: OnceLock<LiteralSet>,
    test: Term,
}

impl Keywords {
    fn literals(&self) -> impl Iterator<Item = (Anchor, &str)> {
        self.literals.iter().map(|literal| (Anchor::Anywhere, &**literal))
    }
}

impl Node for Keywords {
    eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let set = self.set.get_or_init(|| LiteralSet::new(self.literals()));
        match self.json.eval(frame) {
            Ok(Value::Text(json)) if set.for_each(json, &mut |_| Break(())).is_continue() => {
                Truth::False
            }
            _ => self.test.truth(frame),
        }
    }

    fn shape(&self) -> Shape {
        Shape::test(&self.json, Kinds::TEXT, Some(IndexKey::literals(self.literals())))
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
