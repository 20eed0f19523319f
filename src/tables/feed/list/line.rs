//! What one line of a list says: that it lists indicators, that it allows them, or neither.

use std::net::IpAddr;

use super::adblock;
use super::zone::Zone;
use crate::tables::feed::extract::{self, Found, Keys, is_sinkhole, split_cell};
use crate::tables::feed::indicator::{Kind, is_indicator, is_url, with_subdomains};
use crate::tables::feed::range::{address, networks};
use crate::value::parse_ip;

/// How firewalls, web servers, ipset and Unbound let something through.
const ALLOWING: [&str; 6] = ["allow", "accept", "permit", "pass", "nomatch", "always_transparent"];

/// Unbound's zones that neither block nor allow.
const NEUTRAL: [&str; 3] = ["transparent", "typetransparent", "nodefault"];

pub(super) enum Line<'a> {
    Lists {
        keys: Keys<'a>,
        comment: &'a str,
        form: Form,
    },
    Allows {
        keys: Keys<'a>,
        has_subdomains: bool,
    },
    /// A filter that no key can stand for.
    Pattern,
    /// A part of some syntax that lists nothing.
    Other,
    /// Anything else.
    Text,
}

/// How an indicator stands in its line, from the most certain sign of a list to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Form {
    /// `a.example`, perhaps with a remark.
    Bare,
    /// `||a.example^`, `0.0.0.0 a.example` or `a.example CNAME .`
    Rule,
    /// `add blocked 192.0.2.7` or `local-zone: "a.example" refuse`
    Command,
    /// `block a.example`, which a sentence or a file's name may also look like.
    Words,
}

/// Reads lines in the ways that the first ones have shown.
#[derive(Default)]
pub(super) struct LineReader {
    /// Whether the address at the start of a line only tells where its names are sent.
    pub is_hosts_file: bool,
    pub joins_pairs: bool,
    /// Whether words after a URL are a remark, and not the rest of its path.
    pub has_remarks_on_urls: bool,
    pub zone: Zone,
}

impl LineReader {
    pub fn read<'a>(&mut self, line: &'a str) -> Line<'a> {
        if let Some(line) = self.read_rule(line) {
            return line;
        }
        let (entry, comment) = split_comment(line);
        let entry = unquoted(entry);
        if let Some(keys) = self.host_names(entry) {
            let has_names = !keys.is_empty();
            return if has_names {
                Line::Lists { keys, comment, form: Form::Rule }
            } else {
                Line::Other
            };
        }
        if self.is_one_key(entry) {
            let keys = Keys::from_iter([entry.into()]);
            return Line::Lists { keys, comment, form: Form::Bare };
        }
        // PeerGuardian has `any name:first-last`.
        if let Some((name, range)) = entry.rsplit_once(':')
            && networks(range).is_some()
        {
            let keys = Keys::from_iter([range.into()]);
            return Line::Lists { keys, comment: name, form: Form::Rule };
        }
        extract::find(entry, self.joins_pairs).map_or(Line::Text, |found| classify(found, comment))
    }

    /// Reads the syntaxes whose lines may hold any delimiter.
    pub fn read_rule<'a>(&mut self, line: &'a str) -> Option<Line<'a>> {
        adblock::read(line).or_else(|| self.zone.read(split_comment(line).0))
    }

    fn host_names<'a>(&self, entry: &'a str) -> Option<Keys<'a>> {
        let (target, names) = hosts_entry(entry)?;
        (self.is_hosts_file || target.is_unspecified() || target.is_loopback()).then_some(())?;
        // Every hosts file also names the machine itself.
        let is_own =
            |name: &str| !name.contains('.') || name.starts_with("localhost.") || is_sinkhole(name);
        let names = names.split('#').next().unwrap_or(names).split_whitespace();
        let keys: Keys<'_> = names.filter(|name| !is_own(name)).map(Into::into).collect();
        (self.is_hosts_file || !keys.is_empty()).then_some(keys)
    }

    /// A URL's path may hold a space.
    fn is_one_key(&self, entry: &str) -> bool {
        let (word, rest) = first_word(entry);
        if rest.is_empty() {
            return is_indicator(entry);
        }
        let is_remark = || {
            entry.contains('\t')
                || entry.contains("  ")
                || self.has_remarks_on_urls && !rest.contains(['/', '.'])
                || rest.contains('/') && split_cell(entry).is_some()
        };
        is_url(word) && !is_remark()
    }
}

