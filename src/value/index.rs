//! Fast membership in a slice of values.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use hashbrown::HashTable;

use super::Value;
use super::compare::spelled;

/// Up to this many items, a scan beats hashing.
const SCANNED: usize = 8;

/// Unequal collections share a hash if they differ only in how their texts spell a value, as
/// `['1']` and `['1.0']` do. Each look-up tries all of those, so a set takes only this many.
pub(super) const MAX_ALIKE: usize = 256;

/// SipHash with a random key, because events choose the items.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Answers `items.contains(value)` without a scan. It holds positions alone, so every call must
/// be given the same items.
///
/// Equality is not transitive: `'1'` and `'1.0'` differ, yet both equal `1`. So text that spells
/// a value is entered twice, as its text and as what it spells.
#[derive(Debug, Default)]
pub(crate) struct ValueIndex {
    entries: HashTable<(u64, u32)>,
    indexed: usize,
    /// Whether more than [`MAX_ALIKE`] items share a hash.
    pub(super) is_crowded: bool,
}

#[derive(Clone, Copy, Hash)]
enum Role {
    Itself,
    SpelledByText,
}

impl ValueIndex {
    pub fn of(items: &[Value<'_>]) -> Self {
        let mut index = Self::default();
        index.extend(items);
        index
    }

    /// Takes in the items that were appended since the last call.
    pub fn extend(&mut self, items: &[Value<'_>]) {
        if items.len() <= SCANNED {
            return;
        }
        for (position, item) in items.iter().enumerate().skip(self.indexed) {
            self.enter(items, position, Role::Itself, *item);
            if let Value::Text(text) = item
                && let Some(value) = spelled(text)
            {
                self.enter(items, position, Role::SpelledByText, value);
            }
        }
        self.indexed = items.len();
    }

    #[inline]
    pub fn contains(&self, items: &[Value<'_>], value: Value<'_>) -> bool {
        if items.len() <= SCANNED {
            return items.contains(&value);
        }
        let found = |role, probe| self.find(items, hash(role, probe), probe);
        found(Role::Itself, value)
            || match value {
                Value::Text(text) => spelled(text).is_some_and(|value| found(Role::Itself, value)),
                _ => found(Role::SpelledByText, value),
            }
    }

    fn enter(&mut self, items: &[Value<'_>], position: usize, role: Role, value: Value<'_>) {
        let hash = hash(role, value);
        // What equals nothing, such as NaN, would only pile up.
        let findable = items[position] == value;
        if findable && !self.find(items, hash, value) {
            self.entries.insert_unique(hash, (hash, position as u32), |entry| entry.0);
            self.is_crowded |= self.entries.iter_hash(hash).nth(MAX_ALIKE).is_some();
        }
    }

    fn find(&self, items: &[Value<'_>], hash: u64, value: Value<'_>) -> bool {
        let matches = |entry: &(u64, u32)| entry.0 == hash && items[entry.1 as usize] == value;
        self.entries.find(hash, matches).is_some()
    }
}

fn hash(role: Role, value: Value<'_>) -> u64 {
    match value {
        Value::Text(text) => HASHER.hash_one(text),
        _ => HASHER.hash_one((role, Canonical(value))),
    }
}

/// Hashes alike all values that can be equal.
struct Canonical<'a>(Value<'a>);

impl Hash for Canonical<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Null | Value::Opaque(_) => state.write_u8(0),
            Value::Bool(flag) => flag.hash(state),
            Value::Int(number) => number.hash(state),
            Value::Float(number) => self.0.as_int().unwrap_or(number.to_bits() as i64).hash(state),
            Value::Text(text) => match spelled(text) {
                Some(value) => Canonical(value).hash(state),
                None => text.hash(state),
            },
            Value::List(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Canonical(*item).hash(state));
            }
            Value::Set(items) => unordered(items.iter().map(|item| Canonical(*item))).hash(state),
            Value::Map(map) => {
                unordered(map.iter().map(|(key, value)| (key, Canonical(*value)))).hash(state);
            }
        }
    }
}

fn unordered(parts: impl Iterator<Item = impl Hash>) -> u64 {
    parts.fold(0, |sum, part| sum.wrapping_add(HASHER.hash_one(part)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Arena;

    #[test]
    fn the_index_agrees_with_a_scan() {
        let arena = Arena::default();
        let json = r#"[1, 1.0, "1", "1.0", "01", 2.5, "2.5", true, "true", "TRUE", false, null, "",
            "x", 0, -0.0, "0", 9007199254740993, 9007199254740992.0, [1], ["1"], [], {}, {"a": 1},
            {"a": "1.0"}, 1e300, "1e300"]"#;
        let pool = Value::from_json(json, &arena).unwrap().items().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let items: Vec<_> = (0..12).map(|_| *random.choice(pool).unwrap()).collect();
            let index = ValueIndex::of(&items);
            for value in pool {
                let found = index.contains(&items, *value);
                assert_eq!(found, items.contains(value), "{value:?} in {items:?}");
            }
        }
    }
}
