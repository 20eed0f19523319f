//! Recognising indicators, and restoring those that are defanged.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::range::{address, networks, padded_address};
use crate::tables::key::{
    Key, Subject, is_public_suffix, may_be_url, split_scheme, without_final_dot,
};

/// Top-level names that are in use but not in the public suffix list.
const PRIVATE_SUFFIXES: [&str; 9] =
    ["example", "test", "invalid", "local", "localdomain", "internal", "lan", "corp", "bit"];

/// What may stand in brackets, and what it then stands for.
const DEFANGED: [(&str, &str); 7] =
    [(".", "."), ("dot", "."), (":", ":"), ("://", "://"), ("/", "/"), ("@", "@"), ("at", "@")];

/// What comes along unseen when text is copied from a page.
const INVISIBLE: [char; 10] = [
    '\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{202a}', '\u{202c}',
    '\u{2060}', '\u{feff}',
];

/// What a feed writes where it has no indicator.
const PLACEHOLDERS: [&str; 14] = [
    "-", "--", "?", "n/a", "#n/a", "n.a.", "na", "nan", "nil", "none", "null", "unknown", "tbd",
    "(empty)",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Also a network or a range.
    Address,
    Hash,
    /// A domain, a URL or an e-mail address.
    Name,
}

/// Trims a key and, if it is a defanged indicator, restores it.
#[inline]
pub(in crate::tables) fn clean_key(key: &str) -> Cow<'_, str> {
    let key = key.trim();
    refang(key).filter(|restored| plain_kind(restored).is_some()).unwrap_or(key.into())
}

/// Tells whether text is an address, network, range, domain, URL, e-mail address or hash.
pub(in crate::tables) fn is_indicator(text: &str) -> bool {
    kind(text).is_some()
}

/// With or without a scheme.
pub(super) fn is_url(text: &str) -> bool {
    may_be_url(text) && kind(text) == Some(Kind::Name)
}

pub(super) fn kind(text: &str) -> Option<Kind> {
    plain_kind(&clean_key(text))
}

fn plain_kind(text: &str) -> Option<Kind> {
    let Subject::Text(name) = Key::parse(text).subject else { return Some(Kind::Address) };
    if let Some((scheme, rest)) = split_scheme(name) {
        return (!scheme.is_empty() && !rest.is_empty()).then_some(Kind::Name);
    }
    if matches!(name.len(), 32 | 40 | 56 | 64 | 96 | 128)
        && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return Some(Kind::Hash);
    }
    if networks(name).is_some() {
        return Some(Kind::Address);
    }
    // A URL with no scheme, or an e-mail address.
    let authority = name.split(['/', '?']).next().unwrap_or(name);
    let (user, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let has_host = match Key::parse(server).subject {
        Subject::Text(host) => has_known_suffix(host),
        Subject::Network(_) => !is_broken_address(name),
    };
    (has_host && !name.contains([' ', '\t']) && !user.contains(['|', ',', ';', '"', '<']))
        .then_some(Kind::Name)
}

/// Tells whether text is made of labels, whatever the last one is.
pub(super) fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(is_in_label);
    without_final_dot(name).split('.').all(is_label) && address(name).is_none()
}

/// Many scripts need combining marks, and macOS writes accents as such.
#[inline]
pub(super) fn is_in_label(character: char) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{M}").expect("it is valid"));
    character.is_alphanumeric()
        || matches!(character, '-' | '_')
        || !character.is_ascii() && MARK.is_match(character.encode_utf8(&mut [0; 4]))
}

fn has_known_suffix(name: &str) -> bool {
    without_final_dot(name).rsplit_once('.').is_some_and(|(_, last)| {
        let last = last.to_lowercase();
        // Some countries are listed only as `*.country`, and South Africa only by its second level.
        let suffix_is_known = || {
            psl::suffix(format!("a.co.{last}").as_bytes()).is_some_and(|suffix| suffix.is_known())
        };
        is_host_name(name.strip_prefix("*.").unwrap_or(name))
            && (PRIVATE_SUFFIXES.contains(&last.as_str()) || suffix_is_known())
    })
}

/// The key for a domain and all names under it. Only a public suffix needs to say so.
pub(super) fn with_subdomains(domain: &str) -> Cow<'_, str> {
    let needs_wildcard = is_host_name(domain) && is_public_suffix(domain);
    if needs_wildcard { format!("*.{domain}").into() } else { domain.into() }
}

