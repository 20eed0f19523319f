//! STIX 2 indicators whose patterns name plain values.

use std::borrow::Cow;

use indexmap::IndexMap;
use indexmap::map::Entry;
use jiff::Timestamp;
use smallvec::{SmallVec, smallvec};

use crate::tables::feed::indicator::with_port;
use crate::tables::feed::{Sink, Stop};
use crate::value::{Arena, Map, Value};

/// The properties that a row keeps. A search reads `id` and the two times from it.
const KEPT: [&str; 8] = [
    "name",
    "description",
    "indicator_types",
    "labels",
    "confidence",
    "valid_from",
    "valid_until",
    "id",
];

pub(super) fn is_object(object: &Map<'_>) -> bool {
    let id = text(object, "id").zip(text(object, "type"));
    id.and_then(|(id, kind)| id.strip_prefix(kind)).is_some_and(|rest| rest.starts_with("--"))
}

fn text<'a>(object: &Map<'a>, name: &str) -> Option<&'a str> {
    if let Value::Text(text) = object.get(name)? { Some(text) } else { None }
}

fn time(object: &Map<'_>, name: &str) -> Option<Timestamp> {
    text(object, name)?.parse().ok()
}

/// The newest version of each indicator, by its id. A later one may revoke an earlier one.
#[derive(Default)]
pub(super) struct Indicators(IndexMap<Box<str>, Indicator>);

struct Indicator {
    line: usize,
    modified: Option<Timestamp>,
    /// None if it is not to be matched.
    keys: SmallVec<[Box<str>; 1]>,
    row_json: Box<str>,
}

impl Indicators {
    pub fn add(&mut self, line: usize, object: &Map<'_>, arena: &Arena) {
        let (Some("indicator"), Some(id)) = (text(object, "type"), text(object, "id")) else {
            return;
        };
        let is_current = !object.get("revoked").is_some_and(Value::is_true)
            && time(object, "valid_until").is_none_or(|until| until > Timestamp::now());
        let is_stix = text(object, "pattern_type").is_none_or(|language| language == "stix");
        let keys = text(object, "pattern").filter(|_| is_current && is_stix).and_then(keys);
        let row = arena.map(KEPT.iter().filter_map(|name| Some((*name, object.get(name)?))));
        let indicator = Indicator {
            line,
            modified: time(object, "modified"),
            keys: keys.into_iter().flatten().map(Into::into).collect(),
            row_json: row.and_then(|row| row.to_text(arena)).unwrap_or_default().into(),
        };
        match self.0.entry(id.into()) {
            Entry::Occupied(known) if known.get().modified > indicator.modified => {}
            entry => _ = entry.insert_entry(indicator),
        }
    }

    pub fn finish(self, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let mut arena = Arena::default();
        for Indicator { line, keys, row_json, .. } in self.0.into_values() {
            arena.reset();
            match Value::from_json(&row_json, &arena) {
                Ok(Value::Map(row)) if !keys.is_empty() => sink.row(line, &keys, row)?,
                _ => sink.report.left_out += 1,
            }
        }
        Ok(())
    }
}

type Values<'a> = SmallVec<[Cow<'a, str>; 1]>;

/// `path = value`, or `path IN (values)`.
struct Equality<'a> {
    path: &'a str,
    values: Values<'a>,
}

/// The values of which any one satisfies the pattern. A part of a conjunction would match too
/// much, so a pattern that needs more than one value gives none.
fn keys(pattern: &str) -> Option<Values<'_>> {
    let mut tokens = tokens(pattern);
    let mut alternatives = vec![Vec::new()];
    let mut depth = 0_usize;
    let mut has_inner_or = false;
    while let Some(token) = tokens.next() {
        match token {
            "[" | "(" => depth += 1,
            "]" | ")" => depth = depth.checked_sub(1)?,
            "AND" => {}
            "OR" => {
                has_inner_or |= depth > 0;
                alternatives.push(Vec::new());
            }
            path if path.contains(':') => {
                alternatives.last_mut()?.push(equality(path, &mut tokens)?)
            }
            _ => return None,
        }
    }
    // Brackets may have bound the OR tighter than an AND beside it.
    if has_inner_or && alternatives.iter().any(|all| all.len() > 1) {
        alternatives = vec![alternatives.into_iter().flatten().filter(Equality::is_hash).collect()];
    }
    Some(alternatives.into_iter().flat_map(keys_of_all).collect())
}

