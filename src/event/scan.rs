//! Where the members of a line of JSON lie.

use std::borrow::Cow;
use std::ops::Range;

use super::schema::FieldId;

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
    pub form: Form,
}

/// What the scanner saw of a value, which spares looking at it again.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    /// A string with no escapes.
    PlainText,
    /// Up to sixteen digits, and nothing else.
    Count,
    Other,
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
pub(super) fn decode_key(lead: &str) -> Cow<'_, str> {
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
pub(crate) struct Scan {
    /// In the order of the line, so each comes before those inside it.
    pub(super) members: Vec<Member>,
    /// For each field, its member. Entries of earlier lines stay, and are known by not matching.
    pub positions: Vec<u32>,
    /// The union of the members' flags.
    pub flags: u8,
    /// Some field has two members, by a repeated key or by two spellings of its path.
    pub ambiguous: bool,
    /// The fields that are lists, and that some path leads through.
    pub lists: Vec<FieldId>,
    /// Where the `\u` escapes are that spell half of a surrogate pair.
    pub lone_surrogates: Vec<usize>,
    /// Whether there is any `\u` or `\/`.
    pub has_optional_escapes: bool,
    /// The object, without the white space around it.
    pub object: Range<usize>,
}

impl Scan {
    pub const EMPTY: Self = Self {
        members: Vec::new(),
        positions: Vec::new(),
        flags: 0,
        ambiguous: false,
        lists: Vec::new(),
        lone_surrogates: Vec::new(),
        has_optional_escapes: false,
        object: 0..2,
    };

    #[inline]
    pub(super) fn member(&self, field: FieldId) -> Option<&Member> {
        self.position(field).map(|position| &self.members[position as usize])
    }

    #[inline]
    pub fn position(&self, field: FieldId) -> Option<u32> {
        let position = *self.positions.get(field.index())?;
        (self.members.get(position as usize)?.field == field).then_some(position)
    }
}
