//! Taking the indicators out of text, whatever syntax stands around them.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::indicator::{
    Kind, clean_key, is_broken_address, is_host_name, is_in_label, is_indicator, is_url, kind,
    with_port,
};
use super::range::{address, networks};

pub(super) type Keys<'a> = SmallVec<[Cow<'a, str>; 2]>;

/// What dnsmasq and Unbound write before a host.
const HOST_MARKS: [&str; 3] = ["=/", "zone: \"", "data: \""];

/// The first indicator of a text, and those of its kind that directly follow it.
pub(super) struct Found<'a> {
    pub keys: Keys<'a>,
    pub kind: Kind,
    pub before: &'a str,
    pub after: &'a str,
    /// Whether the indicator is a side of `key:value`.
    pub is_in_pair: bool,
}

/// With `joins_pairs`, two addresses in a row are the start and the end of a range.
pub(super) fn find(text: &str, joins_pairs: bool) -> Option<Found<'_>> {
    if is_matched_whole(text) {
        return None;
    }
    // dnsmasq has `address=/a.example/b.example/0.0.0.0`.
    let splits_at_slashes = text.contains("=/") && !text.contains("://");
    let mut words = Words { rest: text, splits_at_slashes };
    let (word, key, before) = loop {
        let word = words.next()?;
        let before = &text[..text.len() - words.rest.len() - word.len()];
        // There, even a name under an unknown top-level domain is a host.
        let is_host = || {
            HOST_MARKS.iter().any(|mark| before.ends_with(mark))
                && word.contains('.')
                && is_host_name(word)
        };
        let key = indicator_in(word).or_else(|| is_host().then_some(word.into()));
        if let Some(key) = key.filter(|key| before.is_empty() || !is_sinkhole(key))
            && (before.is_empty() || !word.starts_with('('))
        {
            break (word, key, before);
        }
        // What follows is a remark, a user agent's details, or not the address that was meant.
        let is_broken = is_broken_address(word) && word.matches('.').count() >= 3;
        if word.contains('(') || is_product(word) || is_broken {
            return None;
        }
    };
    let first_kind = kind(&key).unwrap_or(Kind::Name);
    let is_in_pair = words.rest.trim_start_matches('"').starts_with(':') || key != bare(word);
    let mut keys = Keys::new();
    let mut next = Some(key);
    while let Some(key) = next.take() {
        let is_address = address(&clean_key(&key)).is_some();
        match is_address.then(|| words.range_from(&clean_key(&key), joins_pairs)).flatten() {
            Some(range) => keys.push(range.into()),
            None => {
                keys.push(key);
                let mut ahead = words;
                next = (ahead.next().map(bare))
                    .filter(|word| !is_in_pair && !is_sinkhole(word))
                    .filter(|word| kind(word) == Some(first_kind))
                    .map(Cow::from);
                words = if next.is_some() { ahead } else { words };
            }
        }
    }
    Some(Found { keys, kind: first_kind, before, after: words.rest, is_in_pair })
}

/// The indicators of a cell that holds nothing else, such as `192.0.2.7, a.example`.
pub(super) fn split_cell(cell: &str) -> Option<Keys<'_>> {
    if let Some((host, port)) = cell.split_once('|')
        && port.parse::<u16>().is_ok()
        && is_indicator(host)
    {
        return Some(Keys::from_iter([with_port(host, port).into()]));
    }
    let words = Words { rest: cell, splits_at_slashes: false }.map(bare);
    let words = words.filter(|word| !word.is_empty());
    let keys: Keys<'_> =
        words.map(|it| is_indicator(it).then_some(it.into())).collect::<Option<_>>()?;
    (!keys.is_empty()).then_some(keys)
}

/// Tells whether text has a host or an address in it, or what was meant as one.
pub(super) fn mentions_indicator(text: &str) -> bool {
    let is_part = |letter: char| is_in_label(letter) || letter == '.';
    text.replace("\\.", ".").replace("[.]", ".").split(|letter| !is_part(letter)).any(|part| {
        is_indicator(part.trim_matches('.'))
            || is_broken_address(part) && part.matches('.').count() >= 3
    })
}

/// Where block lists send what they block.
pub(super) fn is_sinkhole(word: &str) -> bool {
    address(word).is_some_and(|address| address.is_unspecified() || address.is_loopback())
}

/// A request's path or a certificate's subject may name a host, and is still a key of its own.
fn is_matched_whole(text: &str) -> bool {
    let first = text.split(' ').next().unwrap_or(text);
    first.starts_with('/') && first.contains(['?', '=', ';', ',', ':']) || text.contains("CN=")
}

fn is_product(word: &str) -> bool {
    word.split_once('/').is_some_and(|(name, version)| {
        !name.contains('.') && version.starts_with(|first: char| first.is_ascii_digit())
    })
}

/// A word without the brackets and the punctuation around it.
fn bare(word: &str) -> &str {
    // A URL may end in a bracket, and an IPv6 address may stand in two.
    let is_whole = is_indicator(word) && (is_url(word) || !word.ends_with([')', '}']));
    if is_whole {
        return word;
    }
    word.trim_start_matches(['[', '(', '{']).trim_end_matches([']', ')', '}', '.'])
}

/// The word, or a side of `key:value` as Wazuh writes it.
fn indicator_in(word: &str) -> Option<Cow<'_, str>> {
    let word = bare(word);
    if is_indicator(word) {
        return Some(word.into());
    }
    let (first, rest) = word.split_once(':')?;
    let (most, last) = word.rsplit_once(':')?;
    // To Wazuh, `192.0.2.` is a network.
    let octets = first.matches('.').count();
    if first.ends_with('.') && (1..4).contains(&octets) {
        let wildcard = format!("{first}*{}", ".*".repeat(3 - octets));
        if networks(&wildcard).is_some() {
            return Some(wildcard.into());
        }
    }
    let whole_key = Some(most).filter(|_| last.is_empty() || most.contains('.'));
    whole_key.into_iter().chain([first, rest]).find(|side| is_indicator(side)).map(Cow::from)
}

#[derive(Clone, Copy)]
struct Words<'a> {
    rest: &'a str,
    splits_at_slashes: bool,
}

impl Words<'_> {
    /// Takes the end or the mask of a range, if one follows.
    fn range_from(&mut self, start: &str, joins_pairs: bool) -> Option<String> {
        let mut ahead = *self;
        let range = match ahead.next()? {
            "-" | "–" | "to" => format!("{start}-{}", address(ahead.next()?)?),
            "mask" | "netmask" => format!("{start}/{}", ahead.next()?),
            last if joins_pairs => format!("{start}-{last}"),
            mask => format!("{start}/{mask}"),
        };
        networks(&range)?;
        *self = ahead;
        Some(range)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let ends_url = |letter: char| letter.is_whitespace() || "\"`<>“”".contains(letter);
        let ends_word = |letter: char| {
            ends_url(letter) || ",;|'=".contains(letter) || letter == '/' && self.splits_at_slashes
        };
        let text = self.rest.trim_start_matches(ends_word);
        let mut word = &text[..text.find(ends_word).unwrap_or(text.len())];
        // A URL may hold most of the marks that end other words.
        if is_url(word) {
            word = &text[..text.find(ends_url).unwrap_or(text.len())];
            word = word.trim_end_matches([',', ';', '|', '\'']);
        }
        self.rest = &text[word.len()..];
        (!word.is_empty()).then_some(word)
    }
}
