//! Validating a line of JSON and noting where its members lie.

use std::hint::cold_path;
use std::ops::ControlFlow::{self, Break, Continue};

use super::keys::{self, KeyId, KeyPlace, Keys, Lead};
use super::padded::{Buffers, Padded, WINDOW};
use super::scan::{Form, Member, Scan, TOP, decode_key};
use super::schema::{FieldId, Role, Schema};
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

/// Scans lines for the fields of one [`Schema`], and keeps its buffers between them.
#[derive(Default)]
pub(crate) struct Scanner {
    keys: Keys,
    scan: Scan,
    buffers: Buffers,
}

impl Scanner {
    /// Checks that `line` is one JSON object. Every call must be given the same schema.
    #[inline]
    pub fn scan(&mut self, line: &str, schema: &Schema) -> Result<(), NotAnEvent> {
        if line.len() > MAX_EVENT_BYTES {
            return Err(NotAnEvent::TooLarge);
        }
        self.keys.make_room();
        if self.buffers.is_oversized() {
            (self.buffers, self.scan.members) = Default::default();
        }
        let text = self.buffers.fill(line);
        let scan = &mut self.scan;
        scan.members.clear();
        scan.lists.clear();
        scan.lone_surrogates.clear();
        scan.positions.resize(schema.len(), TOP);
        (scan.flags, scan.ambiguous, scan.has_optional_escapes) = (0, false, false);

        let bytes = text.bytes;
        let start = skip_space(bytes, 0);
        if bytes[start] != b'{' {
            return Err(NotAnEvent::NotAnObject);
        }
        let mut parser = Parser { line, text, schema, keys: &mut self.keys, scan, depth: 0 };
        let root = Owner { key: keys::ROOT, role: Role::ROOT, member: TOP };
        let stop = match parser.object(start, root) {
            Ok(end) if skip_space(bytes, end) == line.len() => {
                self.scan.object = start..end;
                return Ok(());
            }
            Ok(end) => skip_space(bytes, end),
            Err(Stop(at)) => at,
        };
        Err(if parser.depth > MAX_DEPTH {
            NotAnEvent::TooDeep
        } else if stop >= line.len() {
            NotAnEvent::Truncated
        } else {
            NotAnEvent::Invalid(stop + 1)
        })
    }

    /// Exchanges what the last scan has found for what an earlier one did.
    #[inline]
    pub fn swap(&mut self, other: &mut Scan) {
        std::mem::swap(&mut self.scan, other);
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

/// A `match` on the byte would be a jump that is often mispredicted.
static IS_PLAIN_ESCAPE: [bool; 256] = {
    let mut table = [false; _];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't');
        byte += 1;
    }
    table
};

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
    text: Padded<'p>,
    schema: &'p Schema,
    keys: &'p mut Keys,
    scan: &'p mut Scan,
    depth: usize,
}

