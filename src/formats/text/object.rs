//! Writing the fields of a line as a JSON object.

use jiff::Timestamp;
use smallvec::SmallVec;

use super::Syntax;
use super::clock::write_time;
use crate::formats::cells;
use crate::value::lanes::find_any;

pub(super) const MAX_FIELDS: usize = 1000;

/// The characters that a backslash escapes. Before any other it is itself, as in a Windows path.
pub(super) type Escapes = &'static [u8];

/// No value is lost or overwritten: the second field named `a` is `a_2`.
pub(super) struct Object<'l, 'o> {
    out: &'o mut Vec<u8>,
    fields: SmallVec<[(&'l [u8], &'l [u8]); 40]>,
    /// A bit for each name so far, which spares most names the search for an earlier use.
    filter: [u64; 4],
}

impl<'l, 'o> Object<'l, 'o> {
    #[inline]
    pub fn new(out: &'o mut Vec<u8>) -> Self {
        out.push(b'{');
        Self { out, fields: SmallVec::new(), filter: [0; 4] }
    }

    #[inline]
    pub fn close(&mut self) {
        cells::close(self.out, b'}');
    }

    /// Closes an event.
    #[inline]
    pub fn finish(&mut self) -> Result<(), &'static str> {
        self.close();
        if self.is_full() { Err(Syntax::TOO_MANY_FIELDS) } else { Ok(()) }
    }

    /// The first value of this name, as it was written.
    pub fn get(&self, name: &str) -> Option<&'l [u8]> {
        self.fields.iter().find(|(known, _)| *known == name.as_bytes()).map(|(_, value)| *value)
    }

    /// One of the format's own fields, whose value `write` appends.
    #[inline]
    pub fn with(&mut self, name: &'static str, write: impl FnOnce(&mut Vec<u8>)) {
        self.note(name.as_bytes(), &[]);
        self.out.push(b'"');
        self.out.extend_from_slice(name.as_bytes());
        self.out.extend_from_slice(b"\":");
        write(self.out);
        self.out.push(b',');
    }

    #[inline]
    pub fn text(&mut self, name: &'static str, text: &[u8]) {
        self.with(name, |out| cells::write_text(out, text));
    }

    /// Leaves out an empty value, and `-`.
    #[inline]
    pub fn optional(&mut self, name: &'static str, value: &[u8], write: fn(&mut Vec<u8>, &[u8])) {
        if !matches!(value, b"" | b"-") {
            self.with(name, |out| write(out, value));
        }
    }

    #[inline]
    pub fn timestamp(&mut self, time: Timestamp) {
        self.with("timestamp", |out| write_time(out, time));
    }

    /// A field that the line names.
    #[inline]
    pub fn pair(&mut self, name: &'l [u8], value: &'l [u8], escapes: Escapes) {
        self.named(name, value, |out| match cells::is_plain_number(value) {
            true => out.extend_from_slice(value),
            false => write_unescaped(out, value, escapes),
        });
    }

    #[inline]
    pub fn named(&mut self, name: &'l [u8], value: &'l [u8], write: impl FnOnce(&mut Vec<u8>)) {
        if self.is_full() {
            return;
        }
        match self.note(name, value) {
            1 => cells::write_text(self.out, name),
            uses => cells::write_text(self.out, &[name, format!("_{uses}").as_bytes()].concat()),
        }
        self.out.push(b':');
        write(self.out);
        self.out.push(b',');
    }

    fn is_full(&self) -> bool {
        self.fields.len() > MAX_FIELDS
    }

    /// Tells how often the name has now been used.
    #[inline]
    fn note(&mut self, name: &'l [u8], value: &'l [u8]) -> usize {
        self.fields.push((name, value));
        let byte = |at: Option<&u8>| usize::from(at.copied().unwrap_or(0));
        let hash = byte(name.first()) * 31 + byte(name.last()) * 7 + name.len() * 67;
        let (word, bit) = (&mut self.filter[hash / 64 % 4], 1 << (hash % 64));
        if std::mem::replace(word, *word | bit) & bit == 0 {
            return 1;
        }
        self.fields.iter().filter(|(known, _)| *known == name).count()
    }
}

#[inline]
pub(super) fn write_unescaped(out: &mut Vec<u8>, mut text: &[u8], escapes: Escapes) {
    if escapes.is_empty() || find_any(text, *b"\\").is_none() {
        return cells::write_text(out, text);
    }
    let mut plain = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let (byte, rest) = match (first, rest) {
            (b'\\', [next, rest @ ..]) if escapes.contains(next) => match next {
                b'n' => (b'\n', rest),
                b'r' => (b'\r', rest),
                _ => (*next, rest),
            },
            _ => (*first, rest),
        };
        plain.push(byte);
        text = rest;
    }
    cells::write_text(out, &plain);
}
