//! Reading a dotted path inside a value.

use super::{Arena, ListBuilder, Map, Result, Value};

impl<'a> Value<'a> {
    /// Finds a dotted path in a map, whether it is spelled flat, nested or mixed.
    /// The longest key wins.
    pub fn find(self, path: &str) -> Option<Value<'a>> {
        let Self::Map(map) = self else { return None };
        map.get(path).or_else(|| map.steps(path).find_map(|(value, rest)| value.find(rest)))
    }

    /// Reads a path as rules do: like [`find`](Self::find), but also through lists. There, a number
    /// is a position, and any other path gives one flat list of what the items have.
    pub(crate) fn follow(self, path: &str, arena: &'a Arena) -> Result<Option<Value<'a>>> {
        match self {
            Self::Map(map) => {
                let inside = |(value, rest): (Self, _)| value.follow(rest, arena).transpose();
                map.get(path).map(Ok).or_else(|| map.steps(path).find_map(inside)).transpose()
            }
            Self::List(items) | Self::Set(items) => follow_items(items, path, arena),
            _ => Ok(None),
        }
    }
}

impl<'a> Map<'a> {
    /// The value under each prefix of the path, longest first, with the rest of the path.
    #[inline]
    fn steps<'p>(&self, path: &'p str) -> impl Iterator<Item = (Value<'a>, &'p str)> {
        let dots = path.rmatch_indices('.');
        dots.filter_map(|(dot, _)| Some((self.get(&path[..dot])?, &path[dot + 1..])))
    }
}

fn follow_items<'a>(
    items: &[Value<'a>],
    path: &str,
    arena: &'a Arena,
) -> Result<Option<Value<'a>>> {
    let (first, rest) = path.split_once('.').map_or((path, None), |(a, b)| (a, Some(b)));
    if let Ok(position) = first.parse::<usize>() {
        return match (items.get(position), rest) {
            (Some(item), Some(rest)) => item.follow(rest, arena),
            (item, _) => Ok(item.copied()),
        };
    }
    let mut list = None;
    for item in items {
        let Some(found) = item.follow(path, arena)?.filter(|it| !it.is_null()) else { continue };
        let list = list.get_or_insert_with(|| ListBuilder::with_capacity(arena, items.len()));
        found.items().unwrap_or(&[found]).iter().try_for_each(|value| list.push(*value))?;
    }
    list.map(ListBuilder::finish).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_key_of_a_path_wins() {
        let arena = Arena::default();
        let json = r#"{"a": {"b": {"c": 1, "d": 2}}, "a.b": {"c": 3}}"#;
        let value = Value::from_json(json, &arena).unwrap();
        for (path, found) in [("a.b.c", Some(3)), ("a.b.d", Some(2)), ("a.b.e", None)] {
            assert_eq!(value.find(path), found.map(Value::Int));
            assert_eq!(value.follow(path, &arena), Ok(found.map(Value::Int)));
        }
    }
}
