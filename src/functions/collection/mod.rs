//! Functions on lists.

pub(super) mod order;

use bumpalo::collections::Vec as ArenaVec;

use self::order::Scale;
use crate::eval::{Lambda, Omittable, Rest, builtins};
use crate::value::{Arena, Error, List, ListBuilder, Result, Value};

builtins!(
    /// The item at `index`, counted from 0, or from the end if it is negative. Null past either end.
    #[example("GET(['phish', 'c2', 'tor'], 1)", r#""c2""#)]
    #[example("GET(['phish', 'c2', 'tor'], -1)", r#""tor""#)]
    #[effect(Pure)]
    fn GET<'a>(list: &'a List<'a>, index: i64) -> Option<Value<'a>> {
        list.at(index)
    }

    /// The first item, or null if there is none.
    #[example("GET_FIRST([22, 80, 443])", "22")]
    #[effect(Pure)]
    fn GET_FIRST<'a>(list: &'a List<'a>) -> Option<Value<'a>> {
        list.first().copied()
    }

    /// The last item, or null if there is none.
    #[example("GET_LAST([22, 80, 443])", "443")]
    #[effect(Pure)]
    fn GET_LAST<'a>(list: &'a List<'a>) -> Option<Value<'a>> {
        list.last().copied()
    }

    /// The list with one more item at its end. A null list starts empty.
    #[example("LIST_ADD(['phish'], 'c2')", r#"["phish", "c2"]"#)]
    #[effect(Pure)]
    fn LIST_ADD<'a>(
        list: Option<&'a List<'a>>,
        item: Value<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        arena.list(or_empty(list).iter().copied().chain([item]))
    }

    /// The list of what `lambda` gives for each item. The items of text are its characters.
    #[example("MAP([1, 2, 3], n -> n * 10)", "[10, 20, 30]")]
    #[effect(Pure)]
    fn MAP<'a>(
        items: Value<'a>,
        lambda: Option<Lambda<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let (Some(each), Some(lambda)) = (sequence(items, arena)?, lambda) else {
            return Ok(items);
        };
        arena.try_list(each.iter().map(|item| lambda.call(&[*item])))
    }

    /// The list of the items for which `lambda` is true. The items of text are its characters.
    #[example("FILTER([22, 80, 3389], port -> port < 1024)", "[22, 80]")]
    #[refused("FILTER(5, n -> true)", "expected a list")]
    #[effect(Pure)]
    fn FILTER<'a>(
        items: Value<'a>,
        lambda: Option<Lambda<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let (Some(each), Some(lambda)) = (sequence(items, arena)?, lambda) else {
            return Ok(items);
        };
        let mut kept = ListBuilder::with_capacity(arena, each.len().min(16));
        for item in each {
            if lambda.call(&[*item])?.is_true() {
                kept.push(*item)?;
            }
        }
        kept.finish()
    }

    /// Folds the items into one value. `lambda` takes the result so far, at first `start`, and the
    /// next item. The items of text are its characters.
    #[example("REDUCE([2, 3, 4], (product, n) -> product * n, 1)", "24")]
    #[effect(Pure)]
    fn REDUCE<'a>(
        items: Value<'a>,
        lambda: Lambda<'a>,
        start: Value<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let Some(items) = sequence(items, arena)? else { return Ok(Value::Null) };
        items.iter().try_fold(start, |result, item| lambda.call(&[result, *item]))
    }

    /// Tells whether some item is true, or makes `lambda` true. It stops at the first that does.
    #[example("ANY([443, 3389], port -> port > 1024)", "true")]
    #[effect(Pure)]
    fn ANY<'a>(items: &'a List<'a>, lambda: Omittable<Lambda<'a>>) -> Result<bool> {
        some_item_is(true, items, lambda.0)
    }

    /// Tells whether every item is true, or makes `lambda` true. That holds for an empty list, but
    /// not for a missing one.
    #[example("ALL([443, 3389], port -> port > 1024)", "false")]
    #[example("ALL([])", "true")]
    #[effect(Pure)]
    fn ALL<'a>(items: &'a List<'a>, lambda: Omittable<Lambda<'a>>) -> Result<bool> {
        Ok(!some_item_is(false, items, lambda.0)?)
    }

    /// The items in ascending order, of themselves or of what the lambda `key` gives for each.
    /// Equal items keep their order, and nulls come last. If one is a number, all must be.
    #[example("SORT([443, 22, '80'])", r#"[22, "80", 443]"#)]
    #[example("SORT([22, 443, 80], port -> -port)", "[443, 80, 22]")]
    #[refused("SORT([1, 'one'])", "expected a number")]
    #[effect(Pure)]
    fn SORT<'a>(
        items: &'a List<'a>,
        key: Omittable<Lambda<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut keyed = ArenaVec::with_capacity_in(items.len(), arena.bump());
        for item in items.iter() {
            keyed.push((apply(key.0, *item)?, *item));
        }
        let scale = Scale::of(keyed.iter().map(|(key, _)| *key));
        for (key, _) in &mut keyed {
            *key = scale.place(*key)?;
        }
        keyed.sort_by(|a, b| order::compare(a.0, b.0));
        arena.list(keyed.iter().map(|(_, item)| *item))
    }

    /// The list without repeats, each item where it first occurs.
    #[example("UNIQUE([443, 80, 443])", "[443, 80]")]
    #[effect(Pure)]
    fn UNIQUE<'a>(items: &'a List<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        Ok(match arena.set(items.iter().copied())? {
            Value::Set(distinct) => Value::List(distinct),
            other => other,
        })
    }

    /// The whole numbers from 0 up to, but not including, `count`.
    #[example("RANGE(3)", "[0, 1, 2]")]
    #[refused("RANGE(1e12)", "larger than the limit")]
    #[effect(Pure)]
    fn RANGE<'a>(count: i64, arena: &'a Arena) -> Result<Value<'a>> {
        let mut numbers = ListBuilder::with_capacity(arena, count.clamp(0, 1024) as usize);
        (0..count).try_for_each(|number| numbers.push(number.into()))?;
        numbers.finish()
    }

    /// Rows of the items at each position, as many as the shortest list has.
    #[example("ZIP(['ssh', 'http'], [22, 80, 443])", r#"[["ssh", 22], ["http", 80]]"#)]
    #[effect(Pure)]
    fn ZIP<'a>(lists: Rest<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        zip(lists.0, usize::min, arena)
    }

    /// Rows of the items at each position, as many as the longest list has. Gaps are null.
    #[example("ZIP_LONGEST(['ssh'], [22, 80])", r#"[["ssh", 22], [null, 80]]"#)]
    #[effect(Pure)]
    fn ZIP_LONGEST<'a>(lists: Rest<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        zip(lists.0, usize::max, arena)
    }
);

