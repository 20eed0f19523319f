//! What a row is filed under. Its encoding and its hash are stored, so a change to either needs a
//! new version of the format.

mod spelling;
mod url;

use std::borrow::Cow;
use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use serde::{Deserialize, Serialize};

pub(super) use self::url::{
    is_usual_port, may_be_url, split_url, stated_port, url_host, url_spelling,
};
pub(super) use spelling::{ascii_tail, hash_spelling, is_public_suffix};
use spelling::{folded, hash_folded};

use crate::value::parse_ip;

/// The length of `::ffff:0:0/96`, in which IPv4 networks are kept.
const MAPPED_PREFIX: u8 = 96;

/// Text, an address or a network, perhaps with a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key<'a> {
    #[serde(borrow)]
    pub subject: Subject<'a>,
    pub port: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Subject<'a> {
    Text(&'a str),
    Network(Network),
}

/// An address is a network whose prefix is all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Network {
    bits: u128,
    pub prefix: u8,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Self {
        let subject = match Subject::host(text) {
            Subject::Text(_) if text.ends_with(|last: char| last.is_ascii_digit()) => {
                return Self::numbered(text).unwrap_or(Subject::Text(text).into());
            }
            subject => subject,
        };
        subject.into()
    }

    /// Reads `address/prefix` or `host:port`.
    fn numbered(text: &'a str) -> Option<Self> {
        let head = text.trim_end_matches(|last: char| last.is_ascii_digit());
        let digits = &text[head.len()..];
        if let Some(address) = head.strip_suffix('/') {
            let address: IpAddr = address.parse().ok()?;
            let offset = if address.is_ipv4() { MAPPED_PREFIX } else { 0 };
            let prefix = digits.parse::<u8>().ok()?.checked_add(offset).filter(|n| *n <= 128)?;
            return Some(Subject::Network(Network::from(address).widened(prefix)).into());
        }
        let host = head.strip_suffix(':').filter(|_| !digits.starts_with('0'))?;
        let subject = Subject::host(host);
        let bracketed = host.starts_with('[') && matches!(subject, Subject::Network(_));
        let port = Some(digits.parse().ok()?);
        (bracketed || !host.contains([':', '/'])).then_some(Self { subject, port })
    }

    /// The same for all keys that are [`alike`](Self::is_like).
    #[inline]
    pub fn hash(self) -> u64 {
        self.url_spelling().map_or_else(|| self.hash_as_host(), |url| hash_spelling(&url))
    }

    /// The [`hash`](Self::hash) of a key that is known to be no URL.
    #[inline]
    pub fn hash_as_host(self) -> u64 {
        let subject = match self.subject {
            Subject::Text(text) => hash_folded(text),
            Subject::Network(Network { bits, prefix }) => {
                mix(mix((bits >> 64) as u64 ^ mix(prefix.into())) ^ bits as u64)
            }
        };
        self.port.map_or(subject, |port| mix(subject ^ u64::from(port)))
    }

    /// Tells whether the keys are equal but for their [spelling](Self::spelling).
    pub fn is_like(self, other: Key<'_>) -> bool {
        self == other
            || self.port == other.port
                && self.spelling().is_some_and(|text| Some(text) == other.spelling())
    }

    /// The one spelling of all the texts that `INDICATOR` takes for this one.
    pub fn spelling(self) -> Option<Cow<'a, str>> {
        let Subject::Text(text) = self.subject else { return None };
        Some(self.url_spelling().map_or_else(|| folded(text), Cow::Owned))
    }

    #[inline]
    fn url_spelling(self) -> Option<String> {
        match self {
            Self { subject: Subject::Text(text), port: None } if may_be_url(text) => {
                split_url(text).map(|url| url_spelling(url, stated_port(url), url.request()))
            }
            _ => None,
        }
    }

    /// The domain of a key such as `*.duckdns.org`.
    pub fn wildcard(self) -> Option<&'a str> {
        if let Subject::Text(text) = self.subject { text.strip_prefix("*.") } else { None }
    }

    /// How the tables' topic spells an ignored key.
    #[cfg(feature = "kafka")]
    pub fn likeness(self) -> String {
        let Subject::Text(text) = self.subject else { return self.to_string() };
        Key { subject: Subject::Text(&folded(text)), port: self.port }.to_string()
    }
}

