//! The members of an event that a write may land on, by their paths.
//!
//! The scanner has already found the one member of each field that the rules name. This is for the
//! other events: those that spell a path twice, or have members where a map may unfold.

use std::borrow::Cow;

use super::View;
use super::scan::TOP;
use super::schema::Role;
use super::small_map::SmallMap;
use crate::value::Arena;

/// No write replaces a member under a longer path than this. Joining such a path to many keys
/// would take memory out of all proportion to the event.
const MAX_PARENT_BYTES: usize = 256;

struct ExistingMember {
    member: u32,
    /// An earlier occupant of the same path.
    earlier: Option<usize>,
}

pub(super) struct ExistingMembers<'a>(SmallMap<'a, &'a str, ExistingMember>);

impl<'a> ExistingMembers<'a> {
    /// Tells `shadowed` of each member whose key its object repeats later.
    pub fn new(event: &View<'a>, arena: &'a Arena, mut shadowed: impl FnMut(u32)) -> Self {
        let members = &event.scan.members;
        let bump = arena.bump();
        let mut existing = Self(SmallMap::new(bump));
        let paths = bump.alloc_slice_fill_copy(members.len(), None::<&str>);
        for (member, position) in members.iter().zip(0..) {
            if member.flags & Role::WRITTEN == 0 {
                continue;
            }
            let path = match (member.key(event.line), paths.get(member.parent as usize)) {
                (Cow::Borrowed(key), None) => key,
                (key, None) => bump.alloc_str(&key),
                (key, Some(Some(parent))) if parent.len() <= MAX_PARENT_BYTES => {
                    concat(arena, &[parent, ".", &key])
                }
                _ => continue,
            };
            paths[position as usize] = Some(path);
            (existing.at(path))
                .take_while(|other| member.parent == TOP || *other > member.parent)
                .find(|other| members[*other as usize].parent == member.parent)
                .map(&mut shadowed);
            let earlier = existing.0.find(path);
            existing.0.push(path, ExistingMember { member: position, earlier });
        }
        existing
    }

    /// The members at one path, last first.
    pub fn at(&self, path: &'a str) -> impl Iterator<Item = u32> {
        let existing_member = |position: Option<usize>| Some(&self.0.entries[position?].1);
        std::iter::successors(existing_member(self.0.find(path)), move |later| {
            existing_member(later.earlier)
        })
        .map(|existing_member| existing_member.member)
    }
}

pub(super) fn concat<'a>(arena: &'a Arena, parts: &[&str]) -> &'a str {
    let length = parts.iter().map(|part| part.len()).sum();
    let mut joined = bumpalo::collections::String::with_capacity_in(length, arena.bump());
    parts.iter().for_each(|part| joined.push_str(part));
    joined.into_bump_str()
}
