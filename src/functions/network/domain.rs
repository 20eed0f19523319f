//! Host names and their public suffixes.

use std::borrow::Cow;

use crate::functions::string::lowercase;
use crate::value::{Arena, Result};

const MAX_NAME: usize = 253;
pub(super) const MAX_LABEL: usize = 63;

/// A host name in lowercase and without a final dot.
pub(super) struct Domain<'a> {
    name: &'a str,
    suffix_start: usize,
}

impl<'a> Domain<'a> {
    pub fn parse(text: &'a str, arena: &'a Arena) -> Result<Option<Self>> {
        let name = lowercase(text.strip_suffix('.').unwrap_or(text), arena)?;
        Ok(Self::split(name))
    }

    fn split(name: &'a str) -> Option<Self> {
        // Tunnels put all kinds of characters in subdomains, and must not escape a rule by that.
        let foreign = |byte: u8| byte <= b' ' || matches!(byte, b'/' | b':' | b'@');
        if name.bytes().any(foreign) || name.as_bytes().split(|b| *b == b'.').any(<[u8]>::is_empty)
        {
            return None;
        }
        let suffix = psl::suffix(name.as_bytes())?.as_bytes().len();
        let domain = Self { name, suffix_start: name.len() - suffix };
        let is_address = name.rsplit('.').next()?.starts_with(|first: char| first.is_ascii_digit());
        let well_formed = |label| is_label(label, |byte| byte == b'_' || !byte.is_ascii());
        (!is_address && domain.registered().split('.').all(well_formed)).then_some(domain)
    }

    pub fn suffix(&self) -> &'a str {
        &self.name[self.suffix_start..]
    }

    pub fn before_suffix(&self) -> &'a str {
        &self.name[..self.suffix_start.saturating_sub(1)]
    }

    /// The suffix and the label before it, if there is one.
    pub fn registered(&self) -> &'a str {
        let dot = self.before_suffix().bytes().rposition(|byte| byte == b'.');
        &self.name[dot.map_or(0, |dot| dot + 1)..]
    }
}

/// Letters, digits, inner hyphens and whatever `also` allows.
fn is_label(label: &str, also: impl Fn(u8) -> bool) -> bool {
    label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || also(byte))
        && !label.starts_with('-')
        && !label.ends_with('-')
        && !label.is_empty()
        && (label.len() <= MAX_LABEL || label.chars().count() <= MAX_LABEL)
}

/// The name as DNS spells it, with `xn--` labels for those that are not ASCII.
pub(super) fn to_ascii(name: &str) -> Option<Cow<'_, str>> {
    if name.is_ascii() {
        return Some(name.into());
    }
    // The parser of hosts would decode a `%`.
    if name.len() > 4 * MAX_NAME || name.contains('%') {
        return None;
    }
    ::url::Host::parse(name).ok().map(|host| host.to_string().into())
}

/// Tells whether `text` is a well-formed name under a top-level domain that exists.
pub(in crate::functions) fn is_public_name(text: &str) -> bool {
    let Some(name) = to_ascii(text) else { return false };
    let name = name.strip_suffix('.').unwrap_or(&name);
    let Some((_, top)) = name.rsplit_once('.') else { return false };
    if name.len() > MAX_NAME || !name.split('.').all(|label| is_label(label, |_| false)) {
        return false;
    }
    // Some countries are listed only by their second-level domains, which include `co`.
    let mut probe = [0; 3 + MAX_LABEL];
    let probe = &mut probe[..3 + top.len()];
    probe[..3].copy_from_slice(b"co.");
    probe[3..].copy_from_slice(top.as_bytes());
    probe.make_ascii_lowercase();
    psl::suffix(probe).is_some_and(|suffix| suffix.is_known())
}
