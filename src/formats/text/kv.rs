//! `key=value` pairs, as firewalls and logfmt write them.

use super::object::{Escapes, Object};
use super::split_unescaped;
use crate::value::lanes::find_any;

const ESCAPES: Escapes = b"\"\\";

/// Whether the text starts with a pair, and is mostly pairs.
pub(super) fn fills(text: &[u8]) -> bool {
    let (mut pairs, mut words) = (0, 0);
    for (_, value) in (Pairs { rest: text, separator: separator(text) }) {
        *if value.is_some() { &mut pairs } else { &mut words } += 1;
    }
    starts_with_key(text) && pairs > words.max(1)
}

#[inline]
pub(super) fn write<'l>(text: &'l [u8], event: &mut Object<'l, '_>) -> Result<(), &'static str> {
    match write_pairs(text, separator(text), ESCAPES, event) {
        0 => Err("the line has no key=value pair"),
        _ => Ok(()),
    }
}

/// Tells how many pairs there were. A word on its own, such as a TCP flag, is a key that is true.
#[inline]
pub(super) fn write_pairs<'l>(
    text: &'l [u8],
    separator: u8,
    escapes: Escapes,
    event: &mut Object<'l, '_>,
) -> usize {
    let mut pairs = 0;
    for (key, value) in (Pairs { rest: text, separator }) {
        pairs += usize::from(value.is_some());
        match value {
            Some(Text::Bare(text)) => event.pair(key, text, &[]),
            Some(Text::Quoted(text)) => event.pair(key, text, escapes),
            None => event.named(key, &[], |out| out.extend_from_slice(b"true")),
        }
    }
    pairs
}

#[inline]
pub(super) fn is_in_key(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'@' | b'[' | b']')
}

fn starts_with_key(text: &[u8]) -> bool {
    let length = text.iter().take_while(|byte| is_in_key(byte)).count();
    length > 0 && text.get(length) == Some(&b'=')
}

/// A space, unless a comma, a semicolon or a bar comes between the first two pairs.
#[inline]
fn separator(text: &[u8]) -> u8 {
    let after_first = || {
        let value = &text[find_any(text, *b"= ").filter(|&at| text[at] == b'=')? + 1..];
        match value {
            [b'"', inside @ ..] => Some(split_unescaped(inside, b'"')?.1),
            _ => Some(&value[find_any(value, *b",;|=")?..]),
        }
    };
    match after_first() {
        Some([mark @ (b',' | b';' | b'|'), rest @ ..])
            if starts_with_key(rest.trim_ascii_start()) =>
        {
            *mark
        }
        _ => b' ',
    }
}

enum Text<'l> {
    Bare(&'l [u8]),
    Quoted(&'l [u8]),
}

struct Pairs<'l> {
    rest: &'l [u8],
    separator: u8,
}

impl<'l> Iterator for Pairs<'l> {
    type Item = (&'l [u8], Option<Text<'l>>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let separator = self.separator;
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == separator;
        let text = &self.rest[self.rest.iter().position(|byte| !is_gap(byte))?..];
        let tab = if separator == b' ' { b'\t' } else { separator };
        let end = find_any(&text[1..], [b'=', separator, tab]).map_or(text.len(), |at| at + 1);
        let (key, rest) = text.split_at(end);
        let [b'=', value @ ..] = rest else {
            self.rest = rest;
            return Some((key, None));
        };
        if let [quote @ (b'"' | b'\''), inside @ ..] = value
            && let Some((quoted, rest)) = split_unescaped(inside, *quote)
        {
            self.rest = rest;
            return Some((key, Some(Text::Quoted(quoted))));
        }
        let (bare, rest) = value.split_at(find_any(value, [separator, tab]).unwrap_or(value.len()));
        self.rest = rest;
        Some((key, Some(Text::Bare(bare))))
    }
}
