//! The spellings of a text that `INDICATOR` takes for one.

use std::borrow::Cow;
use std::hash::Hasher;
use std::ops::Range;

use idna::AsciiDenyList;
use siphasher::sip::SipHasher13;

use super::{split_scheme, without_final_dot};

/// What may stand between the labels of an internationalised domain.
const DOTS: [char; 4] = ['.', '\u{3002}', '\u{ff0e}', '\u{ff61}'];

/// Four bytes for each character of the longest domain.
const MAX_UNICODE_DOMAIN_BYTES: usize = 1024;

/// The hash of text that is in its one spelling already.
#[inline]
pub fn hash_spelling(text: &str) -> u64 {
    SipHasher13::new().hash(text.as_bytes())
}

/// The hash of the [`folded`] text.
#[inline]
pub(super) fn hash_folded(whole: &str) -> u64 {
    let text = without_wildcard(whole);
    // A fold, unlike `any`, has no early exit and so is vectorised.
    if !text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase() | !byte.is_ascii())
    {
        return hash_spelling(without_final_dot(text));
    }
    if !text.is_ascii() {
        return hash_spelling(&folded(whole));
    }
    let mut hasher = SipHasher13::new();
    for chunk in without_final_dot(text).as_bytes().chunks(64) {
        let buffer = &mut [0; 64][..chunk.len()];
        buffer.copy_from_slice(chunk);
        buffer.make_ascii_lowercase();
        hasher.write(buffer);
    }
    hasher.finish()
}

/// The one spelling of a text: in lower case, with no `*.` or final dot, and with its host in
/// punycode.
pub(super) fn folded(text: &str) -> Cow<'_, str> {
    let text = without_wildcard(text);
    if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return without_final_dot(text).into();
    }
    let mut text: String = text.chars().flat_map(char::to_lowercase).collect();
    let host = host_range(&text);
    if let Some(ascii) = punycode(&text[host.clone()]) {
        text.replace_range(host, &ascii);
    }
    text.truncate(without_final_dot(&text).len());
    text.into()
}

#[inline]
fn without_wildcard(text: &str) -> &str {
    text.strip_prefix("*.").unwrap_or(text)
}

/// Tells whether anyone may register names under a domain, as under `co.uk` or `github.io`.
pub fn is_public_suffix(domain: &str) -> bool {
    psl::domain(without_final_dot(domain).to_lowercase().as_bytes()).is_none()
}

/// Where the host would be, if the text is a domain, a URL or an e-mail address.
fn host_range(text: &str) -> Range<usize> {
    let rest = split_scheme(text).map_or(text, |(_, rest)| rest);
    let authority = &rest[..rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len())];
    let after_user = authority.rfind('@').map_or(0, |at| at + 1);
    let host = &authority[after_user..];
    let start = text.len() - rest.len() + after_user;
    start..start + host.find(':').unwrap_or(host.len())
}

/// An internationalised domain as DNS spells it. Other text gives nothing.
#[inline]
fn punycode(name: &str) -> Option<String> {
    if name.is_ascii() || name.len() > MAX_UNICODE_DOMAIN_BYTES || !name.contains(DOTS) {
        return None;
    }
    // Label by label, so that one that is not valid does not hide its parents.
    let labels = name.split(DOTS).map(|label| {
        match idna::domain_to_ascii_cow(label.as_bytes(), AsciiDenyList::URL) {
            Ok(ascii) => Some(ascii),
            Err(_) if label.is_ascii() => Some(label.into()),
            Err(_) => Some(format!("xn--{}", idna::punycode::encode_str(label)?).into()),
        }
    });
    Some(labels.collect::<Option<Vec<_>>>()?.join("."))
}

/// As much of a name's end as can hold its parent domains, in punycode, so that each of them need
/// not be converted on its own.
#[inline]
pub fn ascii_tail(name: &str) -> Cow<'_, str> {
    let tail =
        &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_UNICODE_DOMAIN_BYTES))..];
    punycode(tail).map_or(tail.into(), Cow::Owned)
}