impl<'a> From<Subject<'a>> for Key<'a> {
    #[inline]
    fn from(subject: Subject<'a>) -> Self {
        Self { subject, port: None }
    }
}

impl<'a> Subject<'a> {
    /// Reads an address, which may be in brackets, or else a name.
    #[inline]
    fn host(text: &'a str) -> Self {
        let address = match text.as_bytes() {
            [b'[', .., b']'] => parse_ip(&text[1..text.len() - 1]),
            [first, .., last]
                if [first, last].iter().all(|b| b.is_ascii_hexdigit() || **b == b':') =>
            {
                parse_ip(text)
            }
            _ => None,
        };
        address.map_or(Self::Text(text), |address| Self::Network(address.into()))
    }
}

impl Network {
    #[inline]
    pub fn is_ipv4(self) -> bool {
        self.bits >> 32 == 0xffff
    }

    /// The length of the prefix as it is written, so at most 32 for IPv4.
    pub fn written_prefix(self) -> u8 {
        if self.is_ipv4() { self.prefix.saturating_sub(MAPPED_PREFIX) } else { self.prefix }
    }

    /// The network with this shorter prefix that holds this one.
    #[inline]
    pub fn widened(self, prefix: u8) -> Self {
        Self { bits: self.bits & !u128::MAX.unbounded_shr(prefix.into()), prefix }
    }
}

impl From<IpAddr> for Network {
    #[inline]
    fn from(address: IpAddr) -> Self {
        let address = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        Self { bits: address.to_bits(), prefix: 128 }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = Ipv6Addr::from_bits(self.bits).to_canonical();
        match self.prefix {
            128 => address.fmt(f),
            _ => write!(f, "{address}/{}", self.written_prefix()),
        }
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::Text(text) => f.write_str(text)?,
            Subject::Network(network) if self.port.is_some() && !network.is_ipv4() => {
                write!(f, "[{network}]")?;
            }
            Subject::Network(network) => network.fmt(f)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// Splits `scheme://rest`.
#[inline]
pub(super) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let end =
        text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && !b"+-".contains(&byte))?;
    Some((&text[..end], text[end..].strip_prefix("://")?))
}

#[inline]
pub(super) fn without_final_dot(text: &str) -> &str {
    text.strip_suffix('.').unwrap_or(text)
}

/// The finaliser of SplitMix64. An address is hashed once for each prefix length, which SipHash
/// would make slow.
#[inline]
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_one_key() {
        for (spelling, key) in [
            ("::FFFF:192.0.2.1", "192.0.2.1"),
            ("192.0.2.1/32", "192.0.2.1"),
            ("192.0.2.77/24", "192.0.2.0/24"),
            ("::ffff:c000:200/120", "192.0.2.0/24"),
            ("1.2.3.4/0", "0.0.0.0/0"),
            ("1::/0", "::/0"),
            ("[2001:DB8:0::1]", "2001:db8::1"),
            ("[2001:0db8::1]:443", "[2001:db8::1]:443"),
            ("[::ffff:192.0.2.1]:80", "192.0.2.1:80"),
        ] {
            assert_eq!(Key::parse(spelling).to_string(), key);
            assert_eq!(Key::parse(spelling), Key::parse(key));
        }
    }

    #[test]
    fn other_text_is_kept_as_it_is() {
        for text in ["10.0.0.0/33", "12:05", "a:80", "a:65536", "00:1a:2b:3c:4d:55", "[é]", ":1"] {
            assert_eq!(Key::parse(text).to_string(), text);
        }
    }

    #[test]
    fn keys_that_are_alike_hash_alike() {
        let long = "Path/".repeat(40);
        for text in ["Bad.Example.", "BÜCHER.example", "\u{212a}elvin", "A.example:80", &long] {
            let lower = text.to_lowercase();
            let one = Key::parse(text);
            let other = Key::parse(without_final_dot(&lower));
            assert!(one.is_like(other) && one != other, "{text}");
            assert_eq!(one.hash(), other.hash(), "{text}");
        }
    }
}
