//! ArcSight's Common Event Format, and QRadar's LEEF.

use memchr::memmem;

use super::kv::is_in_key;
use super::object::{Escapes, Object, write_unescaped};
use super::{split_once, split_unescaped};

const HEADER_ESCAPES: Escapes = b"|\\";
const VALUE_ESCAPES: Escapes = b"=\\|nr";

const DEVICE: [&str; 3] = ["deviceVendor", "deviceProduct", "deviceVersion"];

/// rsyslog's spelling of a tab.
const ESCAPED_TAB: &[u8] = b"#011";

#[inline]
pub(super) fn starts(text: &[u8]) -> bool {
    let version = text.strip_prefix(b"CEF:").or_else(|| text.strip_prefix(b"LEEF:"));
    // rsyslog takes `CEF:` for a tag, and puts a space after it.
    matches!(version.map(<[u8]>::trim_ascii_start), Some([b'0'..=b'9', b'|' | b'.', ..]))
}

/// The text from its CEF or LEEF header on.
#[inline]
pub(super) fn find(text: &[u8]) -> Option<&[u8]> {
    memchr::memchr2_iter(b'C', b'L', text).map(|at| &text[at..]).find(|rest| starts(rest))
}

/// `record` is one that [`starts`] accepts.
pub(super) fn write<'l>(record: &'l [u8], event: &mut Object<'l, '_>) -> Result<(), &'static str> {
    let written = split_once(record, b':').and_then(|(name, rest)| match name {
        b"CEF" => write_cef(rest.trim_ascii_start(), event),
        _ => write_leef(rest.trim_ascii_start(), event),
    });
    written.ok_or("the CEF or LEEF header has too few fields")
}

fn write_cef<'l>(text: &'l [u8], event: &mut Object<'l, '_>) -> Option<()> {
    let rest = write_header(text, &["cefVersion"], event)?;
    let rest = write_header(rest, &DEVICE, event)?;
    let rest = write_header(rest, &["deviceEventClassId", "name"], event)?;
    let (severity, extension) = split_once(rest, b'|').unwrap_or((rest, &[]));
    event.pair(b"severity", severity, &[]);
    write_extension(extension, event);
    Some(())
}

fn write_leef<'l>(text: &'l [u8], event: &mut Object<'l, '_>) -> Option<()> {
    let rest = write_header(text, &["leefVersion"], event)?;
    let rest = write_header(rest, &DEVICE, event)?;
    let rest = write_header(rest, &["eventId"], event)?;
    let (delimiter, attributes) = match rest {
        [b'|', b'|', attributes @ ..] => (b'|', attributes),
        _ => split_once(rest, b'|')
            .and_then(|(field, attributes)| Some((delimiter(field)?, attributes)))
            .unwrap_or((b'\t', rest)),
    };
    // Senders and relays often put something else in the place of a tab.
    let marks = [&[delimiter][..], ESCAPED_TAB, b"|"];
    let separates = |mark: &&[u8]| {
        memmem::find(attributes, mark).is_some_and(|at| {
            mark[0] == delimiter
                || attributes[..at].iter().filter(|&&byte| byte == b'=').count() == 1
        })
    };
    let Some(mark) = marks.into_iter().find(separates) else {
        write_extension(attributes, event);
        return Some(());
    };
    let mut start = 0;
    for end in memmem::find_iter(attributes, mark).chain([attributes.len()]) {
        match (split_once(&attributes[start..end], b'='), &attributes[start..end]) {
            (Some((key, value)), _) => event.pair(key.trim_ascii(), value, &[]),
            (None, []) => {}
            (None, text) => event.pair(b"extra", text, &[]),
        }
        start = attributes.len().min(end + mark.len());
    }
    Some(())
}

/// LEEF 2.0 may name its delimiter, as itself or in hexadecimal.
fn delimiter(field: &[u8]) -> Option<u8> {
    match field {
        [] => Some(b'\t'),
        [delimiter] => Some(*delimiter),
        [b'0', b'x', hex @ ..] | [b'x', hex @ ..] => {
            u8::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
        }
        _ => None,
    }
}

#[inline]
fn write_header<'l>(
    text: &'l [u8],
    names: &[&'static str],
    event: &mut Object<'l, '_>,
) -> Option<&'l [u8]> {
    names.iter().try_fold(text, |text, name| {
        let (value, rest) = split_unescaped(text, b'|')?;
        event.with(name, |out| write_unescaped(out, value, HEADER_ESCAPES));
        Some(rest)
    })
}

/// A value may hold spaces, so it lasts until the next key.
#[inline]
fn write_extension<'l>(text: &'l [u8], event: &mut Object<'l, '_>) {
    let mut write = |key: Option<&'l [u8]>, value: &'l [u8]| match (key, value.trim_ascii_end()) {
        (None, []) => {}
        (key, value) => event.pair(key.unwrap_or(b"extra"), value, VALUE_ESCAPES),
    };
    let (mut key, mut value) = (None, 0);
    for equals in memchr::memchr_iter(b'=', text) {
        let before = &text[value..equals];
        let start = equals - before.iter().rev().take_while(|byte| is_in_key(byte)).count();
        if start < equals && (start == 0 || text[start - 1].is_ascii_whitespace()) {
            write(key, &text[value..start]);
            (key, value) = (Some(&text[start..equals]), equals + 1);
        }
    }
    write(key, &text[value..]);
}
