//! Validating a line of JSON and noting where its members lie.

use std::borrow::Cow;
use std::ops::Range;

use super::keys::{self, KeyId, Keys, Step};
use super::schema::{FieldId, Role, Schema};
use super::simd::{digits_end, string_stop};
use super::{MAX_EVENT_BYTES, View};
use crate::value::MAX_DEPTH;

/// Why a line is not an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotAnEvent {
    /// It does not start as an object does.
    #[error("not a JSON object")]
    NotAnObject,
    /// It breaks JSON's grammar at this byte, counted from 1.
    #[error("invalid JSON at byte {0}")]
    Invalid(usize),
    /// It stops before the object is closed.
    #[error("the JSON ends too early")]
    Truncated,
    /// It nests too deeply.
    #[error("the event nests deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    /// It is too long.
    #[error("the event is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20)]
    TooLarge,
}

/// Where one `"key":value` lies in the line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// The key's opening quote.
    pub start: u32,
    pub value: u32,
    pub end: u32,
    /// The member whose value holds this one, or `TOP`.
    pub parent: u32,
    pub field: FieldId,
    pub flags: u8,
    /// The value is a string with no escapes.
    pub is_plain_text: bool,
}

pub(super) const TOP: u32 = u32::MAX;

impl Member {
    #[inline]
    pub fn value_range(&self) -> Range<usize> {
        self.value as usize..self.end as usize
    }

    pub fn key<'l>(&self, line: &'l str) -> Cow<'l, str> {
        decode_key(&line[self.start as usize..self.value as usize])
    }
}

/// Decodes the key in `"key": `, which has been validated.
fn decode_key(lead: &str) -> Cow<'_, str> {
    let quoted = lead.trim_end_matches(|last| last != '"');
    if quoted.contains('\\') {
        // Only a lone surrogate fails here, and its line is repaired and scanned again.
        serde_json::from_str::<String>(quoted).unwrap_or_default().into()
    } else {
        quoted[1..quoted.len() - 1].into()
    }
}

/// What the scan of a line found.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// In the order of the line, so each comes before those inside it.
    pub members: Vec<Member>,
    /// For each field, its member. Entries of earlier lines stay, and are known by not matching.
    positions: Vec<u32>,
    /// The union of the members' flags.
    pub flags: u8,
    /// Some field has two members, by a repeated key or by two spellings of its path.
    pub ambiguous: bool,
    /// Where the `\u` escapes are that spell half of a surrogate pair.
    pub lone_surrogates: Vec<usize>,
    /// The object, without the white space around it.
    pub object: Range<usize>,
}

impl Scan {
    pub const EMPTY: Self = Self {
        members: Vec::new(),
        positions: Vec::new(),
        flags: 0,
        ambiguous: false,
        lone_surrogates: Vec::new(),
        object: 0..2,
    };

    #[inline]
    pub fn member(&self, field: FieldId) -> Option<&Member> {
        let member = self.members.get(*self.positions.get(field.0 as usize)? as usize)?;
        (member.field == field).then_some(member)
    }
}

/// Scans lines for the fields of one [`Schema`], and keeps its buffers between them.
#[derive(Default)]
pub(crate) struct Scanner {
    keys: Keys,
    scan: Scan,
}

impl Scanner {
    /// Checks that `line` is one JSON object. Every call must be given the same schema.
    #[inline]
    pub fn scan(&mut self, line: &str, schema: &Schema) -> Result<(), NotAnEvent> {
        if line.len() > MAX_EVENT_BYTES {
            return Err(NotAnEvent::TooLarge);
        }
        self.keys.make_room();
        let scan = &mut self.scan;
        scan.members.clear();
        scan.lone_surrogates.clear();
        scan.positions.resize(schema.len(), TOP);
        (scan.flags, scan.ambiguous) = (0, false);

        let bytes = line.as_bytes();
        let start = skip_space(bytes, 0);
        if bytes.get(start) != Some(&b'{') {
            return Err(NotAnEvent::NotAnObject);
        }
        let mut parser = Parser { line, schema, keys: &mut self.keys, scan, depth: 0 };
        let root = Owner { key: keys::ROOT, role: Role::ROOT, member: TOP };
        let stop = match parser.object(start, root) {
            Ok(end) if skip_space(bytes, end) == bytes.len() => {
                self.scan.object = start..end;
                return Ok(());
            }
            Ok(end) => skip_space(bytes, end),
            Err(Stop(at)) => at,
        };
        Err(if parser.depth > MAX_DEPTH {
            NotAnEvent::TooDeep
        } else if stop >= bytes.len() {
            NotAnEvent::Truncated
        } else {
            NotAnEvent::Invalid(stop + 1)
        })
    }

