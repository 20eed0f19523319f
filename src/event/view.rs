//! Reading fields from a scanned line.

use std::cell::Cell;

use super::scan::{Form, Scan};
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
        self.plain(field).map_or_else(|| self.decode(field, arena), Ok)
    }

    /// The field if it is missing, text with no escapes or a count, as most fields are.
    #[inline(always)]
    pub fn plain(&self, field: FieldId) -> Option<Value<'a>> {
        let Some(member) = self.scan.member(field) else { return Some(Value::Null) };
        let range = member.value_range();
        match member.form {
            _ if self.scan.ambiguous => None,
            Form::PlainText => self.line.get(range.start + 1..range.end - 1).map(Value::Text),
            Form::Count => {
                let digits = self.line.as_bytes().get(range)?.iter();
                Some(Value::Int(digits.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))))
            }
            Form::Other => None,
        }
    }

    /// The whole event as a map.
    pub fn whole(&self, arena: &'a Arena) -> Result<Value<'a>> {
        let whole = self.whole.get().map_or_else(|| Value::from_json(self.line, arena), Ok)?;
        self.whole.set(Some(whole));
        Ok(whole)
    }

    fn decode(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        let Some(member) = self.scan.member(field).filter(|_| !self.scan.ambiguous) else {
            let whole = self.whole(arena)?;
            return Ok(self.schema.and_then(|schema| whole.find(schema.path(field))).into());
        };
        let json = &self.line[member.value_range()];
        match json.as_bytes()[0] {
            b'-' | b'0'..=b'9' => Ok(parse_number(json).into()),
            b't' => Ok(Value::Bool(true)),
            b'f' => Ok(Value::Bool(false)),
            b'n' => Ok(Value::Null),
            _ => Value::from_json(json, arena),
        }
    }
}