/// The items or entries of a collection, of which a missing one has none.
#[inline]
pub(super) fn or_empty<T>(collection: Option<&impl std::ops::Deref<Target = [T]>>) -> &[T] {
    collection.map_or(&[], |collection| collection)
}

/// The items of a list or a set; null has none.
pub(super) fn items_of<'a>(list: Value<'a>) -> Result<&'a [Value<'a>]> {
    match list {
        Value::Null => Ok(&[]),
        _ => list.items().ok_or_else(|| Error::expected("a list", list)),
    }
}

/// The `parts` of each collection in turn, once all have proved to be of the right kind.
pub(super) fn flatten<'a, T: Copy + 'a>(
    collections: &'a [Value<'a>],
    parts: impl Fn(Value<'a>) -> Result<&'a [T]>,
) -> Result<impl Iterator<Item = T>> {
    collections.iter().try_for_each(|collection| parts(*collection).map(drop))?;
    Ok(collections.iter().flat_map(move |each| parts(*each).unwrap_or_default()).copied())
}

/// The arguments, with each list replaced by its items, less the nulls.
#[inline]
pub(super) fn spread<'a>(arguments: &'a [Value<'a>]) -> impl Iterator<Item = Value<'a>> + Clone {
    let items =
        |argument: &'a Value<'a>| argument.items().unwrap_or(std::slice::from_ref(argument));
    arguments.iter().flat_map(items).copied().filter(|item| !item.is_null())
}

/// The items of a list or a set, or the characters of text.
#[inline]
fn sequence<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Option<&'a [Value<'a>]>> {
    match value {
        Value::Null => Ok(None),
        Value::Text(text) => {
            Ok(arena.list(text.split_inclusive(|_| true).map(Value::Text))?.items())
        }
        _ => items_of(value).map(Some),
    }
}

#[inline]
fn apply<'a>(lambda: Option<Lambda<'a>>, item: Value<'a>) -> Result<Value<'a>> {
    lambda.map_or(Ok(item), |lambda| lambda.call(&[item]))
}

#[inline]
fn some_item_is<'a>(truth: bool, items: &[Value<'a>], lambda: Option<Lambda<'a>>) -> Result<bool> {
    for item in items {
        if apply(lambda, *item)?.is_true() == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

fn zip<'a>(
    lists: &[Value<'a>],
    pick_length: fn(usize, usize) -> usize,
    arena: &'a Arena,
) -> Result<Value<'a>> {
    let mut rows = None;
    for list in lists {
        let length = items_of(*list)?.len();
        rows = Some(pick_length(rows.unwrap_or(length), length));
    }
    let cell = |list: &Value<'a>, row| list.items()?.get(row).copied();
    let row = |row| arena.list(lists.iter().map(|list| cell(list, row).unwrap_or_default()));
    arena.try_list((0..rows.unwrap_or(0)).map(row))
}