    /// The event in `line`, which is the line that was last scanned.
    #[inline]
    pub fn view<'a>(&'a self, line: &'a str, schema: &'a Schema) -> View<'a> {
        View::new(line, &self.scan, schema)
    }

    /// The line that was last scanned with its lone surrogates replaced, if it had any.
    #[inline]
    pub fn repaired(&self, line: &str) -> Option<String> {
        if self.scan.lone_surrogates.is_empty() {
            return None;
        }
        let mut repaired = line.to_owned();
        for at in &self.scan.lone_surrogates {
            repaired.replace_range(*at..*at + 6, r"\ufffd");
        }
        Some(repaired)
    }
}

/// The position at which the line stopped being JSON.
struct Stop(usize);

/// The member whose value is being scanned.
#[derive(Clone, Copy)]
struct Owner {
    key: KeyId,
    role: Role,
    member: u32,
}

/// Each method takes the position at which something starts, and gives the one after its end.
struct Parser<'p> {
    line: &'p str,
    schema: &'p Schema,
    keys: &'p mut Keys,
    scan: &'p mut Scan,
    depth: usize,
}

impl Parser<'_> {
    fn object(&mut self, mut at: usize, owner: Owner) -> Result<usize, Stop> {
        let bytes = self.line.as_bytes();
        self.descend(at)?;
        let (mut previous, mut step) = (owner.key, Step::FirstInside);
        loop {
            let (key, role, start, mut value) = match self.keys.predict(previous, step, bytes, at) {
                Some((id, key)) => (id, key.role, at + usize::from(key.quote), at + key.lead_len()),
                None => {
                    let next =
                        skip_space(bytes, if let Step::FirstInside = step { at + 1 } else { at });
                    let start = match (bytes.get(next), step) {
                        (Some(b'}'), _) => {
                            self.depth -= 1;
                            return Ok(next + 1);
                        }
                        (_, Step::FirstInside) => next,
                        (Some(b','), Step::Next) => skip_space(bytes, next + 1),
                        _ => return Err(Stop(next)),
                    };
                    let (key, role, value) = self.unforeseen_key(at, start, owner.role)?;
                    self.keys.learn(previous, step, key);
                    (key, role, start, value)
                }
            };
            let position = self.scan.members.len() as u32;
            self.bind(role, position);
            let member = |value: usize, end: usize, is_plain_text| Member {
                start: start as u32,
                value: value as u32,
                end: end as u32,
                parent: owner.member,
                field: role.field,
                flags: role.flags,
                is_plain_text,
            };
            match bytes.get(value) {
                Some(b'"') => {
                    let plain;
                    (at, plain) = self.string(value)?;
                    self.scan.members.push(member(value, at, plain));
                }
                Some(b'1'..=b'9') => {
                    at = number(bytes, value)?;
                    self.scan.members.push(member(value, at, false));
                }
                _ => {
                    value = skip_space(bytes, value);
                    self.scan.members.push(member(value, value, false));
                    at = self.value(value, Owner { key, role, member: position })?;
                    self.scan.members[position as usize].end = at as u32;
                }
            }
            (previous, step) = (key, Step::Next);
        }
    }

    #[inline(always)]
    fn bind(&mut self, role: Role, position: u32) {
        self.scan.flags |= role.flags;
        let known = self.scan.positions[role.field.0 as usize];
        // Usually the field stands where it stood in the last event.
        if known != position && role.field != FieldId::OTHER {
            self.scan.ambiguous |= self.scan.member(role.field).is_some();
            self.scan.positions[role.field.0 as usize] = position;
        }
    }

    /// Reads the key at `quote`, whose lead starts at `lead`, up to the start of its value.
    #[inline(never)]
    fn unforeseen_key(
        &mut self,
        lead: usize,
        quote: usize,
        parent: Role,
    ) -> Result<(KeyId, Role, usize), Stop> {
        let (line, schema, bytes) = (self.line, self.schema, self.line.as_bytes());
        if bytes.get(quote) != Some(&b'"') {
            return Err(Stop(quote));
        }
        let surrogates = self.scan.lone_surrogates.len();
        let colon = skip_space(bytes, self.string(quote)?.0);
        if bytes.get(colon) != Some(&b':') {
            return Err(Stop(colon));
        }
        let value = skip_space(bytes, colon + 1);
        if self.scan.lone_surrogates.len() > surrogates {
            return Ok((keys::UNKNOWN, Role::IGNORED, value));
        }
        let role = || schema.role(parent, &decode_key(&line[quote..value]));
        let (key, role) = self.keys.intern(parent, &bytes[lead..value], quote - lead, role);
        Ok((key, role, value))
    }

    fn value(&mut self, at: usize, owner: Owner) -> Result<usize, Stop> {
        let bytes = self.line.as_bytes();
        let word = |word: &[u8]| {
            if bytes[at..].starts_with(word) { Ok(at + word.len()) } else { Err(Stop(at)) }
        };
        match bytes.get(at) {
            Some(b'"') => Ok(self.string(at)?.0),
            Some(b'{') => self.object(at, owner),
            Some(b'[') => self.array(at, owner.member),
            Some(b't') => word(b"true"),
            Some(b'f') => word(b"false"),
            Some(b'n') => word(b"null"),
            Some(b'-') => number(bytes, at + 1),
            _ => number(bytes, at),
        }
    }

    fn array(&mut self, mut at: usize, member: u32) -> Result<usize, Stop> {
        let bytes = self.line.as_bytes();
        self.descend(at)?;
        at = skip_space(bytes, at + 1);
        if bytes.get(at) != Some(&b']') {
            loop {
                // No path leads into an array.
                at = match bytes.get(at) {
                    Some(b'"') => self.string(at)?.0,
                    _ => {
                        self.value(at, Owner { key: keys::IN_ARRAY, role: Role::IGNORED, member })?
                    }
                };
                at = skip_space(bytes, at);
                match bytes.get(at) {
                    Some(b',') => at = skip_space(bytes, at + 1),
                    Some(b']') => break,
                    _ => return Err(Stop(at)),
                }
            }
        }
        self.depth -= 1;
        Ok(at + 1)
    }

    #[inline]
    fn descend(&mut self, at: usize) -> Result<(), Stop> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Stop(at)) } else { Ok(()) }
    }

    /// Also tells whether the string is free of escapes.
    #[inline(always)]
    fn string(&mut self, quote: usize) -> Result<(usize, bool), Stop> {
        let stop = string_stop(self.line.as_bytes(), quote + 1);
        match self.line.as_bytes().get(stop) {
            Some(b'"') => Ok((stop + 1, true)),
            _ => Ok((self.escaped_string(stop)?, false)),
        }
    }

    #[inline(never)]
    fn escaped_string(&mut self, mut at: usize) -> Result<usize, Stop> {
        let bytes = self.line.as_bytes();
        loop {
            at = match bytes[at.min(bytes.len())..] {
                [b'"', ..] => return Ok(at + 1),
                [b'\\', b'u', ..] => self.unicode_escape(at)?,
                [b'\\', escape, ..] if IS_ESCAPE[usize::from(escape)] => at + 2,
                [b'\\'] => return Err(Stop(at + 1)),
                _ => return Err(Stop(at)),
            };
            at = string_stop(bytes, at);
        }
    }

    fn unicode_escape(&mut self, at: usize) -> Result<usize, Stop> {
        let unit = |at: usize| {
            let digits = self.line.get(at..at + 6)?.strip_prefix(r"\u")?;
            digits.chars().try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)?))
        };
        match unit(at).ok_or(Stop(at))? {
            0xd800..0xdc00 if matches!(unit(at + 6), Some(0xdc00..0xe000)) => return Ok(at + 12),
            0xd800..0xe000 => self.scan.lone_surrogates.push(at),
            _ => {}
        }
        Ok(at + 6)
    }
}

/// The bytes that make a whole escape after a backslash. A table spares a hard-to-predict branch.
static IS_ESCAPE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't');
        byte += 1;
    }
    table
};

/// `at` is past any minus sign.
#[inline(always)]
fn number(bytes: &[u8], at: usize) -> Result<usize, Stop> {
    let digits = |at: usize| Some(digits_end(bytes, at)).filter(|end| *end > at).ok_or(Stop(at));
    let mut end = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(end) {
        let signed = matches!(bytes.get(end + 1), Some(b'+' | b'-'));
        end = digits(end + 1 + usize::from(signed))?;
    }
    Ok(end)
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(at) {
        at += 1;
    }
    at
}
