//! Finding the whole events on a line that is not one: a writer that was cut off leaves no line end,
//! so the next event joins its fragment.

use serde::de::IgnoredAny;

use super::record::Extent;
use crate::event::NotAnEvent;

/// The whole objects on a line, unless it is just one.
pub(in crate::formats) fn objects(line: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    // One NUL is a damaged byte. More are a hole, after which a writer started anew.
    let hole = memchr::memmem::rfind(line, &[0, 0]).map_or(0, |at| at + 2);
    let (before, after) = line.split_at(hole);
    let before = before.split(|&byte| byte == 0).next().unwrap_or_default();
    for mut rest in [before, after].map(<[u8]>::trim_ascii) {
        while rest.starts_with(b"{") {
            let mut extent = Extent::default();
            let next = match extent.length(rest) {
                Ok(Some(length)) => {
                    let (object, after) = rest.split_at(length);
                    let is_alone = object.len() == line.trim_ascii().len();
                    // With other text after it, it may be a part of something larger.
                    let ends_well = matches!(after.trim_ascii_start(), [] | [b'{', ..]);
                    found.extend((ends_well && !is_alone && object != b"{}").then_some(object));
                    length
                }
                // The grammar broke at the next event's brace, or at its first key. An object that
                // starts where a value may is never taken: it could be a part of the fragment.
                Err(NotAnEvent::Invalid(_)) => match &rest[..=extent.scanned] {
                    [_, .., b'{'] => extent.scanned,
                    [_, .., b'{', b'"', _] => extent.scanned - 2,
                    _ => break,
                },
                _ => break,
            };
            rest = rest[next..].trim_ascii_start();
        }
    }
    found.retain(|it| serde_json::from_str::<IgnoredAny>(&String::from_utf8_lossy(it)).is_ok());
    found
}

/// A test that is much quicker than [`objects`], and true of nearly every line that has any.
pub(in crate::formats) fn is_likely(line: &[u8]) -> bool {
    let count = |brace| memchr::memchr_iter(brace, line).count();
    count(b'{') != count(b'}') || memchr::memmem::find(line, b"}{").is_some() || line.contains(&0)
}
