//! Functions on addresses, host names and URLs.

mod domain;
pub(super) mod protocols;
mod subnets;
mod typosquat;

use std::net::IpAddr;

use self::domain::Domain;
pub(super) use self::domain::is_public_name;
use self::subnets::Subnets;
use self::typosquat::Typosquats;

use super::string::lowercase;
use crate::eval::{Prepared, builtins};
use crate::value::{Arena, Result, Url, Value};

builtins!(
    /// Tells whether `ip` lies in any of the `subnets`. Each is an IPv4 or IPv6 CIDR range, a single
    /// address, or a list of those. What is not an address lies in none.
    #[example("IN_SUBNET('10.1.2.3', '192.168.0.0/16', '10.0.0.0/8')", "true")]
    #[example("IN_SUBNET('fd00::1', ['10.0.0.0/8', 'fd00::/8'])", "true")]
    #[example("IN_SUBNET('-', '0.0.0.0/0')", "false")]
    #[refused("IN_SUBNET('10.1.2.3', '10.0.0.0/33')", "expected a subnet")]
    #[effect(Pure)]
    #[indexed_by(subnets)]
    fn IN_SUBNET<'a>(ip: IpAddr, subnets: Prepared<'a, Subnets>) -> bool {
        subnets.contains(ip)
    }

    /// Tells whether `ip` is private (`10.0.0.0/8`, `172.16.0.0/12`, `192.168.0.0/16`,
    /// `fc00::/7`), behind a carrier's NAT (`100.64.0.0/10`), loopback or link-local.
    #[example("IS_PRIVATE_IP('172.20.0.5')", "true")]
    #[example("IS_PRIVATE_IP('203.0.113.9')", "false")]
    #[effect(Pure)]
    fn IS_PRIVATE_IP(ip: IpAddr) -> bool {
        ip.is_loopback()
            || match ip {
                IpAddr::V4(ip) => {
                    ip.is_private()
                        || ip.is_link_local()
                        || matches!(ip.octets(), [100, 64..128, ..])
                }
                IpAddr::V6(ip) => ip.is_unique_local() || ip.is_unicast_link_local(),
            }
    }

    /// The keyword of an IP protocol number. Anything else is returned unchanged.
    #[example("PROTOCOL_TO_NAME(6)", r#""TCP""#)]
    #[example("PROTOCOL_TO_NAME('udp')", r#""udp""#)]
    #[effect(Pure)]
    fn PROTOCOL_TO_NAME<'a>(number: Value<'a>) -> Value<'a> {
        number.as_int().and_then(protocols::keyword).map_or(number, Value::Text)
    }

    /// The public suffix of a host name, or else its last label. The suffixes are those of the
    /// Public Suffix List, private ones such as `github.io` included. Like the two functions
    /// below, it gives lowercase, ignores a final dot, and gives null for an address or a
    /// malformed name.
    #[example("DOMAIN_TO_TLD('shop.example.co.uk')", r#""co.uk""#)]
    #[example("DOMAIN_TO_TLD('192.0.2.1')", "null")]
    #[effect(Pure)]
    fn DOMAIN_TO_TLD<'a>(name: &'a str, arena: &'a Arena) -> Result<Option<&'a str>> {
        Ok(Domain::parse(name, arena)?.map(|domain| domain.suffix()))
    }

    /// A host name without its public suffix.
    #[example("DOMAIN_REMOVE_TLD('shop.example.co.uk')", r#""shop.example""#)]
    #[effect(Pure)]
    fn DOMAIN_REMOVE_TLD<'a>(name: &'a str, arena: &'a Arena) -> Result<Option<&'a str>> {
        Ok(Domain::parse(name, arena)?.map(|domain| domain.before_suffix()))
    }

    /// The registered domain: the public suffix of a host name and the one label before it.
    #[example("DOMAIN_REMOVE_SUBDOMAINS('Shop.Example.co.uk.')", r#""example.co.uk""#)]
    #[example("DOMAIN_REMOVE_SUBDOMAINS('-aGk=.t.example.com')", r#""example.com""#)]
    #[effect(Pure)]
    fn DOMAIN_REMOVE_SUBDOMAINS<'a>(name: &'a str, arena: &'a Arena) -> Result<Option<&'a str>> {
        Ok(Domain::parse(name, arena)?.map(|domain| domain.registered()))
    }

    /// The set of names that could pass for `label`: with a character added, dropped, doubled,
    /// swapped, mistyped or one bit off, with a hyphen or a dot put in, or with look-alike
    /// characters, also in their `xn--` form.
    #[example("'n0rthbank' in DOMAIN_TYPOSQUAT('northbank')", "true")]
    #[example("'northbank' in DOMAIN_TYPOSQUAT('northbank')", "false")]
    #[refused("DOMAIN_TYPOSQUAT(FILL_LEFT('', 'a', 64))", "63 characters")]
    #[effect(Pure)]
    fn DOMAIN_TYPOSQUAT<'a>(
        label: Option<Prepared<'a, Typosquats>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        label.map_or_else(|| arena.set([]), |label| Ok(label.0.names.get()))
    }

    /// The scheme of a URL, in lowercase. Text without a scheme is not a URL, and gives null.
    #[example("URL_TO_PROTOCOL('HTTPS://example.com/')", r#""https""#)]
    #[example("URL_TO_PROTOCOL('example.com:8080/a')", "null")]
    #[effect(Pure)]
    fn URL_TO_PROTOCOL<'a>(url: &'a str, arena: &'a Arena) -> Result<Option<&'a str>> {
        Url::parse(url).map(|url| lowercase(url.scheme, arena)).transpose()
    }

    /// The host of a URL as it is written, with its case and an IPv6 address's brackets.
    #[example("URL_TO_HOST('http://bank.test@192.0.2.9:81/x')", r#""192.0.2.9""#)]
    #[example(r"URL_TO_HOST(r'http://evil.test\@bank.test/')", r#""evil.test""#)]
    #[effect(Pure)]
    fn URL_TO_HOST<'a>(url: &'a str) -> Option<&'a str> {
        Some(Url::parse(url)?.host)
    }

    /// The port that a URL states, or else the usual one for its scheme.
    #[example("URL_TO_PORT('https://example.com/')", "443")]
    #[example("URL_TO_PORT('http://[2001:db8::1]:8080/')", "8080")]
    #[effect(Pure)]
    fn URL_TO_PORT<'a>(url: &'a str) -> Option<i64> {
        let url = Url::parse(url)?;
        url.port().or_else(|| url.default_port().map(u32::from)).map(i64::from)
    }

    /// The path of a URL, neither decoded nor normalised.
    #[example("URL_TO_PATH('https://example.com/a%20b/../c?q=1')", r#""/a%20b/../c""#)]
    #[effect(Pure)]
    fn URL_TO_PATH<'a>(url: &'a str) -> Option<&'a str> {
        Some(Url::parse(url)?.path())
    }

    /// The text between the `?` and any `#`, not decoded; null if there is no `?`. It also takes
    /// a URL that starts at its path, as web servers log it.
    #[example("URL_TO_QUERY('https://example.com/a?u=1&v=2#top')", r#""u=1&v=2""#)]
    #[example("URL_TO_QUERY('/search?q=a%20b')", r#""q=a%20b""#)]
    #[effect(Pure)]
    fn URL_TO_QUERY<'a>(url: &'a str) -> Option<&'a str> {
        if url.starts_with('/') { Url::split(url) } else { Url::parse(url)? }.query()
    }

    /// Decodes each `%XX` once. A `+` and a malformed escape stay as they are, and bytes that are
    /// not UTF-8 become U+FFFD.
    #[example("URL_DECODE('..%2F..%2fcaf%C3%A9+100%')", r#""../../café+100%""#)]
    #[effect(Pure)]
    fn URL_DECODE<'a>(text: &'a str, arena: &'a Arena) -> Result<&'a str> {
        if !text.contains('%') {
            return Ok(text);
        }
        let mut bytes = bumpalo::collections::Vec::with_capacity_in(text.len(), arena.bump());
        bytes.extend(percent_encoding::percent_decode_str(text));
        arena.text(&String::from_utf8_lossy(&bytes))
    }
);