fn classify<'a>(found: Found<'a>, comment: &'a str) -> Line<'a> {
    let Found { mut keys, kind, before, after, is_in_pair } = found;
    if !before.contains(|letter: char| !matches!(letter, '"' | '\'' | ' ')) {
        let remark = after.trim_start_matches(['"', '\'', ':', ',', ';', ' ', '\t']);
        let comment = if remark.is_empty() { comment } else { remark };
        return Line::Lists {
            keys,
            comment,
            form: if is_in_pair { Form::Rule } else { Form::Bare },
        };
    }
    let says = |words: &[&str]| {
        let all = before.split_whitespace().chain(after.split_whitespace());
        all.take_while(|word| !word.contains("comment"))
            .any(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    // To dnsmasq, `#` is the usual server.
    if says(&ALLOWING) || before.starts_with("server=") && after == "/#" {
        return Line::Allows { keys, has_subdomains: true };
    }
    if says(&NEUTRAL) {
        return Line::Other;
    }
    if before.ends_with("=/") || before.contains("zone") {
        keys = keys.iter().map(|key| with_subdomains(key).into_owned().into()).collect();
    }
    let is_word = |word: &&str| word.chars().all(char::is_alphabetic);
    let is_sentence = before.split_whitespace().filter(is_word).count() > 2
        || after.split_whitespace().take_while(is_word).count() > 1;
    let is_terse = before.contains(" -") || !is_sentence;
    let is_command = before.contains(['=', '"'])
        || before.ends_with("zone: ")
        || !before.contains(char::is_alphabetic)
        || is_terse && kind != Kind::Name;
    Line::Lists { keys, comment, form: if is_command { Form::Command } else { Form::Words } }
}

/// The address and the names of what may be a line of a hosts file.
pub(super) fn hosts_entry(entry: &str) -> Option<(IpAddr, &str)> {
    let (word, names) = first_word(entry);
    let (name, _) = first_word(names);
    let is_range = name.starts_with(['-', '–']) || address(name).is_some() && name != word;
    Some((parse_ip(word)?, names)).filter(|_| !names.is_empty() && !is_range)
}

/// A URL may hold either mark, so a comment starts after a space or after another indicator.
#[inline]
pub(super) fn split_comment(line: &str) -> (&str, &str) {
    let bytes = line.as_bytes();
    let mut marks = memchr::memchr2_iter(b'#', b';', bytes);
    let Some(first) = marks.next() else { return (line, "") };
    let is_attached = bytes[first] == b'#' && !line.contains("://") && is_indicator(&line[..first]);
    let is_spaced = |at: &usize| bytes[..*at].last().is_some_and(u8::is_ascii_whitespace);
    match if is_attached || is_spaced(&first) { Some(first) } else { marks.find(is_spaced) } {
        Some(at) => (line[..at].trim_end(), line[at + 1..].trim_start()),
        None => (line, ""),
    }
}

/// A spreadsheet may quote its only column.
#[inline]
pub(super) fn unquoted(entry: &str) -> &str {
    entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(entry)
}

#[inline]
pub(super) fn first_word(entry: &str) -> (&str, &str) {
    match memchr::memchr2(b' ', b'\t', entry.as_bytes()) {
        Some(end) => (&entry[..end], entry[end..].trim_start()),
        None => (entry, ""),
    }
}