impl Parser<'_> {
    fn object(&mut self, mut at: usize, owner: Owner) -> Result<usize, Stop> {
        let bytes = self.text.bytes;
        self.descend(at)?;
        let mut expected = self.keys.first_inside(owner.key);
        let mut place = KeyPlace { parent: owner.role, after: owner.key, is_first: true };
        loop {
            let lead = match self.keys.confirm(expected, bytes, at) {
                Some(lead) => *lead,
                None if bytes[at] == b'}' => break,
                None => match self.keys.guess(place, bytes, at) {
                    Some(lead) => lead,
                    None => match self.read_lead(place, at)? {
                        Continue(lead) => lead,
                        Break(brace) => {
                            at = brace;
                            break;
                        }
                    },
                },
            };
            expected = lead.next;
            place.after = lead.key;
            place.is_first = false;
            let start = at + lead.quote;
            let mut value = at + lead.length;
            let position = self.scan.members.len() as u32;
            self.bind(lead.role, position);
            let member = |value: usize, end: usize, form| Member {
                start: start as u32,
                value: value as u32,
                end: end as u32,
                parent: owner.member,
                field: lead.role.field,
                flags: lead.role.flags,
                form,
            };
            let form;
            (at, form) = match bytes[value] {
                b'"' => self.string(value)?,
                b'0'..=b'9' => number(self.text, value)?,
                _ => {
                    value = skip_space(bytes, value);
                    self.scan.members.push(member(value, value, Form::Other));
                    let owner = Owner { key: lead.key, role: lead.role, member: position };
                    at = self.value(value, owner)?;
                    self.scan.members[position as usize].end = at as u32;
                    continue;
                }
            };
            self.scan.members.push(member(value, at, form));
        }
        self.depth -= 1;
        Ok(at + 1)
    }

    #[inline(always)]
    fn bind(&mut self, role: Role, position: u32) {
        self.scan.flags |= role.flags;
        if role.field == FieldId::OTHER {
            return;
        }
        // Usually the field stands where it stood in the last event.
        if self.scan.positions[role.field.index()] != position {
            cold_path();
            self.scan.ambiguous |= self.scan.member(role.field).is_some();
            self.scan.positions[role.field.index()] = position;
        }
    }

    /// Reads to the start of the next value, or else gives the position of the closing brace.
    #[inline(never)]
    fn read_lead(
        &mut self,
        place: KeyPlace,
        start: usize,
    ) -> Result<ControlFlow<usize, Lead>, Stop> {
        let line = self.line;
        let schema = self.schema;
        let bytes = self.text.bytes;
        let next = skip_space(bytes, start + usize::from(place.is_first));
        let quote = match bytes[next] {
            b'}' => return Ok(Break(next)),
            _ if place.is_first => next,
            b',' => skip_space(bytes, next + 1),
            _ => return Err(Stop(next)),
        };
        if bytes[quote] != b'"' {
            return Err(Stop(quote));
        }
        let surrogates = self.scan.lone_surrogates.len();
        let colon = skip_space(bytes, self.string(quote)?.0);
        if bytes[colon] != b':' {
            return Err(Stop(colon));
        }
        let value = skip_space(bytes, colon + 1);
        let unknown = Lead::unknown(Role::IGNORED, quote - start, value - start);
        if self.scan.lone_surrogates.len() > surrogates {
            return Ok(Continue(unknown));
        }
        let role = || schema.role(place.parent, &decode_key(&line[quote..value]));
        Ok(Continue(self.keys.intern(place, bytes, start, unknown, role)))
    }

    fn value(&mut self, at: usize, owner: Owner) -> Result<usize, Stop> {
        let bytes = self.text.bytes;
        let word = |word: &[u8]| {
            if bytes[at..].starts_with(word) { Ok(at + word.len()) } else { Err(Stop(at)) }
        };
        match bytes[at] {
            b'"' => Ok(self.string(at)?.0),
            b'{' => self.object(at, owner),
            b'[' => {
                let field = owner.role.field;
                if !self.schema.below(field).is_empty() && !self.scan.lists.contains(&field) {
                    self.scan.lists.push(field);
                }
                self.array(at, owner.member)
            }
            b't' => word(b"true"),
            b'f' => word(b"false"),
            b'n' => word(b"null"),
            first => Ok(number(self.text, at + usize::from(first == b'-'))?.0),
        }
    }

    fn array(&mut self, mut at: usize, member: u32) -> Result<usize, Stop> {
        let bytes = self.text.bytes;
        self.descend(at)?;
        at = skip_space(bytes, at + 1);
        if bytes[at] != b']' {
            // What lies in an array has no field of its own.
            let owner = Owner { key: keys::IN_ARRAY, role: Role::IGNORED, member };
            loop {
                at = if bytes[at] == b'"' { self.string(at)?.0 } else { self.value(at, owner)? };
                at = skip_space(bytes, at);
                match bytes[at] {
                    b',' => at = skip_space(bytes, at + 1),
                    b']' => break,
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

    #[inline(always)]
    fn string(&mut self, quote: usize) -> Result<(usize, Form), Stop> {
        let stop = self.text.next_stop(quote + 1);
        match self.text.bytes[stop] {
            b'"' => Ok((stop + 1, Form::PlainText)),
            _ => Ok((self.escaped_string(stop)?, Form::Other)),
        }
    }

    #[inline(never)]
    fn escaped_string(&mut self, mut window: usize) -> Result<usize, Stop> {
        let bytes = self.text.bytes;
        let mut checked = window;
        loop {
            let mut stops = self.text.stops(window);
            while stops != 0 {
                let at = window + stops.trailing_zeros() as usize;
                checked = match bytes[at] {
                    b'"' => return Ok(at + 1),
                    b'\\' if IS_PLAIN_ESCAPE[usize::from(bytes[at + 1])] => at + 2,
                    b'\\' => match bytes[at + 1] {
                        optional @ (b'/' | b'u') => {
                            self.scan.has_optional_escapes = true;
                            if optional == b'u' { self.unicode_escape(at)? } else { at + 2 }
                        }
                        _ => return Err(Stop(at + 1)),
                    },
                    _ => return Err(Stop(at)),
                };
                stops &= u64::MAX.unbounded_shl((checked - window) as u32);
            }
            window = checked.max(window + WINDOW);
        }
    }

    #[inline(never)]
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

/// `at` is past any minus sign.
#[inline(always)]
fn number(text: Padded<'_>, at: usize) -> Result<(usize, Form), Stop> {
    let bytes = text.bytes;
    let digits = |at: usize| Some(text.digits_end(at)).filter(|end| *end > at).ok_or(Stop(at));
    let mut end = if bytes[at] == b'0' { at + 1 } else { digits(at)? };
    if matches!(bytes[end], b',' | b'}') && end - at <= 16 {
        return Ok((end, Form::Count));
    }
    if bytes[end] == b'.' {
        end = digits(end + 1)?;
    }
    if let b'e' | b'E' = bytes[end] {
        let signed = matches!(bytes[end + 1], b'+' | b'-');
        end = digits(end + 1 + usize::from(signed))?;
    }
    Ok((end, Form::Other))
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let b' ' | b'\t' | b'\r' | b'\n' = bytes[at] {
        at += 1;
    }
    at
}
