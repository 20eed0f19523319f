//! An event that a host program owns.

use std::fmt;

use super::{NotAnEvent, Rewriter, Scanner, Schema, Style};
use crate::value::{Arena, OwnedValue, Result, Value};

/// One event, kept as its JSON text.
///
/// ```
/// use sidereal::{Event, Value};
///
/// let mut event = Event::new(r#"{"user": {"name": "ana"}}"#);
/// event.set("site", Value::Text("hq"))?;
/// assert_eq!(event.get("user.name")?.get(), Value::Text("ana"));
/// assert_eq!(event.json(), r#"{"user": {"name": "ana"},"site":"hq"}"#);
/// # Ok::<(), sidereal::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    json: String,
}

impl Event {
    /// Wraps the text of a JSON object. It is checked when it is first used.
    pub fn new(json: impl Into<String>) -> Self {
        Self { json: json.into() }
    }

    /// The event's JSON.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Gives up the event's JSON, and its buffer.
    pub fn into_json(self) -> String {
        self.json
    }

    /// The value at a dotted path, as a rule would read it: null if there is none.
    pub fn get(&self, path: &str) -> Result<OwnedValue> {
        let arena = Arena::default();
        Ok(OwnedValue::new(Value::from_json(&self.json, &arena)?.follow(path, &arena)?.into()))
    }

    /// Sets the field at a dotted path: where it stands, or else as a new flat key.
    pub fn set(&mut self, path: &str, value: Value<'_>) -> Result<()> {
        let mut schema = Schema::default();
        let mut scanner = Scanner::default();
        let target = schema.target(path);
        scanner.scan(&self.json, &schema)?;
        let arena = Arena::default();
        let mut out = Vec::new();
        let view = scanner.view(&self.json, &schema);
        let mut rewriter = Rewriter::new(&view, Style::Flat, &arena, &mut out);
        rewriter.set(&target, value)?;
        rewriter.finish();
        self.replace(&out);
        Ok(())
    }

    /// Takes over JSON that the engine wrote.
    pub(crate) fn replace(&mut self, json: &[u8]) {
        self.json.clear();
        self.json.push_str(simdutf8::basic::from_utf8(json).expect("the engine writes only text"));
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

impl From<NotAnEvent> for crate::value::Error {
    fn from(reason: NotAnEvent) -> Self {
        Self::new(reason)
    }
}
