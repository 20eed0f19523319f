//! What exports and APIs put around events: an object that holds the list of them, and an envelope
//! for each.

use std::borrow::Cow;

use super::record::{Compact, Extent, string_end};
use crate::formats::batch::Convert;

/// The list of events starts within this many bytes of its wrapper.
pub(super) const MAX_START_BYTES: usize = 64 << 10;

/// The text up to the first event of a list.
pub(super) struct Wrapper {
    pub length: usize,
    /// How many objects are open around the list.
    pub depth: usize,
    /// Whether it has members after the list, such as the token for the next page.
    pub has_trailer: bool,
}

pub(super) enum Miss {
    Absent,
    /// The text ends too soon to tell.
    Undecided,
}

impl Wrapper {
    /// Only the first key of a known export starts a search, so no ordinary event is taken apart.
    pub fn at(text: &[u8]) -> Result<Self, Miss> {
        let mut members = Members(text);
        members.expect(b'{')?;
        let first = members.key()?;
        let is_records = first.eq_ignore_ascii_case(b"records");
        let path: &[&[u8]] = match first {
            // CloudTrail's files, and Azure's.
            _ if is_records => &[first],
            // `aws cloudtrail lookup-events`.
            b"Events" => &[first],
            // Microsoft Graph.
            _ if first.starts_with(b"@odata.") => &[b"value"],
            // Elasticsearch.
            b"took" | b"hits" | b"_shards" | b"_scroll_id" | b"pit_id" => &[b"hits", b"hits"],
            // Splunk.
            b"preview" | b"init_offset" => &[b"results"],
            _ => return Err(Miss::Absent),
        };
        members = Members(text);
        for name in path {
            members.expect(b'{')?;
            while members.key()? != *name {
                members.value()?;
                members.expect(b',')?;
            }
        }
        members.expect(b'[')?;
        let length = text.len() - members.0.len();
        if members.peek()? != b']' {
            members.expect(b'{')?;
            let is_lookup = |key: &[u8]| {
                matches!(key, b"EventId" | b"EventName" | b"CloudTrailEvent" | b"AccessKeyId")
            };
            if first == b"Events" && !is_lookup(members.key()?) {
                return Err(Miss::Absent);
            }
        }
        Ok(Self { length, depth: path.len(), has_trailer: !is_records })
    }
}

/// Takes an event out of its envelope, if it has one.
pub(super) struct Unwrap;

impl Convert for Unwrap {
    fn convert(&self, record: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        Compact.convert(&contents(record).unwrap_or(record.into()), out)
    }
}

/// The event inside a hit of Elasticsearch, a result of Splunk or an item of `lookup-events`.
pub(super) fn contents(record: &[u8]) -> Option<Cow<'_, [u8]>> {
    let mut is_hit = false;
    let mut is_result = false;
    for (position, (key, value)) in Members::of(record).enumerate() {
        let is_object = value.starts_with(b"{");
        match key {
            b"_index" | b"_id" => is_hit = true,
            b"preview" => is_result = true,
            b"_source" if is_object && (is_hit || position == 0) => return Some(value.into()),
            b"result" if is_object && is_result => return contents(value).or(Some(value.into())),
            b"CloudTrailEvent" | b"_raw" => return quoted_object(value).map(Cow::Owned),
            _ => {}
        }
    }
    None
}

fn quoted_object(string: &[u8]) -> Option<Vec<u8>> {
    let text: String = serde_json::from_str(&String::from_utf8_lossy(string)).ok()?;
    let text = text.as_bytes().trim_ascii();
    let is_whole = text.starts_with(b"{") && Extent::default().length(text) == Ok(Some(text.len()));
    is_whole.then(|| text.to_vec())
}

/// The rest of an object's text.
struct Members<'t>(&'t [u8]);

impl<'t> Members<'t> {
    /// Each key and value, except for a last one that is a number or a word.
    fn of(object: &'t [u8]) -> impl Iterator<Item = (&'t [u8], &'t [u8])> {
        let mut members = Self(object);
        let mut before = b'{';
        std::iter::from_fn(move || {
            members.expect(std::mem::replace(&mut before, b',')).ok()?;
            Some((members.key().ok()?, members.value().ok()?))
        })
    }

    fn peek(&mut self) -> Result<u8, Miss> {
        self.0 = self.0.trim_ascii_start();
        self.0.first().copied().ok_or(Miss::Undecided)
    }

    fn expect(&mut self, byte: u8) -> Result<(), Miss> {
        if self.peek()? != byte {
            return Err(Miss::Absent);
        }
        self.0 = &self.0[1..];
        Ok(())
    }

    fn key(&mut self) -> Result<&'t [u8], Miss> {
        self.expect(b'"')?;
        let end = memchr::memchr2(b'"', b'\n', self.0).ok_or(Miss::Undecided)?;
        let key = &self.0[..end];
        self.0 = &self.0[end + 1..];
        self.expect(b':').map(|()| key)
    }

    fn value(&mut self) -> Result<&'t [u8], Miss> {
        let length = match self.peek()? {
            b'"' => Some(string_end(self.0, 1) + 1).filter(|&length| length <= self.0.len()),
            _ => Extent::default().length(self.0).map_err(|_| Miss::Absent)?,
        };
        let (value, rest) = self.0.split_at(length.ok_or(Miss::Undecided)?);
        self.0 = rest;
        Ok(value)
    }
}
