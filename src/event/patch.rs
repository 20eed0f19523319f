//! Changes to the members that an event already has, and additions that go inside them.

use std::borrow::Cow;

use super::View;
use super::additions::{Additions, Blocked, SmallMap, close_object};
use super::scan::{Member, TOP};
use super::schema::{Role, prefixes};
use crate::value::{Arena, Result, fail};

#[derive(Clone, Copy, PartialEq)]
enum Fate<'a> {
    Kept,
    /// Something inside it changes.
    Opened,
    Replaced(&'a [u8]),
    Removed,
}

/// A member that a write may land on.
struct Occupant {
    member: u32,
    /// An earlier occupant of the same path.
    earlier: Option<usize>,
}

pub(super) struct Patch<'a> {
    line: &'a str,
    members: &'a [Member],
    fates: &'a mut [Fate<'a>],
    occupants: SmallMap<'a, &'a str, Occupant>,
    additions: Additions<'a>,
}

impl<'a> Patch<'a> {
    pub fn new(event: &View<'a>, arena: &'a Arena) -> Self {
        let (line, members, bump) = (event.line, &event.scan.members[..], arena.bump());
        let fates = bump.alloc_slice_fill_copy(members.len(), Fate::Kept);
        let (occupants, additions) = (SmallMap::new(bump), Additions::new(bump));
        let mut patch = Self { line, members, fates, occupants, additions };
        let paths = bump.alloc_slice_fill_copy(members.len(), None::<&str>);
        for (position, member) in members.iter().enumerate() {
            if member.flags & Role::WRITTEN == 0 {
                continue;
            }
            let path = match (member.key(line), paths.get(member.parent as usize)) {
                (Cow::Borrowed(key), None) => key,
                (key, None) => bump.alloc_str(&key),
                (key, Some(Some(parent))) if parent.len() <= MAX_PARENT_BYTES => {
                    concat(arena, &[parent, ".", &key])
                }
                _ => continue,
            };
            paths[position] = Some(path);
            patch.occupy(path, position as u32);
        }
        patch
    }

    /// Of a repeated key only the last counts, so the others go before a write can land in them.
    fn occupy(&mut self, path: &'a str, member: u32) {
        let (earlier, parent) = (self.occupants.find(path), self.members[member as usize].parent);
        let repeated = self
            .occupants_from(earlier)
            .take_while(|other| parent == TOP || *other > parent)
            .find(|other| self.members[*other as usize].parent == parent);
        if let Some(repeated) = repeated {
            self.decide(repeated, Fate::Removed);
        }
        self.occupants.push(path, Occupant { member, earlier });
    }

    /// The members at one path, last first.
    fn occupants_from(&self, last: Option<usize>) -> impl Iterator<Item = u32> {
        let occupant =
            |position: Option<usize>| position.map(|position| &self.occupants.entries[position].1);
        std::iter::successors(occupant(last), move |later| occupant(later.earlier))
            .map(|occupant| occupant.member)
    }

    /// Removes every member that has the flag.
    pub fn remove_flagged(&mut self, flag: u8) {
        for (position, member) in self.members.iter().enumerate() {
            if member.flags & flag != 0 {
                self.decide(position as u32, Fate::Removed);
            }
        }
    }

    /// Gives `path` the value `json`, or none. A member that the event has changes where it stands.
    pub fn set(&mut self, path: &'a str, json: Option<&'a [u8]>, nested: bool) -> Result<()> {
        let mut placed = false;
        let mut next = self.occupants.find(path);
        while let Some(position) = next {
            let Occupant { member, earlier } = self.occupants.entries[position].1;
            if self.is_reachable(member) {
                self.decide(member, json.filter(|_| !placed).map_or(Fate::Removed, Fate::Replaced));
                placed = true;
            }
            next = earlier;
        }
        let added = match (placed, nested) {
            (true, _) => Ok(()),
            (false, false) => self.additions.set(TOP, [path].into_iter(), json),
            (false, true) => self.add_nested(path, json),
        };
        match added {
            Err(Blocked) if json.is_some() => {
                fail!("cannot write `{path}` under a field that holds a plain value")
            }
            _ => Ok(()),
        }
    }

