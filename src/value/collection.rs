//! Lists, sets and maps, which know their size so that none outgrows the limits.

use std::ops::Deref;

use bumpalo::collections::Vec as ArenaVec;

use super::arena::too_large;
use super::index::MAX_ALIKE;
use super::{Arena, MAX_BYTES, MAX_DEPTH, Result, Value, ValueIndex, fail};

/// Up to this many items, a scan beats an index.
const SCANNED: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub weight: usize,
    depth: usize,
}

impl Size {
    const EMPTY: Self = Self { weight: 1, depth: 1 };

    #[inline(always)]
    fn add(&mut self, key: &str, value: Value<'_>) -> Result<()> {
        self.weight += 1 + key.len() + value.weight();
        if self.weight > MAX_BYTES {
            return Err(too_large());
        }
        let inner = match value {
            Value::List(list) | Value::Set(list) => list.size.depth,
            Value::Map(map) => map.size.depth,
            _ => return Ok(()),
        };
        if inner >= MAX_DEPTH {
            fail!("the value nests deeper than the limit of {MAX_DEPTH}");
        }
        self.depth = self.depth.max(inner + 1);
        Ok(())
    }
}

/// The items of a list or a set; use it as a slice.
#[derive(Debug)]
pub struct List<'a> {
    items: &'a [Value<'a>],
    size: Size,
}

impl<'a> List<'a> {
    /// The item at a position counted from 0, or from the end if it is negative.
    pub fn at(&self, position: i64) -> Option<Value<'a>> {
        let from_start = if position < 0 { position + self.len() as i64 } else { position };
        self.get(usize::try_from(from_start).ok()?).copied()
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }
}

impl<'a> Deref for List<'a> {
    type Target = [Value<'a>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.items
    }
}

/// A list under construction.
#[derive(Debug)]
pub struct ListBuilder<'a> {
    arena: &'a Arena,
    items: ArenaVec<'a, Value<'a>>,
    size: Size,
}

impl<'a> ListBuilder<'a> {
    /// Starts a list with room for `capacity` items.
    #[inline]
    pub fn with_capacity(arena: &'a Arena, capacity: usize) -> Self {
        let items = ArenaVec::with_capacity_in(capacity.min(MAX_BYTES / 2), arena.bump());
        Self { arena, items, size: Size::EMPTY }
    }

    /// Appends an item.
    #[inline(always)]
    pub fn push(&mut self, item: Value<'a>) -> Result<()> {
        self.size.add("", item)?;
        self.items.push(item);
        Ok(())
    }

    /// Ends the list.
    #[inline]
    pub fn finish(self) -> Result<Value<'a>> {
        self.seal().map(Value::List)
    }

    #[inline]
    fn seal(self) -> Result<&'a List<'a>> {
        self.arena.check_room()?;
        let items = self.items.into_bump_slice();
        Ok(self.arena.bump().alloc(List { items, size: self.size }))
    }
}

/// The entries of a map; use it as a slice of keys and values.
#[derive(Debug)]
pub struct Map<'a> {
    entries: &'a [(&'a str, Value<'a>)],
    /// Positions in key order; empty for a small map. Sorting leaves no collisions to choose.
    by_key: &'a [u32],
    size: Size,
}

impl<'a> Map<'a> {
    /// The value under exactly this key.
    #[inline]
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        let entry = if self.by_key.is_empty() {
            self.entries.iter().find(|(other, _)| *other == key)?
        } else {
            let entry = |position: &u32| &self.entries[*position as usize];
            let found = self.by_key.binary_search_by(|position| entry(position).0.cmp(key));
            entry(&self.by_key[found.ok()?])
        };
        Some(entry.1)
    }

    /// The value under the text of a number, a boolean or text. Failing that, a whole number that
    /// is written as `443.0`, as pandas and spreadsheets export it, finds the key `443`.
    #[inline(always)]
    pub(crate) fn lookup(&self, key: Value<'_>) -> Option<Value<'a>> {
        match key {
            Value::Text(text) if !text.ends_with(".0") => self.get(text),
            _ => self.lookup_number(key),
        }
    }

    fn lookup_number(&self, key: Value<'_>) -> Option<Value<'a>> {
        let spelled = match key {
            Value::Int(number) => return self.get(itoa::Buffer::new().format(number)),
            _ => key.scalar_text()?,
        };
        self.get(&spelled).or_else(|| {
            let is_decimal = matches!(key, Value::Float(_)) || spelled.ends_with(".0");
            self.get(itoa::Buffer::new().format(is_decimal.then(|| key.as_int())??))
        })
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }
}

impl<'a> Deref for Map<'a> {
    type Target = [(&'a str, Value<'a>)];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.entries
    }
}

impl Arena {
    /// Makes a list.
    #[inline]
    pub fn list<'a>(&'a self, items: impl IntoIterator<Item = Value<'a>>) -> Result<Value<'a>> {
        self.try_list(items.into_iter().map(Ok))
    }

