//! The new members of an event, as a tree.

use bumpalo::Bump;
use wide::u8x16;

use super::scan::TOP;
use super::small_map::SmallMap;
use crate::value::{MAX_DEPTH, lanes, write_escaped};

/// An object that new members can go into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Parent {
    /// The value of this member of the event, or the event itself.
    Existing(u32),
    /// The addition at this position.
    Added(u32),
}

#[derive(Clone, Copy, Default)]
enum Content<'a> {
    /// Further additions.
    #[default]
    Object,
    Json(&'a [u8]),
    Removed,
}

/// Its links are positions. The first addition is no child, so 0 stands for none.
#[derive(Default)]
struct Addition<'a> {
    content: Content<'a>,
    /// A bit for the key of each child, which spares most searches for a key that is new.
    keys: u64,
    first_child: u32,
    last_child: u32,
    next: u32,
    depth: u32,
}

/// The path runs through a plain value, or nests too deeply.
pub(super) struct Blocked;

/// New members in the order in which they were first set, known by their positions. Each object of
/// the event that gains any has a nameless entry, whose children they are.
pub(super) struct Additions<'a>(SmallMap<'a, (Parent, &'a str), Addition<'a>>);

impl<'a> Additions<'a> {
    pub fn new(bump: &'a Bump) -> Self {
        let mut additions = SmallMap::new(bump);
        additions.push((Parent::Existing(TOP), ""), Addition::default());
        Self(additions)
    }

    /// Where the new members of the event's object `member` go.
    #[inline]
    pub fn inside(&mut self, member: u32) -> usize {
        let key = (Parent::Existing(member), "");
        self.existing(member).unwrap_or_else(|| self.0.push(key, Addition::default()))
    }

    #[inline]
    fn existing(&self, member: u32) -> Option<usize> {
        if member == TOP { Some(0) } else { self.0.find((Parent::Existing(member), "")) }
    }

    /// Sets the member `key` of `object`, or removes it.
    #[inline]
    pub fn set(&mut self, object: usize, key: &'a str, json: Option<&'a [u8]>) {
        let Some(child) = self.child(object, key, json.is_some()) else { return };
        self.at(child).content = json.map_or(Content::Removed, Content::Json);
    }

    /// Makes an addition an object, without the members that it may once have had.
    fn empty(&mut self, position: usize) {
        self.at(position).content = Content::Object;
        let mut child = self.at(position).first_child as usize;
        while child != 0 {
            self.at(child).content = Content::Removed;
            child = self.at(child).next as usize;
        }
    }

    /// Like [`Self::set`], but each dot in `path` leads into an object.
    #[inline]
    pub fn set_nested(
        &mut self,
        mut object: usize,
        mut path: &'a str,
        json: Option<&'a [u8]>,
    ) -> Result<(), Blocked> {
        let is_dot = |bytes: u8x16| bytes.simd_eq(u8x16::splat(b'.'));
        while let Some(dot) = lanes::find(path.as_bytes(), is_dot) {
            let Some(inner) = self.enter(object, &path[..dot], json.is_some())? else {
                return Ok(());
            };
            object = inner;
            path = &path[dot + 1..];
        }
        self.set(object, path, json);
        Ok(())
    }

    /// The object under `key`. If there is none, it is made only for a write that `adds`.
    pub fn enter(
        &mut self,
        object: usize,
        key: &'a str,
        adds: bool,
    ) -> Result<Option<usize>, Blocked> {
        if self.at(object).depth as usize + 1 >= MAX_DEPTH {
            return Err(Blocked);
        }
        let Some(position) = self.child(object, key, adds) else { return Ok(None) };
        match self.at(position).content {
            Content::Json(_) => return Err(Blocked),
            Content::Removed if !adds => return Ok(None),
            Content::Removed => self.empty(position),
            Content::Object => {}
        }
        Ok(Some(position))
    }

    #[inline(always)]
    fn child(&mut self, object: usize, key: &'a str, adds: bool) -> Option<usize> {
        let ends = key.bytes().next().zip(key.bytes().next_back()).unwrap_or_default();
        let bit = 1 << ((key.len() * 7 + usize::from(ends.0) * 3 + usize::from(ends.1)) % 64);
        let name = (Parent::Added(object as u32), key);
        let position = self.0.entries.len() as u32;
        let known = (self.at(object).keys & bit != 0).then(|| self.0.find(name)).flatten();
        if known.is_some() || !adds {
            return known;
        }
        let parent = self.at(object);
        parent.keys |= bit;
        let depth = parent.depth + 1;
        match std::mem::replace(&mut parent.last_child, position) {
            0 => parent.first_child = position,
            sibling => self.at(sibling as usize).next = position,
        }
        Some(self.0.push(name, Addition { depth, ..Addition::default() }))
    }

    #[inline(always)]
    fn at(&mut self, position: usize) -> &mut Addition<'a> {
        &mut self.0.entries[position].1
    }

    /// Writes the new members of the event's object `member`, each followed by a comma.
    pub fn write(&self, member: u32, out: &mut Vec<u8>) {
        if let Some(position) = self.existing(member) {
            self.write_children(&self.0.entries[position].1, out);
        }
    }

    fn write_children(&self, object: &Addition<'_>, out: &mut Vec<u8>) {
        let mut next = object.first_child;
        while next != 0 {
            let ((_, key), addition) = &self.0.entries[next as usize];
            next = addition.next;
            if let Content::Removed = addition.content {
                continue;
            }
            out.push(b'"');
            write_escaped(out, key);
            out.extend_from_slice(b"\":");
            if let Content::Json(json) = addition.content {
                out.extend_from_slice(json);
            } else {
                out.push(b'{');
                self.write_children(addition, out);
                close_object(out);
            }
            out.push(b',');
        }
    }
}

/// Ends an object whose members were each followed by a comma.
pub(super) fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}
