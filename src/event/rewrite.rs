//! Writing an event out with what the rules added.

use std::hint::cold_path;

use super::View;
use super::additions::close_object;
use super::patch::{Patch, Path};
use super::schema::{Conclusion, Role, Target};
use crate::value::{Arena, Result, Value, write_escaped};

/// How a sensor's writes are laid into the event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    /// Dotted keys, no two of which can be the same.
    #[default]
    Flat,
    /// Dotted keys, of which two may be the same; the later write wins.
    FlatOverlapping,
    /// Objects inside objects.
    Nested,
}

/// Copies an event to a buffer, with changes. Fields that nothing changes keep their exact text.
///
/// A field that is new to the event, which is the usual case, is simply appended. Only the other
/// cases pay for a [`Patch`].
pub(crate) struct Rewriter<'a, 'o> {
    event: &'a View<'a>,
    arena: &'a Arena,
    style: Style,
    /// No write can meet another, or anything that the event has.
    is_clear: bool,
    out: &'o mut Vec<u8>,
    start: usize,
    /// Where the appended members start, each after a comma.
    appended: usize,
    patch: Option<Patch<'a>>,
}

impl<'a, 'o> Rewriter<'a, 'o> {
    #[inline]
    pub fn new(event: &'a View<'a>, style: Style, arena: &'a Arena, out: &'o mut Vec<u8>) -> Self {
        let start = out.len();
        let json = event.json().as_bytes();
        out.extend_from_slice(&json[..json.len() - 1]);
        let is_clear = style == Style::Flat && event.scan.flags & Role::WRITTEN == 0;
        Self { event, arena, style, is_clear, start, appended: out.len(), out, patch: None }
    }

    /// Writes the field `target`.
    #[inline(always)]
    pub fn set(&mut self, target: &'a Target, value: Value<'_>) -> Result<()> {
        if self.may_collide(target) {
            cold_path();
            return self.place(Path { target, key: None }, value, self.style);
        }
        self.append(value, |out| target.key.append_to(out))
    }

    /// Writes the field `key` under `target`.
    #[inline(always)]
    pub fn set_under(&mut self, target: &'a Target, key: &'a str, value: Value<'_>) -> Result<()> {
        if self.may_collide_under() {
            cold_path();
            return self.place(Path { target, key: Some(key) }, value, self.style);
        }
        self.append(value, |out| {
            target.key_prefix.append_to(out);
            write_escaped(out, key);
            out.extend_from_slice(b"\":");
        })
    }

    /// Writes one of the engine's conclusions, none of which the event has. Its `key` under `root`
    /// needs no escapes. It is written flat if a plain value is in the way, so that no event can
    /// keep its score out of the output.
    #[inline(always)]
    pub fn set_verdict(
        &mut self,
        root: Conclusion,
        key: Option<&'a str>,
        value: Value<'_>,
    ) -> Result<()> {
        let target = root.target();
        if self.style != Style::Flat {
            return self.place_verdict(Path { target, key }, value);
        }
        let Some(key) = key else { return self.append(value, |out| target.key.append_to(out)) };
        self.append(value, |out| {
            target.key_prefix.append_to(out);
            out.extend_from_slice(key.as_bytes());
            out.extend_from_slice(b"\":");
        })
    }

    fn place_verdict(&mut self, path: Path<'a>, value: Value<'_>) -> Result<()> {
        self.place(path, value, self.style).or_else(|_| self.place(path, value, Style::Flat))
    }

    /// Removes the field `target`, in every spelling.
    #[inline]
    pub fn remove(&mut self, target: &'a Target) -> Result<()> {
        if !self.may_collide(target) {
            return Ok(());
        }
        let nested = self.style == Style::Nested;
        self.patch().set(Path { target, key: None }, None, nested)
    }

    /// Removes the field `key` under `target`.
    #[inline(always)]
    pub fn remove_under(&mut self, target: &'a Target, key: &'a str) -> Result<()> {
        if !self.may_collide_under() {
            return Ok(());
        }
        let nested = self.style == Style::Nested;
        self.patch().set(Path { target, key: Some(key) }, None, nested)
    }

    /// Removes the conclusions that the event came with.
    pub fn remove_verdicts(&mut self) {
        self.patch().remove_flagged(Role::VERDICT);
    }

    #[inline]
    pub fn finish(self) {
        if let Some(patch) = &self.patch {
            let appended = self.arena.bump().alloc_slice_copy(&self.out[self.appended..]);
            self.out.truncate(self.start);
            self.out.push(b'{');
            patch.write_members(self.out);
            self.out.extend_from_slice(appended.get(1..).unwrap_or_default());
            close_object(self.out);
        } else {
            if self.event.scan.members.is_empty() && self.out.len() > self.appended {
                self.out.remove(self.appended);
            }
            self.out.push(b'}');
        }
    }

    #[inline(always)]
    fn may_collide(&self, target: &Target) -> bool {
        !self.is_clear
            && (self.style != Style::Flat || self.event.scan.member(target.field).is_some())
    }

    #[inline]
    fn may_collide_under(&self) -> bool {
        self.style != Style::Flat || self.event.scan.flags & Role::UNDER_TARGET != 0
    }

    /// `write_key` writes the comma, the key and the colon.
    #[inline(always)]
    fn append(&mut self, value: Value<'_>, write_key: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let before = self.out.len();
        write_key(self.out);
        value.write_json(self.out).inspect_err(|_| self.out.truncate(before))
    }

    #[inline(never)]
    fn place(&mut self, path: Path<'a>, value: Value<'_>, style: Style) -> Result<()> {
        let before = self.out.len();
        let written = value.write_json(self.out);
        let json = self.arena.bump().alloc_slice_copy(&self.out[before..]);
        self.out.truncate(before);
        written?;
        self.patch().set(path, Some(json), style == Style::Nested)
    }

    fn patch(&mut self) -> &mut Patch<'a> {
        self.patch.get_or_insert_with(|| Patch::new(self.event, self.arena))
    }
}