    /// Makes a list, unless computing an item fails.
    #[inline]
    pub(crate) fn try_list<'a>(
        &'a self,
        items: impl IntoIterator<Item = Result<Value<'a>>>,
    ) -> Result<Value<'a>> {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let capacity = if most == Some(least) { least } else { least.max(4) };
        let mut list = ListBuilder::with_capacity(self, capacity);
        for item in items {
            list.push(item?)?;
        }
        list.finish()
    }

    /// Makes a set of the items, each where it first occurs.
    pub fn set<'a>(&'a self, items: impl IntoIterator<Item = Value<'a>>) -> Result<Value<'a>> {
        let mut set = ListBuilder::with_capacity(self, 4);
        let mut index = ValueIndex::default();
        for item in items {
            if !index.contains(&set.items, item) {
                set.push(item)?;
                index.extend(&set.items);
                if index.is_crowded {
                    fail!("more than {MAX_ALIKE} items differ only in how they spell a value");
                }
            }
        }
        set.seal().map(Value::Set)
    }

    /// Makes a map. A repeated key keeps its first position and its last value.
    #[inline]
    pub fn map<'a>(
        &'a self,
        entries: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Result<Value<'a>> {
        self.try_map(entries.into_iter().map(Ok))
    }

    /// Makes a map, unless computing an entry fails.
    pub fn try_map<'a>(
        &'a self,
        entries: impl IntoIterator<Item = Result<(&'a str, Value<'a>)>>,
    ) -> Result<Value<'a>> {
        let entries = entries.into_iter();
        let (least, most) = entries.size_hint();
        let capacity = most.filter(|most| *most <= SCANNED).unwrap_or(least);
        let mut kept: ArenaVec<(&str, Value)> = ArenaVec::with_capacity_in(capacity, self.bump());
        let mut size = Size::EMPTY;
        for entry in entries {
            let (key, value) = entry?;
            size.add(key, value)?;
            let scanned = if kept.len() <= SCANNED { &mut kept[..] } else { &mut [] };
            match scanned.iter_mut().find(|(other, _)| *other == key) {
                Some(earlier) => earlier.1 = value,
                None => kept.push((key, value)),
            }
        }
        let by_key = if kept.len() > SCANNED { self.index_keys(&mut kept) } else { &[] };
        self.check_room()?;
        let entries = kept.into_bump_slice();
        Ok(Value::Map(self.bump().alloc(Map { entries, by_key, size })))
    }

    /// Makes a map of a few keys that are known to differ. Null values are left out.
    #[inline]
    pub(crate) fn record<'a, const N: usize>(
        &'a self,
        entries: [(&'a str, Value<'a>); N],
    ) -> Result<Value<'a>> {
        const { assert!(N <= SCANNED) };
        let kept = self.bump().alloc(entries);
        let mut length = 0;
        let mut size = Size::EMPTY;
        for (key, value) in entries {
            if !value.is_null() {
                size.add(key, value)?;
                kept[length] = (key, value);
                length += 1;
            }
        }
        self.check_room()?;
        Ok(Value::Map(self.bump().alloc(Map { entries: &kept[..length], by_key: &[], size })))
    }

    /// Merges repeated keys, and gives the positions in key order.
    fn index_keys<'a>(&'a self, entries: &mut ArenaVec<'a, (&'a str, Value<'a>)>) -> &'a [u32] {
        let by_key = self.bump().alloc_slice_fill_with(entries.len(), |position| position as u32);
        by_key.sort_by_key(|position| entries[*position as usize].0);
        let mut repeats = Vec::new();
        for pair in by_key.windows(2).rev() {
            let earlier = pair[0] as usize;
            let later = pair[1] as usize;
            if entries[earlier].0 == entries[later].0 {
                entries[earlier].1 = entries[later].1;
                repeats.push(later);
            }
        }
        if repeats.is_empty() {
            return by_key;
        }
        repeats.sort_unstable();
        let mut positions = 0..;
        entries.retain(|_| positions.next().is_some_and(|at| repeats.binary_search(&at).is_err()));
        self.index_keys(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_keeps_its_first_position_and_last_value() {
        let arena = Arena::default();
        for distinct in [3, 40] {
            let keys: Vec<String> = (0..distinct).map(|n| format!("k{n}")).collect();
            let entries = keys.iter().cycle().zip(0..3 * distinct);
            let map = arena.map(entries.map(|(key, n)| (key.as_str(), Value::Int(n))));
            let Ok(Value::Map(map)) = map else { panic!() };
            assert_eq!(map.len(), keys.len());
            for (n, key) in keys.iter().enumerate() {
                assert_eq!(map[n].0, key);
                assert_eq!(map.get(key), Some(Value::Int(n as i64 + 2 * distinct)));
            }
        }
    }

    #[test]
    fn sharing_does_not_get_around_the_limits() {
        let arena = Arena::default();
        let doubled = (0..40).try_fold(Value::Int(1), |half, _| arena.list([half, half]));
        assert!(doubled.unwrap_err().to_string().contains("16 MiB"));
        let nest = |depth| (0..depth).try_fold(Value::Null, |inner, _| arena.list([inner]));
        assert!(nest(128).is_ok());
        assert!(nest(129).unwrap_err().to_string().contains("128"));
    }
}
