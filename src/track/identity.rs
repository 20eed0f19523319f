//! When two values are the same key, or the same to `DISTINCT`.
//!
//! A number is the same as its text, and an address the same in any spelling. These bytes are
//! stored, so they must never change.

use std::net::{IpAddr, Ipv6Addr};

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

use crate::value::{Arena, Result, Value, may_be_ipv6};

/// Text up to this length follows its length. Higher first bytes mark the other forms.
const MAX_SPELLED: usize = 64;
const IPV6: u8 = 0xFE;
const DIGEST: u8 = 0xFF;

/// The most that one identity takes.
pub(super) const MAX_ENCODED: usize = 1 + MAX_SPELLED;

/// Appends the identity of a value. No identity is the start of another.
#[inline]
pub(super) fn write<'a>(value: Value<'a>, arena: &'a Arena, out: &mut Vec<u8>) -> Result<()> {
    let text = match value {
        Value::Text(text) => text,
        Value::Float(_) => value.as_int().map_or(value, Value::Int).to_text(arena)?,
        _ => value.to_text(arena)?,
    };
    match ipv6(text).map(|address| address.to_canonical()) {
        Some(IpAddr::V6(address)) => {
            out.push(IPV6);
            out.extend_from_slice(&address.octets());
        }
        Some(mapped) => write_text(arena.display(mapped)?, out),
        None => write_text(text, out),
    }
    Ok(())
}

/// Whether the identity of a value is that very text, after its length.
#[inline]
pub(super) fn is_verbatim(value: Value<'_>) -> bool {
    matches!(value, Value::Text(text) if text.len() <= MAX_SPELLED && !may_be_ipv6(text))
}

/// The texts of identities that are all [verbatim](is_verbatim).
pub(super) fn texts(mut identities: &[u8]) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (length, rest) = identities.split_first()?;
        let text;
        (text, identities) = rest.split_at_checked(usize::from(*length))?;
        str::from_utf8(text).ok()
    })
}

/// The identity of a value in 63 bits. `scratch` is left as it was.
#[inline]
pub(super) fn hash<'a>(value: Value<'a>, arena: &'a Arena, scratch: &mut Vec<u8>) -> Result<i64> {
    let start = scratch.len();
    write(value, arena, scratch)?;
    let hash = SipHasher13::new().hash(&scratch[start..]);
    scratch.truncate(start);
    Ok((hash >> 1) as i64)
}

#[inline]
fn ipv6(text: &str) -> Option<Ipv6Addr> {
    may_be_ipv6(text).then(|| text.parse().ok())?
}

#[inline]
fn write_text(text: &str, out: &mut Vec<u8>) {
    if text.len() <= MAX_SPELLED {
        out.push(text.len() as u8);
        out.extend_from_slice(text.as_bytes());
    } else {
        out.push(DIGEST);
        out.extend_from_slice(&Sha256::digest(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity<'a>(value: impl Into<Value<'a>>) -> Vec<u8> {
        let mut out = Vec::new();
        write(value.into(), &Arena::default(), &mut out).unwrap();
        out
    }

    #[test]
    fn spellings_of_one_value_are_one_key() {
        assert_eq!(identity(443), identity("443"));
        assert_eq!(identity(443), identity(443.0));
        assert_eq!(identity("2001:db8::1"), identity("2001:0DB8:0:0:0:0:0:0001"));
        assert_eq!(identity("::ffff:10.0.0.1"), identity("10.0.0.1"));
        assert_ne!(identity("443"), identity("0443"));
    }

    #[test]
    fn long_texts_that_differ_only_at_the_end_are_two_keys() {
        let [a, b] = ["a", "b"].map(|end| identity(&*("x".repeat(5000) + end)));
        assert_ne!(a, b);
        assert!(a.len() <= MAX_ENCODED);
    }
}
