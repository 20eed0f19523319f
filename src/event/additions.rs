//! The new members of an event, as a tree.

use std::collections::HashMap;
use std::hash::Hash;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use crate::value::{MAX_DEPTH, write_string};

/// Up to this many entries, a scan beats hashing.
const SCANNED: usize = 48;

/// Keys and their values by position. It hashes only once it is large, which an event can force.
pub(super) struct SmallMap<'a, K, V> {
    pub entries: ArenaVec<'a, (K, V)>,
    positions: Option<HashMap<K, usize>>,
}

impl<'a, K: Copy + Eq + Hash, V> SmallMap<'a, K, V> {
    pub fn new(bump: &'a Bump) -> Self {
        Self { entries: ArenaVec::new_in(bump), positions: None }
    }

    /// The position of the last entry with this key.
    #[inline]
    pub fn find(&self, key: K) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(&key).copied(),
            None => self.entries.iter().rposition(|(other, _)| *other == key),
        }
    }

    #[inline]
    pub fn push(&mut self, key: K, value: V) -> usize {
        let position = self.entries.len();
        self.entries.push((key, value));
        if let Some(positions) = &mut self.positions {
            positions.insert(key, position);
        } else if position == SCANNED {
            self.positions = Some(self.entries.iter().map(|(key, _)| *key).zip(0..).collect());
        }
        position
    }
}

/// An object that new members can go into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Parent {
    /// The value of this member of the event, or the event itself.
    Existing(u32),
    /// The addition at this position.
    Added(usize),
}

struct Addition<'a> {
    /// `None` for an object of further additions.
    json: Option<&'a [u8]>,
    removed: bool,
    first_child: Option<usize>,
    last_child: Option<usize>,
    next: Option<usize>,
}

/// The path runs through a plain value, or nests too deeply.
pub(super) struct Blocked;

/// New members in the order in which they were first set. Each object of the event that gains
/// any has a nameless entry, whose children they are.
pub(super) struct Additions<'a>(SmallMap<'a, (Parent, &'a str), Addition<'a>>);

impl<'a> Additions<'a> {
    pub fn new(bump: &'a Bump) -> Self {
        Self(SmallMap::new(bump))
    }

    /// Sets a member `keys` deep in the event's object `object`, or removes one that was set.
    pub fn set(
        &mut self,
        object: u32,
        keys: impl Iterator<Item = &'a str>,
        json: Option<&'a [u8]>,
    ) -> Result<(), Blocked> {
        let mut position = self.entry(Parent::Existing(object), "");
        for (depth, key) in keys.enumerate() {
            let addition = self.at(position);
            if json.is_none() {
                let Some(child) = self.0.find((Parent::Added(position), key)) else {
                    return Ok(());
                };
                position = child;
            } else if (addition.json.is_some() && !addition.removed) || depth == MAX_DEPTH {
                return Err(Blocked);
            } else {
                (addition.json, addition.removed) = (None, false);
                position = self.entry(Parent::Added(position), key);
            }
        }
        let addition = self.at(position);
        (addition.json, addition.removed) = (json.or(Some(b"")), json.is_none());
        Ok(())
    }

    /// Writes the new members of the event's object `object`, each followed by a comma.
    pub fn write(&self, object: u32, out: &mut Vec<u8>) {
        if let Some(position) = self.0.find((Parent::Existing(object), "")) {
            self.write_children(position, out);
        }
    }

    fn write_children(&self, position: usize, out: &mut Vec<u8>) {
        let mut next = self.0.entries[position].1.first_child;
        while let Some(child) = next {
            let ((_, key), addition) = &self.0.entries[child];
            next = addition.next;
            if addition.removed {
                continue;
            }
            write_string(out, key);
            out.push(b':');
            match addition.json {
                Some(json) => out.extend_from_slice(json),
                None => {
                    out.push(b'{');
                    self.write_children(child, out);
                    close_object(out);
                }
            }
            out.push(b',');
        }
    }

    fn entry(&mut self, parent: Parent, key: &'a str) -> usize {
        if let Some(position) = self.0.find((parent, key)) {
            return position;
        }
        let empty = Addition {
            json: None,
            removed: false,
            first_child: None,
            last_child: None,
            next: None,
        };
        let position = self.0.push((parent, key), empty);
        if let Parent::Added(parent) = parent {
            match self.at(parent).last_child.replace(position) {
                Some(sibling) => self.at(sibling).next = Some(position),
                None => self.at(parent).first_child = Some(position),
            }
        }
        position
    }

    fn at(&mut self, position: usize) -> &mut Addition<'a> {
        &mut self.0.entries[position].1
    }
}

/// Ends an object whose members were each followed by a comma.
pub(super) fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}