    /// Adds `path` inside the deepest object of the event that lies on the way to it.
    fn add_nested(&mut self, path: &'a str, json: Option<&'a [u8]>) -> Result<(), Blocked> {
        for prefix in prefixes(path).rev() {
            let last = self.occupants.find(prefix);
            let Some(member) = self.occupants_from(last).find(|member| self.is_reachable(*member))
            else {
                continue;
            };
            let first_byte = self.line.as_bytes()[self.members[member as usize].value as usize];
            match (self.fates[member as usize], first_byte) {
                (Fate::Removed, _) => {}
                (Fate::Kept, b'n') if json.is_some() => self.decide(member, Fate::Removed),
                (Fate::Kept | Fate::Opened, b'{') => {
                    self.decide(member, Fate::Opened);
                    return self.additions.set(member, path[prefix.len() + 1..].split('.'), json);
                }
                _ => return Err(Blocked),
            }
        }
        self.additions.set(TOP, path.split('.'), json)
    }

    /// Whether a member is still in the event, rather than inside one that was replaced.
    fn is_reachable(&self, member: u32) -> bool {
        self.ancestors(member).all(|outer| matches!(self.fates[outer], Fate::Kept | Fate::Opened))
    }

    fn decide(&mut self, member: u32, fate: Fate<'a>) {
        self.fates[member as usize] = fate;
        for outer in self.ancestors(member) {
            if self.fates[outer] != Fate::Kept {
                break;
            }
            self.fates[outer] = Fate::Opened;
        }
    }

    fn ancestors(&self, member: u32) -> impl Iterator<Item = usize> + use<'a> {
        let members = self.members;
        let parent = |member: usize| {
            Some(members[member].parent)
                .filter(|parent| *parent != TOP)
                .map(|parent| parent as usize)
        };
        std::iter::successors(parent(member as usize), move |member| parent(*member))
    }

    /// Writes the event's members, each followed by a comma.
    pub fn write_members(&self, out: &mut Vec<u8>) {
        self.write_inside(TOP, out);
    }

    fn write_inside(&self, object: u32, out: &mut Vec<u8>) {
        let bytes = self.line.as_bytes();
        let copy = |out: &mut Vec<u8>, start: u32, end: u32| {
            out.extend_from_slice(&bytes[start as usize..end as usize])
        };
        let end = self.members.get(object as usize).map_or(u32::MAX, |member| member.end);
        let first = object.wrapping_add(1) as usize;
        let inside = self.members.iter().zip(&*self.fates).enumerate().skip(first);
        let mut children = inside
            .take_while(|(_, (member, _))| member.start < end)
            .filter(|(_, (member, _))| member.parent == object)
            .peekable();
        while let Some((position, (member, fate))) = children.next() {
            match fate {
                Fate::Removed => continue,
                Fate::Kept => {
                    let mut last = member;
                    while let Some((_, (member, _))) =
                        children.next_if(|(_, (_, fate))| **fate == Fate::Kept)
                    {
                        last = member;
                    }
                    copy(out, member.start, last.end);
                }
                Fate::Replaced(json) => {
                    copy(out, member.start, member.value);
                    out.extend_from_slice(json);
                }
                Fate::Opened => {
                    copy(out, member.start, member.value + 1);
                    self.write_inside(position as u32, out);
                    close_object(out);
                }
            }
            out.push(b',');
        }
        self.additions.write(object, out);
    }
}

/// No write replaces a member under a longer path than this. Joining such a path to many keys
/// would take memory out of all proportion to the event.
const MAX_PARENT_BYTES: usize = 256;

pub(super) fn concat<'a>(arena: &'a Arena, parts: &[&str]) -> &'a str {
    let length = parts.iter().map(|part| part.len()).sum();
    let mut joined = bumpalo::collections::String::with_capacity_in(length, arena.bump());
    parts.iter().for_each(|part| joined.push_str(part));
    joined.into_bump_str()
}
