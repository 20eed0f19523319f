//! Functions on text. Positions and lengths count characters.

pub(super) mod matching;
mod needles;

use needles::{Prefixes, Suffixes};

use crate::eval::{Omittable, Rest, builtins};
use crate::value::lanes::{self, LANES, between};
use crate::value::{Arena, Error, List, ListBuilder, Result, Value, fail};

builtins!(
    /// The value as text. Lists and maps become JSON, and null stays null.
    #[example("TO_STRING(443)", r#""443""#)]
    #[example("TO_STRING([1, 'a'])", r#""[1,\"a\"]""#)]
    #[effect(Pure)]
    fn TO_STRING<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Option<&'a str>> {
        (!value.is_null()).then(|| value.to_text(arena)).transpose()
    }

    /// The value as lowercase text. Given a list, it changes each item, as `TO_UPPER` and `TRIM` do.
    #[example("TO_LOWER('Mail.Example.ORG')", r#""mail.example.org""#)]
    #[example("TO_LOWER(['CMD.EXE', 'Net.exe'])", r#"["cmd.exe", "net.exe"]"#)]
    #[example("TO_LOWER('ΟΔΟΣ Ä')", r#""οδος ä""#)]
    #[effect(Pure)]
    fn TO_LOWER<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        map_text(value, arena, lowercase)
    }

    /// The value as uppercase text.
    #[example("TO_UPPER('get')", r#""GET""#)]
    #[example("TO_UPPER('straße')", r#""STRASSE""#)]
    #[effect(Pure)]
    fn TO_UPPER<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        map_text(value, arena, uppercase)
    }

    /// The value as text, without leading and trailing spaces or ASCII control characters.
    #[example(r"TRIM('  a b\r\n')", r#""a b""#)]
    #[effect(Pure)]
    fn TRIM<'a>(value: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        map_text(value, arena, |text, _| Ok(trim(text)))
    }

    /// The number of characters in text, or of items in a list, set or map. It is 0 for anything
    /// else.
    #[example("LENGTH('Zoë')", "3")]
    #[example("LENGTH(['a', 'b'])", "2")]
    #[example("LENGTH(null)", "0")]
    #[effect(Pure)]
    fn LENGTH<'a>(value: Value<'a>) -> usize {
        match value {
            Value::Text(text) if text.is_ascii() => text.len(),
            Value::Text(text) => text.chars().count(),
            Value::List(items) | Value::Set(items) => items.len(),
            Value::Map(map) => map.len(),
            _ => 0,
        }
    }

    /// How often `part` occurs in `text`, without overlap. Empty text occurs 0 times.
    #[example("COUNT_MATCHES('../../etc', '../')", "2")]
    #[effect(Pure)]
    fn COUNT_MATCHES<'a>(text: Option<&'a str>, part: Option<&'a str>) -> usize {
        let text = text.unwrap_or_default();
        match part.unwrap_or_default() {
            "" => 0,
            part if part.len() == 1 => text.bytes().filter(|b| *b == part.as_bytes()[0]).count(),
            part => text.matches(part).count(),
        }
    }

    /// The pieces of `text` between each `separator`, which is literal. Empty pieces are kept, and
    /// null has no pieces.
    #[example("SPLIT('a,b,,c', ',')", r#"["a", "b", "", "c"]"#)]
    #[example("SPLIT(null, ',')", "[]")]
    #[refused("SPLIT('abc', '')", "the separator is empty")]
    #[effect(Pure)]
    fn SPLIT<'a>(text: Option<&'a str>, separator: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        let Some(text) = text else { return arena.list([]) };
        match *separator.as_bytes() {
            [] => fail!("the separator is empty"),
            [separator] => split_at_byte(text, separator, arena),
            _ => arena.list(text.split(separator).map(Value::Text)),
        }
    }

    /// The text of the items with `separator` between them. Nulls are left out.
    #[example("JOIN(['a', null, 1], '-')", r#""a-1""#)]
    #[effect(Pure)]
    fn JOIN<'a>(items: &'a List<'a>, separator: &'a str, arena: &'a Arena) -> Result<&'a str> {
        arena.write_text(|out| {
            for (position, item) in items.iter().filter(|item| !item.is_null()).enumerate() {
                if position > 0 {
                    out.push(separator)?;
                }
                out.value(*item)?;
            }
            Ok(())
        })
    }

    /// The characters from position `from` up to but not including `to`. Positions count from 0,
    /// or from the end if they are negative, and stop at the ends of the text.
    #[example("SUBSTRING('svc_backup', 4)", r#""backup""#)]
    #[example("SUBSTRING('svc_backup', 0, 3)", r#""svc""#)]
    #[example("SUBSTRING('Zoë Müller', -6, -1)", r#""Mülle""#)]
    #[effect(Pure)]
    fn SUBSTRING<'a>(text: &'a str, from: i64, to: Omittable<Option<i64>>) -> &'a str {
        let end = to.0.flatten().map_or(text.len(), |to| offset(text, to));
        text.get(offset(text, from)..end).unwrap_or_default()
    }

    /// The text without one final line ending.
    #[example(r"CHOMP('ok\r\n')", r#""ok""#)]
    #[effect(Pure)]
    fn CHOMP<'a>(text: &'a str) -> &'a str {
        text.strip_suffix("\r\n").or_else(|| text.strip_suffix(['\r', '\n'])).unwrap_or(text)
    }

    /// The text without its last character. CR LF counts as one.
    #[example("CHOP('example.com.')", r#""example.com""#)]
    #[effect(Pure)]
    fn CHOP<'a>(text: &'a str) -> &'a str {
        text.strip_suffix("\r\n").unwrap_or_else(|| &text[..offset(text, -1)])
    }

    /// Puts `prefix` before `text`, unless that starts with it or with one of the `others`.
    #[example("PREPEND_IF_MISSING('a.test', 'http://', 'https://')", r#""http://a.test""#)]
    #[example("PREPEND_IF_MISSING('https://a.test', 'http://', 'https://')", r#""https://a.test""#)]
    #[effect(Pure)]
    fn PREPEND_IF_MISSING<'a>(
        text: &'a str,
        prefix: Option<&'a str>,
        others: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        let prefix = prefix.unwrap_or_default();
        if text.starts_with(prefix) || <Prefixes>::Computed(others.0).any_in(text, arena)? {
            return Ok(text);
        }
        arena.display(format_args!("{prefix}{text}"))
    }

    /// Puts `suffix` after `text`, unless that ends with it or with one of the `others`.
    #[example("APPEND_IF_MISSING('example.com', '.')", r#""example.com.""#)]
    #[example("APPEND_IF_MISSING('run.dll', '.exe', '.dll')", r#""run.dll""#)]
    #[effect(Pure)]
    fn APPEND_IF_MISSING<'a>(
        text: &'a str,
        suffix: Option<&'a str>,
        others: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        let suffix = suffix.unwrap_or_default();
        if text.ends_with(suffix) || <Suffixes>::Computed(others.0).any_in(text, arena)? {
            return Ok(text);
        }
        arena.display(format_args!("{text}{suffix}"))
    }

    /// Pads `text` on the left to `width` characters, with the first character of `pad`.
    #[example("FILL_LEFT(7, '0', 3)", r#""007""#)]
    #[refused("FILL_LEFT('a', '0', 1e12)", "16 MiB")]
    #[effect(Pure)]
    fn FILL_LEFT<'a>(text: &'a str, pad: &'a str, width: f64, arena: &'a Arena) -> Result<&'a str> {
        let (pad, count) = padding(text, pad, width)?;
        arena.write_text(|out| out.repeat(pad, count).and_then(|()| out.push(text)))
    }

    /// Pads `text` on the right to `width` characters, with the first character of `pad`.
    #[example("FILL_RIGHT('tcp', '.', 6)", r#""tcp...""#)]
    #[effect(Pure)]
    fn FILL_RIGHT<'a>(
        text: &'a str,
        pad: &'a str,
        width: f64,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        let (pad, count) = padding(text, pad, width)?;
        arena.write_text(|out| out.push(text).and_then(|()| out.repeat(pad, count)))
    }

    /// The Shannon entropy of the text, in bits per character. Generated (DGA) names score high, and
    /// null scores 0.
    #[example("STRING_ENTROPY('aaaa')", "0.0")]
    #[example("STRING_ENTROPY('abéü')", "2.0")]
    #[effect(Pure)]
    fn STRING_ENTROPY<'a>(text: Option<&'a str>) -> f64 {
        entropy(text.unwrap_or_default())
    }

    /// Looks for the characters of `query` in `text`, in order and ignoring case. Each that is
    /// found scores 1, and 2 more if it directly follows the one before. `language` is ignored.
    #[example("FUZZY_SCORE('PayPal', 'paypa1', 'en')", "13")]
    #[effect(Pure)]
    fn FUZZY_SCORE<'a>(
        text: Option<&'a str>,
        query: Option<&'a str>,
        language: Omittable<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<usize> {
        let _ = language;
        let mut rest = lowercase(text.unwrap_or_default(), arena)?.chars();
        let mut score = 0;
        for wanted in lowercase(query.unwrap_or_default(), arena)?.chars() {
            let Some(skipped) = rest.position(|found| found == wanted) else { break };
            score += if skipped == 0 && score > 0 { 3 } else { 1 };
        }
        Ok(score)
    }
);