/// Each quoted text, object path, word and sign of a pattern.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let first = rest.chars().next()?;
        let word = || rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let length = quoted_length(rest).or_else(|| path_length(rest)).unwrap_or_else(word);
        let token;
        (token, rest) = rest.split_at(length.max(first.len_utf8()));
        Some(token)
    })
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('\'')?.bytes();
    loop {
        match bytes.next()? {
            b'\'' => return Some(text.len() - bytes.len()),
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
}

/// That of a path such as `file:hashes.'SHA-256'` or `domain-name:resolves_to_refs[*].value`.
fn path_length(text: &str) -> Option<usize> {
    /// STIX allows no longer name for a type of object.
    const MAX_TYPE_BYTES: usize = 250;
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let kind = text.bytes().take(MAX_TYPE_BYTES).take_while(is_in_name).count();
    let mut rest = text[kind..].strip_prefix(':').filter(|_| kind > 0)?;
    loop {
        rest = &rest[rest.bytes().take_while(is_in_name).count()..];
        let index = || {
            let inside = rest.strip_prefix('[')?;
            inside.trim_start_matches(|it| matches!(it, '0'..='9' | '*')).strip_prefix(']')
        };
        match quoted_length(rest).map(|length| &rest[length..]).or_else(index) {
            Some(after) => rest = after,
            None => return Some(text.len() - rest.len()),
        }
    }
}

fn equality<'a>(path: &'a str, tokens: &mut impl Iterator<Item = &'a str>) -> Option<Equality<'a>> {
    let values = match (tokens.next()?, tokens.next()?) {
        ("=" | "ISSUBSET", value) => smallvec![literal(value)?],
        ("IN", "(") => tokens
            .take_while(|token| *token != ")")
            .filter(|token| *token != ",")
            .map(literal)
            .collect::<Option<_>>()?,
        _ => return None,
    };
    Some(Equality { path, values })
}

fn literal(token: &str) -> Option<Cow<'_, str>> {
    let Some(quoted) = token.strip_prefix('\'') else {
        return token.parse::<u64>().ok().map(|number| number.to_string().into());
    };
    let quoted = quoted.strip_suffix('\'')?;
    if !quoted.contains('\\') {
        return Some(quoted.into());
    }
    let mut letters = quoted.chars();
    let mut value = String::new();
    while let Some(letter) = letters.next() {
        value.push(if letter == '\\' { letters.next()? } else { letter });
    }
    Some(value.into())
}

impl Equality<'_> {
    fn is_hash(&self) -> bool {
        self.path.contains("hashes.")
    }

    fn is_port(&self) -> bool {
        self.path.ends_with("_port")
    }
}

fn keys_of_all(mut all: Vec<Equality<'_>>) -> Values<'_> {
    // A hash settles which file it is, and the type of an address shows in its value.
    let has_hash = all.iter().any(Equality::is_hash);
    all.retain(|part| if has_hash { part.is_hash() } else { !part.path.ends_with("_ref.type") });
    all.sort_by_key(Equality::is_port);
    match &all[..] {
        _ if has_hash => all.into_iter().flat_map(|hash| hash.values).collect(),
        [only] if !only.is_port() => only.values.clone(),
        [host, port]
            if host.path.ends_with("value") && port.is_port() && port.values.len() == 1 =>
        {
            host.values.iter().map(|host| with_port(host, &port.values[0]).into()).collect()
        }
        _ => Values::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_the_values_that_each_satisfy_it() {
        for (pattern, wanted) in [
            ("[url:value='http://a.example/it\\'s OR']", "http://a.example/it's OR"),
            (
                "[ipv4-addr:value = '192.0.2.1' OR ipv4-addr:value IN ('192.0.2.2', '192.0.2.3')]",
                "192.0.2.1 192.0.2.2 192.0.2.3",
            ),
            ("[file:hashes.'SHA-256' = 'aa' AND file:name = 'cmd.exe']", "aa"),
            ("[(file:hashes.MD5 = 'aa' OR file:hashes.SHA1 = 'bb') AND file:size = 4]", "aa bb"),
            (
                "[network-traffic:dst_ref.type = 'ipv6-addr' AND network-traffic:dst_ref.value = '::1' AND network-traffic:dst_port = 80]",
                "[::1]:80",
            ),
            ("[domain-name:resolves_to_refs[*].value = '192.0.2.1']", "192.0.2.1"),
            ("[a:value = 'x'] AND [b:value = 'y']", ""),
            ("[a:value = 'x' OR a:value = 'y'] AND [b:value = 'z']", ""),
            ("[a:value = 'x'] FOLLOWEDBY [b:value = 'y']", ""),
            ("[a:value != 'x']", ""),
            ("[a:value NOT = 'x']", ""),
            ("[a:value LIKE 'x%']", ""),
            ("[network-traffic:dst_port = 443]", ""),
        ] {
            assert_eq!(keys(pattern).unwrap_or_default().join(" "), wanted, "{pattern}");
        }
    }
}
