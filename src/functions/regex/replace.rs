//! Replacing matches.

use super::pattern::Pattern;
use crate::value::{Arena, MAX_BYTES, Result, TextBuffer, fail};

pub(super) fn replace_all(
    text: &str,
    pattern: &Pattern,
    replacement: &str,
    arena: &Arena,
    out: &mut TextBuffer,
) -> Result<()> {
    let (mut copied, mut expanded) = (0, 0);
    pattern.for_each_match(text, arena, |found, matcher| {
        // Groups that are empty take time without filling the buffer.
        expanded += replacement.len();
        if expanded > 4 * MAX_BYTES {
            fail!(
                "the replacements add up to more than the limit of {} MiB",
                (4 * MAX_BYTES) >> 20
            );
        }
        out.push(&text[copied..found.start])?;
        copied = found.end;
        let mut rest = replacement;
        while let Some(mark) = memchr::memchr2(b'$', b'\\', rest.as_bytes()) {
            out.push(&rest[..mark])?;
            let is_group = rest[mark..].starts_with('$');
            let after = &rest[mark + 1..];
            let inserted;
            (inserted, rest) =
                match is_group.then(|| group_reference(after, pattern)).transpose()? {
                    Some((0, rest)) => (&text[found.clone()], rest),
                    Some((group, rest)) => (matcher.group(group).unwrap_or_default(), rest),
                    None if after.is_empty() => fail!("the replacement ends in a backslash"),
                    None => after.split_at(after.ceil_char_boundary(1)),
                };
            out.push(inserted)?;
        }
        out.push(rest).map(|()| true)
    })?;
    out.push(&text[copied..])
}

/// Reads what follows a `$`, and gives the group and the rest.
fn group_reference<'r>(after: &'r str, pattern: &Pattern) -> Result<(usize, &'r str)> {
    if let Some((name, rest)) = after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
        return Ok((pattern.group_named(name)?, rest));
    }
    // Digits count for as long as they name a group, so `$10` can be `$1` and a zero.
    let mut group = 0;
    let mut rest = after;
    while let Some(digit) = rest.chars().next().and_then(|next| next.to_digit(10))
        && 10 * group + (digit as usize) < pattern.group_count()
    {
        group = 10 * group + digit as usize;
        rest = &rest[1..];
    }
    if rest.len() == after.len() {
        fail!(r"a `$` in the replacement names no group of the pattern; a dollar sign is `\$`");
    }
    Ok((group, rest))
}
