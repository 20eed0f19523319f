//! Recognising indicators, and restoring those that were written so as not to be clicked.

use std::borrow::Cow;
use std::net::IpAddr;

use ipnet::{IpSubnets, Ipv4Subnets, Ipv6Subnets};

use crate::tables::key::{Key, Subject, split_scheme, without_final_dot};

/// Top-level names that are in use but not in the public suffix list.
const PRIVATE_SUFFIXES: [&str; 9] =
    ["example", "test", "invalid", "local", "localdomain", "internal", "lan", "corp", "bit"];

/// What may stand in brackets, and what it then stands for.
const DISGUISES: [(&str, &str); 7] =
    [(".", "."), ("dot", "."), (":", ":"), ("://", "://"), ("/", "/"), ("@", "@"), ("at", "@")];

/// Trims a key and, if it is an indicator in disguise, restores it.
#[inline]
pub(in crate::tables) fn clean_key(key: &str) -> Cow<'_, str> {
    let key = key.trim();
    restore(key).filter(|restored| is_plain_indicator(restored)).unwrap_or(key.into())
}

/// Tells whether text is an address, network, range, domain, URL, e-mail address or hash.
pub(super) fn is_indicator(text: &str) -> bool {
    is_plain_indicator(&clean_key(text))
}

fn is_plain_indicator(text: &str) -> bool {
    let Subject::Text(name) = Key::parse(text).subject else { return true };
    if let Some((scheme, rest)) = split_scheme(name) {
        return !scheme.is_empty() && !rest.is_empty();
    }
    let is_hash = matches!(name.len(), 32 | 40 | 56 | 64 | 96 | 128)
        && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    // A URL with no scheme, or an e-mail address.
    let host = name.split('/').next().and_then(|head| head.rsplit('@').next()).unwrap_or(name);
    is_hash || address_range(name).is_some() || (!name.contains([' ', '\t']) && is_domain(host))
}

fn is_domain(name: &str) -> bool {
    let name = without_final_dot(name);
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_')
    };
    name.split('.').all(is_label)
        && name.rsplit_once('.').is_some_and(|(_, last)| {
            let last = last.to_lowercase();
            // Some countries are listed only as `*.country`.
            psl::suffix(format!("a.{last}").as_bytes()).is_some_and(|suffix| suffix.is_known())
                || PRIVATE_SUFFIXES.contains(&last.as_str())
        })
}

/// Gives nothing if there is plainly nothing to restore.
#[inline]
fn restore(key: &str) -> Option<Cow<'_, str>> {
    let has_brackets = memchr::memchr3(b'[', b'(', b'{', key.as_bytes()).is_some();
    let mut text = if has_brackets { without_brackets(key).into() } else { Cow::from(key) };
    for (disguised, scheme) in [("hxxp", "http"), ("fxp", "ftp")] {
        let starts_so =
            text.get(..disguised.len()).is_some_and(|start| start.eq_ignore_ascii_case(disguised));
        if starts_so && split_scheme(&text).is_some() {
            text.to_mut().replace_range(..disguised.len(), scheme);
        }
    }
    // A domain covers those under it anyway, however a block list asks for that.
    let domain = (text.strip_prefix("*.").or_else(|| text.strip_prefix('.')))
        .or_else(|| text.strip_prefix("||")?.strip_suffix('^'));
    match domain.map(str::to_owned).or_else(|| without_padding(&text)) {
        Some(plain) => Some(plain.into()),
        None => matches!(text, Cow::Owned(_)).then_some(text),
    }
}

fn without_brackets(mut rest: &str) -> String {
    let mut plain = String::with_capacity(rest.len());
    while let Some(open) = rest.find(['[', '(', '{']) {
        let inside = &rest[open + 1..];
        let found = DISGUISES.iter().find_map(|(disguise, meaning)| {
            let (word, after) = inside.split_at_checked(disguise.len())?;
            let after = after.strip_prefix([']', ')', '}'])?;
            word.eq_ignore_ascii_case(disguise).then_some((*meaning, after))
        });
        let (meaning, after) = found.unwrap_or((&rest[open..=open], inside));
        plain.extend([&rest[..open], meaning]);
        rest = after;
    }
    plain + rest
}

/// Reads `192.000.002.001`. With fewer digits a leading zero might mean octal.
fn without_padding(text: &str) -> Option<String> {
    let is_padded = text.len() == 15 && text.split('.').all(|part| part.len() == 3);
    let parts =
        is_padded.then(|| text.split('.').map(|part| Some(part.parse::<u8>().ok()?.to_string())));
    Some(parts?.collect::<Option<Vec<_>>>()?.join("."))
}

/// The networks that make up `first-last`.
#[inline]
pub(super) fn address_range(text: &str) -> Option<IpSubnets> {
    let (first, last) = text.split_once('-')?;
    match (first.trim_end().parse().ok()?, last.trim_start().parse().ok()?) {
        (IpAddr::V4(first), IpAddr::V4(last)) if first <= last => {
            Some(Ipv4Subnets::new(first, last, 0).into())
        }
        (IpAddr::V6(first), IpAddr::V6(last)) if first <= last => {
            Some(Ipv6Subnets::new(first, last, 0).into())
        }
        _ => None,
    }
}

/// Tells whether text was meant as an address or network but is none.
#[inline]
pub(super) fn is_broken_address(text: &str) -> bool {
    let is_made_of = |is_digit: fn(&u8) -> bool| {
        text.bytes().all(|byte| is_digit(&byte) || b"./:-".contains(&byte))
    };
    let is_meant = is_made_of(u8::is_ascii_digit) && text.contains('.')
        || is_made_of(u8::is_ascii_hexdigit) && text.contains("::");
    is_meant && matches!(Key::parse(without_final_dot(text)).subject, Subject::Text(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn disguised_indicators_are_restored() {
        for (written, key) in [
            ("hXXps[://]bad[.]example(dot)com/a[1]", "https://bad.example.com/a[1]"),
            ("192[.]0{.}2[DOT]1[:]80", "192.0.2.1:80"),
            ("kim[at]example[.]com", "kim@example.com"),
            ("*.example.com", "example.com"),
            ("||example.com^", "example.com"),
            (" 192.000.002.010\u{a0}", "192.0.2.10"),
        ] {
            assert_eq!(clean_key(written), key);
        }
    }

    #[test]
    fn other_keys_stay_as_they_are() {
        for key in
            ["meet(at)noon", "a[.]b", ".tar.gz", "*.exe", "hxxp.example.com", "[::1]:80", "é(é"]
        {
            assert_eq!(clean_key(key), key);
        }
    }
}
