//! What becomes of each member that an event already has.

use super::View;
use super::additions::{Additions, Blocked, close_object};
use super::scan::{Member, TOP};
use crate::value::Arena;

#[derive(Clone, Copy)]
pub(super) enum MemberEdit<'a> {
    Kept,
    /// Something inside it changes.
    Opened,
    Replaced(&'a [u8]),
    Removed,
}

pub(super) struct MemberEdits<'a> {
    line: &'a [u8],
    members: &'a [Member],
    edits: &'a mut [MemberEdit<'a>],
}

impl<'a> MemberEdits<'a> {
    #[inline]
    pub fn new(event: &View<'a>, arena: &'a Arena) -> Self {
        let members = &event.scan.members[..];
        let edits = arena.bump().alloc_slice_fill_copy(members.len(), MemberEdit::Kept);
        Self { line: event.line.as_bytes(), members, edits }
    }

    /// Whether a member is still in the event, rather than inside one that was replaced.
    pub fn is_reachable(&self, member: u32) -> bool {
        self.ancestors(member)
            .all(|outer| matches!(self.edits[outer], MemberEdit::Kept | MemberEdit::Opened))
    }

    pub fn decide(&mut self, member: u32, edit: MemberEdit<'a>) {
        self.edits[member as usize] = edit;
        for outer in self.ancestors(member) {
            if !matches!(self.edits[outer], MemberEdit::Kept) {
                break;
            }
            self.edits[outer] = MemberEdit::Opened;
        }
    }

    /// Opens a member so that others can be added inside, and tells whether it is still there. A
    /// null gives place, if there is something to add.
    pub fn open(&mut self, member: u32, adds: bool) -> Result<bool, Blocked> {
        let first_byte = self.line[self.members[member as usize].value as usize];
        let edit = match (self.edits[member as usize], first_byte) {
            (MemberEdit::Kept | MemberEdit::Opened, b'{') => MemberEdit::Opened,
            (MemberEdit::Removed, _) => MemberEdit::Removed,
            (MemberEdit::Kept, b'n') if adds => MemberEdit::Removed,
            _ => return Err(Blocked),
        };
        self.decide(member, edit);
        Ok(matches!(edit, MemberEdit::Opened))
    }

    fn ancestors(&self, member: u32) -> impl Iterator<Item = usize> + use<'a> {
        let members = self.members;
        let parent = |member: usize| Some(members[member].parent).filter(|parent| *parent != TOP);
        std::iter::successors(parent(member as usize), move |member| parent(*member as usize))
            .map(|member| member as usize)
    }

    /// Writes the members of an object and what was added to it, each followed by a comma.
    pub fn write_inside(&self, object: u32, additions: &Additions<'_>, out: &mut Vec<u8>) {
        let copy = |out: &mut Vec<u8>, start: u32, end: u32| {
            out.extend_from_slice(&self.line[start as usize..end as usize]);
        };
        let end = self.members.get(object as usize).map_or(u32::MAX, |member| member.end);
        let first = object.wrapping_add(1);
        let inside = self.members[first as usize..].iter().zip(&self.edits[first as usize..]);
        // Neighbours that are kept are copied together.
        let mut kept = None;
        let flush = |out: &mut Vec<u8>, kept: Option<(u32, u32)>| {
            if let Some((start, end)) = kept {
                copy(out, start, end);
                out.push(b',');
            }
        };
        for ((member, edit), position) in inside.zip(first..) {
            if member.start >= end {
                break;
            } else if member.parent != object {
                continue;
            } else if let MemberEdit::Kept = edit {
                kept = Some((kept.map_or(member.start, |(start, _)| start), member.end));
                continue;
            }
            flush(out, kept.take());
            if let MemberEdit::Replaced(json) = edit {
                copy(out, member.start, member.value);
                out.extend_from_slice(json);
                out.push(b',');
            } else if let MemberEdit::Opened = edit {
                copy(out, member.start, member.value + 1);
                self.write_inside(position, additions, out);
                close_object(out);
                out.push(b',');
            }
        }
        flush(out, kept);
        additions.write(object, out);
    }
}