type TextChange = for<'a> fn(&'a str, &'a Arena) -> Result<&'a str>;

/// Changes a value's text, or that of each item of a list, so that a test still sees the items.
#[inline(always)]
fn map_text<'a>(value: Value<'a>, arena: &'a Arena, change: TextChange) -> Result<Value<'a>> {
    match value {
        Value::Text(text) => change(text, arena).map(Value::Text),
        Value::Null => Ok(value),
        _ => map_other(value, arena, change),
    }
}

#[cold]
fn map_other<'a>(value: Value<'a>, arena: &'a Arena, change: TextChange) -> Result<Value<'a>> {
    match value.items() {
        Some(items) => arena.try_list(items.iter().map(|item| map_text(*item, arena, change))),
        None => change(value.to_text(arena)?, arena).map(Value::Text),
    }
}

#[inline]
pub(super) fn lowercase<'a>(text: &'a str, arena: &'a Arena) -> Result<&'a str> {
    // Most text is in lower case already. Gain: 2%.
    let may_change = |bytes| between(bytes, b'A', b'Z') | between(bytes, 0x80, 0xff);
    if lanes::find(text.as_bytes(), may_change).is_none() {
        return Ok(text);
    }
    if !text.is_ascii() {
        return arena.text(&text.to_lowercase());
    }
    let lower = arena.text_mut(text)?;
    lower.make_ascii_lowercase();
    Ok(lower)
}

