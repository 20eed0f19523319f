//! Reading fields from a scanned line.

use std::cell::Cell;

use super::loose;
use super::scan::{Form, Member, Scan};
use super::schema::{FieldId, Role, Schema};
use crate::value::{Arena, Result, Value, parse_number, unescape};

/// A scanned event. A field is decoded only when it is asked for.
pub(crate) struct View<'a> {
    pub(super) line: &'a str,
    pub(super) scan: &'a Scan,
    schema: Option<&'a Schema>,
    whole: Cell<Option<Value<'a>>>,
}

impl<'a> View<'a> {
    #[inline]
    pub fn new(line: &'a str, scan: &'a Scan, schema: &'a Schema) -> Self {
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

    /// Whether its JSON has an escape for a character that may need none.
    #[inline]
    pub fn has_optional_escapes(&self) -> bool {
        self.scan.has_optional_escapes
    }

    /// Whether the event brings fields where the engine writes its conclusions.
    #[inline]
    pub fn has_verdicts(&self) -> bool {
        self.scan.flags & Role::VERDICT != 0
    }

    #[inline]
    pub fn get(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        let Some(member) = self.scan.member(field) else {
            let is_in_list = self.in_lists().any(|inside| inside == field);
            return if is_in_list { self.follow(field, arena) } else { Ok(Value::Null) };
        };
        match self.plain(member).filter(|_| !self.scan.ambiguous) {
            Some(value) => Ok(value),
            None => self.decode(member, arena),
        }
    }

    /// The field, if it is text that needs no decoding.
    #[inline]
    pub fn plain_text(&self, field: FieldId) -> Option<&'a str> {
        if let Value::Text(text) = self.plain(self.scan.member(field)?)? {
            Some(text)
        } else {
            None
        }
    }

    /// Whether [`get_loosely`](Self::get_loosely) may find more than [`get`](Self::get).
    #[inline]
    pub fn has_loose_names(&self) -> bool {
        self.scan.flags & Role::LOOSE != 0
    }

    /// Like [`get`](Self::get), but `*` stands for any one name, and the spaces of keys do not count.
    #[inline]
    pub fn get_loosely(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        match (self.get(field, arena)?, self.schema) {
            (Value::Null, Some(schema)) if self.has_loose_names() => {
                Ok(loose::find(self.whole(arena)?, schema.path(field)).into())
            }
            (value, _) => Ok(value),
        }
    }

    /// The fields for which [`get`](Self::get) may give a value.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = FieldId> {
        self.scan.members.iter().map(|member| member.field).chain(self.in_lists())
    }

    /// Fills the place of each field that the event has: with its value if that is text with no
    /// escapes or a count, and with nothing otherwise. Gain over decoding each on demand: 13%.
    #[inline(never)]
    pub fn decode_plain(&self, place: impl Fn(FieldId) -> Option<&'a Cell<Option<Value<'a>>>>) {
        let is_ambiguous = self.scan.ambiguous;
        for member in &self.scan.members {
            if let Some(place) = place(member.field) {
                place.set(if is_ambiguous { None } else { self.plain(member) });
            }
        }
        if !self.scan.lists.is_empty() {
            std::hint::cold_path();
            self.in_lists().filter_map(place).for_each(|place| place.set(None));
        }
    }

    /// The fields whose paths lead through one of the event's lists.
    #[inline]
    fn in_lists(&self) -> impl Iterator<Item = FieldId> {
        let below = |list: &FieldId| self.schema.map_or(&[][..], |schema| schema.below(*list));
        self.scan.lists.iter().flat_map(below).copied()
    }

    /// Reads a field from the decoded event, where its place in the line does not tell its value.
    #[cold]
    fn follow(&self, field: FieldId, arena: &'a Arena) -> Result<Value<'a>> {
        let Some(schema) = self.schema else { return Ok(Value::Null) };
        Ok(self.whole(arena)?.follow(schema.path(field), arena)?.into())
    }

    #[inline(always)]
    fn plain(&self, member: &Member) -> Option<Value<'a>> {
        let range = member.value_range();
        match member.form {
            Form::PlainText => self.line.get(range.start + 1..range.end - 1).map(Value::Text),
            Form::Count => {
                let (before, last) = self.line.as_bytes().get(..range.end)?.split_last_chunk()?;
                Some(Value::Int(match range.end - range.start {
                    digits @ ..=8 => count(*last, digits),
                    digits => {
                        count(*before.last_chunk()?, digits - 8) * 100_000_000 + count(*last, 8)
                    }
                }))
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

    fn decode(&self, member: &Member, arena: &'a Arena) -> Result<Value<'a>> {
        if self.scan.ambiguous {
            return self.follow(member.field, arena);
        }
        let json = &self.line[member.value_range()];
        match json.as_bytes()[0] {
            b'-' | b'0'..=b'9' => Ok(parse_number(json).into()),
            b't' => Ok(Value::Bool(true)),
            b'f' => Ok(Value::Bool(false)),
            b'n' => Ok(Value::Null),
            b'"' if let Some(text) = unescape(&json[1..json.len() - 1], arena) => Ok(text.into()),
            _ => Value::from_json(json, arena),
        }
    }
}

/// The number that the last `digits` bytes spell. Each step joins neighbouring groups of digits.
/// Gain: 3%.
#[inline(always)]
fn count(bytes: [u8; 8], digits: usize) -> i64 {
    let ones = u64::from_le_bytes(bytes) & 0x0f0f_0f0f_0f0f_0f0f << (64 - 8 * digits);
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    i64::from((fours as u32 * 10_000) + (fours >> 32) as u32)
}
