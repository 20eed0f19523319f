//! Paths as shapes read them: `*` stands for any one name, and a key's spaces do not count.

use crate::value::Value;

/// Stands for any one name in a path.
pub(super) const ANY_NAME: &str = "*";

/// The first value at `path` that is not null.
pub(super) fn find<'a>(value: Value<'a>, path: &str) -> Option<Value<'a>> {
    let Value::Map(map) = value else { return None };
    map.iter().find_map(|(key, inner)| {
        let mut wanted = path.splitn(key.split('.').count() + 1, '.');
        if !key.split('.').all(|name| wanted.next().is_some_and(|it| fits(it, name))) {
            return None;
        }
        match wanted.next() {
            Some(rest) => find(*inner, rest),
            None => Some(*inner).filter(|value| !value.is_null()),
        }
    })
}

/// The name by which a shape reads what lies at `path`, if that is inside `object`.
pub(crate) fn name_inside(object: &str, path: &str) -> Option<String> {
    let mut names = path.splitn(object.split('.').count() + 1, '.');
    let is_inside = object.split('.').all(|it| names.next().is_some_and(|name| fits(it, name)));
    Some(names.next().filter(|_| is_inside)?.replace(' ', ""))
}

fn fits(wanted: &str, name: &str) -> bool {
    wanted == ANY_NAME || wanted == name || wanted.bytes().eq(name.bytes().filter(|it| *it != b' '))
}