pub(super) fn uppercase<'a>(text: &'a str, arena: &'a Arena) -> Result<&'a str> {
    if !text.is_ascii() {
        return arena.text(&text.to_uppercase());
    }
    let upper = arena.text_mut(text)?;
    upper.make_ascii_uppercase();
    Ok(upper)
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// Pieces are short, so a plain loop beats setting up a search for each. Gain: 4%.
#[inline]
fn split_at_byte<'a>(text: &'a str, separator: u8, arena: &'a Arena) -> Result<Value<'a>> {
    let mut pieces = ListBuilder::with_capacity(arena, 8);
    let mut start = 0;
    for chunk in (0..text.len()).step_by(LANES) {
        let is_separator = |bytes| between(bytes, separator, separator);
        for lane in lanes::bits(lanes::picks(text.as_bytes(), chunk, is_separator)) {
            pieces.push(text[start..chunk + lane].into())?;
            start = chunk + lane + 1;
        }
    }
    pieces.push(text[start..].into())?;
    pieces.finish()
}

/// The byte offset of a position, which counts from the end if it is negative.
pub(super) fn offset(text: &str, position: i64) -> usize {
    let mut starts = text.char_indices().map(|(start, _)| start);
    match usize::try_from(position) {
        Ok(position) => starts.nth(position).unwrap_or(text.len()),
        Err(_) => starts.nth_back(!position as usize).unwrap_or(0),
    }
}

fn padding(text: &str, pad: &str, width: f64) -> Result<(char, usize)> {
    let pad = pad.chars().next().ok_or_else(|| Error::new("the pad is empty"))?;
    Ok((pad, (width as usize).saturating_sub(text.chars().count())))
}

fn entropy(text: &str) -> f64 {
    let mut ascii = [0_u32; 128];
    let mut others = Vec::new();
    for character in text.chars() {
        match ascii.get_mut(character as usize) {
            Some(count) => *count += 1,
            None => others.push(character),
        }
    }
    others.sort_unstable();
    // Taking each count as its character is met visits only those that occur.
    let ascii = text.bytes().filter_map(|byte| ascii.get_mut(byte as usize).map(std::mem::take));
    let counts = ascii.chain(others.chunk_by(char::eq).map(|run| run.len() as u32));
    let total = text.chars().count() as f64;
    let shares = counts.filter(|count| *count > 0).map(|count| f64::from(count) / total);
    shares.fold(0.0, |bits, share| bits - share * share.log2())
}