pub(super) fn with_port(host: &str, port: &str) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Tells quickly that text is one word, address or URL, as nearly all keys are.
#[inline]
pub(super) fn needs_no_extraction(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'))
        || matches!(Key::parse(text).subject, Subject::Network(_))
        || text.starts_with("http")
            && split_scheme(text).is_some()
            && !text.contains([' ', '\t', '\n', '\r'])
}

#[inline]
pub(super) fn is_placeholder(text: &str) -> bool {
    text.len() <= 7 && PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Gives nothing if there is plainly nothing to restore.
#[inline]
fn refang(key: &str) -> Option<Cow<'_, str>> {
    let has_brackets = memchr::memchr3(b'[', b'(', b'{', key.as_bytes()).is_some();
    let mut text = if has_brackets { without_brackets(key).into() } else { Cow::from(key) };
    if !text.is_ascii() && text.contains(INVISIBLE) {
        text = text.replace(INVISIBLE, "").trim().to_owned().into();
    }
    if text.contains('\\') {
        text = text.replace("\\.", ".").into();
    }
    for (defanged, scheme) in [("hxxp", "http"), ("fxp", "ftp")] {
        let starts_so =
            text.get(..defanged.len()).is_some_and(|start| start.eq_ignore_ascii_case(defanged));
        if starts_so && split_scheme(&text).is_some() {
            text.to_mut().replace_range(..defanged.len(), scheme);
        }
    }
    let plain = (wildcard_domain(&text).map(|domain| with_subdomains(domain).into_owned()))
        .or_else(|| Some(text.strip_prefix("mailto:")?.to_owned()))
        .or_else(|| {
            let (start, rest) = text.split_at_checked("192.000.002.001".len())?;
            Some(format!("{}{rest}", padded_address(start)?))
                .filter(|_| !rest.starts_with(char::is_alphanumeric) && !rest.starts_with('.'))
        })
        .or_else(|| Some(address(text.strip_suffix('.')?)?.to_string()));
    match plain {
        Some(plain) => Some(plain.into()),
        None => matches!(text, Cow::Owned(_)).then_some(text),
    }
}

/// The domain of a pattern for all that is under it, such as `*.a.example`, `||a.example^`,
/// `(^|.)a.example$` or `*://a.example/*`.
#[inline]
fn wildcard_domain(text: &str) -> Option<&str> {
    if let Some(site) = text.strip_suffix("/*") {
        let host = site.split_once("://").map_or(site, |(_, host)| host).trim_start_matches("*.");
        return Some(host).filter(|host| !host.contains('/'));
    }
    if let Some(anchored) = text.strip_suffix('$') {
        return ["(^|.)", "(.|^)", "^"].iter().find_map(|start| anchored.strip_prefix(start));
    }
    (text.strip_prefix("*.").or_else(|| text.strip_prefix("+.")))
        // `.zip` is more likely the end of a file's name than a domain.
        .or_else(|| text.strip_prefix('.').filter(|domain| domain.contains('.')))
        .or_else(|| text.strip_prefix("||")?.strip_suffix('^'))
}

/// Tells whether a URL has a wildcard where no key can have one.
#[inline]
pub(super) fn is_url_pattern(text: &str) -> bool {
    memchr::memchr(b'*', text.as_bytes()).is_some()
        && (text.ends_with("/*") || text.contains("://*") || text.starts_with('*'))
        && may_be_url(text)
}

fn without_brackets(mut rest: &str) -> String {
    let mut plain = String::with_capacity(rest.len());
    while let Some(open) = rest.find(['[', '(', '{']) {
        let inside = &rest[open + 1..];
        let found = DEFANGED.iter().find_map(|(defanged, meaning)| {
            let (word, after) = inside.split_at_checked(defanged.len())?;
            let after = after.strip_prefix([']', ')', '}'])?;
            word.eq_ignore_ascii_case(defanged).then_some((*meaning, after))
        });
        let (meaning, after) = found.unwrap_or((&rest[open..=open], inside));
        plain.extend([&rest[..open], meaning]);
        rest = after;
    }
    plain + rest
}

/// Tells whether text was meant as an address or network but is none.
#[inline]
pub(super) fn is_broken_address(text: &str) -> bool {
    let is_made_of = |is_digit: fn(&u8) -> bool| {
        text.bytes().all(|byte| is_digit(&byte) || b"./:-*".contains(&byte))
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
