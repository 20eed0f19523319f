//! Functions on sets, and on tallies: maps from the text of an item to how often it occurs.

use indexmap::IndexMap;

use super::collection::{flatten, items_of, or_empty};
use super::map::{entries_of, key_text};
use crate::eval::{Omittable, Rest, builtins};
use crate::value::{Arena, Error, List, Map, Result, Value, ValueIndex};

builtins!(
    /// The set of a list's items, or an empty one. A set keeps the order in which items came.
    #[example("SET_INIT(['tcp', 'udp', 'tcp'])", r#"["tcp", "udp"]"#)]
    #[effect(Pure)]
    fn SET_INIT<'a>(items: Omittable<Option<&'a List<'a>>>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.set(or_empty(items.0.flatten()).iter().copied())
    }

    /// The set with the items that are not null. A list is made a set first; null starts empty.
    #[example("SET_ADD([22, 80], 80, 443)", "[22, 80, 443]")]
    #[effect(Pure)]
    fn SET_ADD<'a>(set: Value<'a>, items: Rest<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let added = items.0.iter().filter(|item| !item.is_null());
        let all = items_of(set)?.iter().chain(added).copied();
        match (set, items.0) {
            // A set that grows item by item need not prove again that the rest are distinct.
            (Value::Set(held), [item]) if item.is_null() || held.contains(item) => Ok(set),
            (Value::Set(_), [_]) => Ok(match arena.list(all)? {
                Value::List(distinct) => Value::Set(distinct),
                other => other,
            }),
            _ => arena.set(all),
        }
    }

    /// The set without the items.
    #[example("SET_REMOVE([22, 80, 443], 80)", "[22, 443]")]
    #[effect(Pure)]
    fn SET_REMOVE<'a>(
        set: Option<&'a List<'a>>,
        items: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let index = ValueIndex::of(items.0);
        let stays = |item: &Value<'a>| item.is_null() || !index.contains(items.0, *item);
        arena.set(or_empty(set).iter().copied().filter(stays))
    }

    /// The union of a list of sets or lists.
    #[example("SET_MERGE([[22, 80], [80, 443]])", "[22, 80, 443]")]
    #[effect(Pure)]
    fn SET_MERGE<'a>(sets: Option<&'a List<'a>>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.set(flatten(or_empty(sets), items_of)?)
    }

    /// A multiset, or tally: a map from the text of each item to how often it occurs. Nulls are not counted.
    #[example("MULTISET_INIT(['ssh', 'rdp', 'ssh'])", r#"{"ssh": 2, "rdp": 1}"#)]
    #[effect(Pure)]
    fn MULTISET_INIT<'a>(
        items: Omittable<Option<&'a List<'a>>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        recount(&[], or_empty(items.0.flatten()), 1, arena)
    }

    /// The tally with each item's count raised by one. A null tally starts empty.
    #[example("MULTISET_ADD({'ssh': 2}, 'ssh', 'rdp')", r#"{"ssh": 3, "rdp": 1}"#)]
    #[effect(Pure)]
    fn MULTISET_ADD<'a>(
        tally: Option<&'a Map<'a>>,
        items: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        recount(or_empty(tally), items.0, 1, arena)
    }

    /// The tally with each item's count lowered by one. An item is dropped at zero.
    #[example("MULTISET_REMOVE({'ssh': 2, 'rdp': 1}, 'ssh', 'rdp')", r#"{"ssh": 1}"#)]
    #[effect(Pure)]
    fn MULTISET_REMOVE<'a>(
        tally: Option<&'a Map<'a>>,
        items: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        recount(or_empty(tally), items.0, -1, arena)
    }

    /// The sum of a list of tallies.
    #[example("MULTISET_MERGE([{'ssh': 2}, {'ssh': 3, 'rdp': 1}])", r#"{"ssh": 5, "rdp": 1}"#)]
    #[refused("MULTISET_MERGE([{'ssh': 'many'}])", "expected a count")]
    #[effect(Pure)]
    fn MULTISET_MERGE<'a>(tallies: Option<&'a List<'a>>, arena: &'a Arena) -> Result<Value<'a>> {
        Tally::of(flatten(or_empty(tallies), entries_of)?)?.into_map(arena)
    }

    /// The set of a tally's items, as text.
    #[example("MULTISET_TO_SET({'ssh': 2, 'rdp': 1})", r#"["ssh", "rdp"]"#)]
    #[effect(Pure)]
    fn MULTISET_TO_SET<'a>(tally: Option<&'a Map<'a>>, arena: &'a Arena) -> Result<Value<'a>> {
        arena.set(or_empty(tally).iter().map(|(item, _)| Value::Text(item)))
    }
);

fn recount<'a>(
    counts: &[(&'a str, Value<'a>)],
    items: &[Value<'a>],
    change: i64,
    arena: &'a Arena,
) -> Result<Value<'a>> {
    let mut tally = Tally::of(counts.iter().copied())?;
    for item in items {
        if let Some(item) = key_text(*item, arena)? {
            tally.add(item, change)?;
        }
    }
    tally.into_map(arena)
}

/// Counts under a keyed hash, because events choose the items.
struct Tally<'a>(IndexMap<&'a str, i64>);

impl<'a> Tally<'a> {
    fn of(counts: impl Iterator<Item = (&'a str, Value<'a>)>) -> Result<Self> {
        let mut tally = Self(IndexMap::new());
        for (item, count) in counts {
            tally.add(item, count.as_int().ok_or_else(|| Error::expected("a count", count))?)?;
        }
        Ok(tally)
    }

    fn add(&mut self, item: &'a str, change: i64) -> Result<()> {
        let count = self.0.entry(item).or_default();
        *count =
            count.checked_add(change).ok_or_else(|| Error::new("a count overflows 64 bits"))?;
        Ok(())
    }

    fn into_map(self, arena: &'a Arena) -> Result<Value<'a>> {
        let present = self.0.into_iter().filter(|(_, count)| *count > 0);
        arena.map(present.map(|(item, count)| (item, Value::Int(count))))
    }
}
