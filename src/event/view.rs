//! Reading fields from a scanned line.

use std::cell::Cell;

use super::scanner::Scan;
use super::schema::{FieldId, Role, Schema};
use crate::value::{Arena, Result, Value, parse_number};

/// A scanned event. A field is decoded only when it is asked for.
pub(crate) struct View<'a> {
    pub(super) line: &'a str,
    pub(super) scan: &'a Scan,
    schema: Option<&'a Schema>,
    whole: Cell<Option<Value<'a>>>,
}

impl<'a> View<'a> {
    #[inline]
    pub(super) fn new(line: &'a str, scan: &'a Scan, schema: &'a Schema) -> Self {
        Self { line, scan, schema: Some(schema), whole: Cell::new(None) }
    }

    /// An event with no fields.
    pub fn empty() -> Self {
        static EMPTY: Scan = Scan::EMPTY;
        Self { line: "{}", scan: &EMPTY, schema: None, whole: Cell::new(None) }
    }

    /// The event's JSON.
    #[inline]
    pub fn json(&self) -> &'a str {
        &self.line[self.scan.object.clone()]
    }

    /// Whether the event brings fields where the engine writes its conclusions.
    #[inline]
    pub fn has_verdicts(&self) -> bool {
        self.scan.flags & Role::VERDICT != 0
    }

    #[inline]
    pub fn get(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        let Some(member) = self.scan.member(field) else { return Ok(Value::Null) };
        if self.scan.ambiguous {
            return self.get_slowly(field, arena);
        }
        let range = member.value_range();
        if member.is_plain_text {
            return Ok(Value::Text(&self.line[range.start + 1..range.end - 1]));
        }
        let json = &self.line[range];
        match json.as_bytes()[0] {
            b'-' | b'0'..=b'9' => Ok(parse_number(json).into()),
            b't' => Ok(Value::Bool(true)),
            b'f' => Ok(Value::Bool(false)),
            b'n' => Ok(Value::Null),
            _ => Value::from_json(json, arena),
        }
    }

    /// The whole event as a map.
    pub fn whole(&self, arena: &'a Arena) -> Result<Value<'a>> {
        let whole = self.whole.get().map_or_else(|| Value::from_json(self.line, arena), Ok)?;
        self.whole.set(Some(whole));
        Ok(whole)
    }

    #[cold]
    fn get_slowly(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        let whole = self.whole(arena)?;
        Ok(self.schema.and_then(|schema| whole.find(schema.path(field))).into())
    }
}
