//! Tests of what a value is.

use std::net::{IpAddr, Ipv4Addr};

use super::network::is_public_name;
use super::string::trim;
use crate::eval::{Omittable, OnlyText, builtins};
use crate::value::Url;
use crate::value::{Error, Result, Value};

/// The most characters before the `@` of a mail address.
const MAX_MAILBOX: usize = 64;

builtins!(
    /// Tells whether the value is null, or is text, a list, a set or a map with nothing in it.
    #[example("IS_EMPTY('')", "true")]
    #[example("IS_EMPTY(0)", "false")]
    #[effect(Pure)]
    fn IS_EMPTY<'a>(value: Value<'a>) -> bool {
        match value {
            Value::Null => true,
            Value::Text(text) => text.is_empty(),
            Value::List(items) | Value::Set(items) => items.is_empty(),
            Value::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    /// Tells whether the value is a 64-bit integer, or a numeric string that is one.
    #[example("IS_INTEGER(' -17 ')", "true")]
    #[example("IS_INTEGER(2.0)", "false")]
    #[effect(Pure)]
    fn IS_INTEGER<'a>(value: Value<'a>) -> bool {
        match value {
            Value::Text(text) => trim(text).parse::<i64>().is_ok(),
            _ => matches!(value, Value::Int(_)),
        }
    }

    /// Tells whether the value is an IP address. `family` narrows that to `'IPV4'` or `'IPV6'`, or
    /// to any in a list.
    #[example("IS_IP('2001:db8::1')", "true")]
    #[example("IS_IP('2001:db8::1', 'IPV4')", "false")]
    #[refused("IS_IP('192.0.2.1', 'IPV5')", "expected 'IPV4' or 'IPV6'")]
    #[effect(Pure)]
    fn IS_IP<'a>(value: OnlyText<'a>, family: Omittable<Value<'a>>) -> Result<bool> {
        let Ok(address) = value.0.parse() else { return Ok(false) };
        let family = [family.0.unwrap_or_default()];
        let mut families = family[0].items().unwrap_or(&family).iter();
        families.try_fold(false, |found, family| Ok(found | is_of_family(address, *family)?))
    }

    /// Tells whether the value is a well-formed host name under a top-level domain that exists.
    #[example("IS_DOMAIN('münchen.de')", "true")]
    #[example("IS_DOMAIN('dc01.corp.local')", "false")]
    #[effect(Pure)]
    fn IS_DOMAIN<'a>(value: OnlyText<'a>) -> bool {
        is_public_name(value.0)
    }

    /// Tells whether the value is a well-formed mail address, at a name that `IS_DOMAIN` accepts or
    /// at an IP address in brackets.
    #[example("IS_EMAIL('ana+news@example.org')", "true")]
    #[example("IS_EMAIL('Ana <ana@example.org>')", "false")]
    #[effect(Pure)]
    fn IS_EMAIL<'a>(value: OnlyText<'a>) -> bool {
        let parts = value.0.trim_ascii().rsplit_once('@');
        parts.is_some_and(|(mailbox, host)| is_mailbox(mailbox) && is_mail_host(host))
    }

    /// Tells whether the value is a well-formed `http`, `https` or `ftp` URL, whose host is an IP
    /// address or a name that `IS_DOMAIN` accepts. Its path may not hold `//` or climb above `/`.
    #[example("IS_URL('https://example.com/a%20b?q=1')", "true")]
    #[example("IS_URL('https://example.com/a/../../b')", "false")]
    #[effect(Pure)]
    fn IS_URL<'a>(value: OnlyText<'a>) -> bool {
        !value.0.bytes().any(|byte| byte <= b' ') && Url::parse(value.0).is_some_and(is_web_url)
    }
);

fn is_of_family(address: IpAddr, family: Value<'_>) -> Result<bool> {
    match family {
        Value::Null => Ok(true),
        Value::Text(name) if name.eq_ignore_ascii_case("IPV4") => Ok(address.is_ipv4()),
        Value::Text(name) if name.eq_ignore_ascii_case("IPV6") => Ok(address.is_ipv6()),
        _ => Err(Error::expected("'IPV4' or 'IPV6'", family)),
    }
}

/// Words with dots between them, each either plain or in quotes.
fn is_mailbox(mailbox: &str) -> bool {
    let mut rest = Some(mailbox).filter(|_| mailbox.chars().count() <= MAX_MAILBOX);
    while let Some(after) = rest.and_then(after_word) {
        if after.is_empty() {
            return true;
        }
        rest = after.strip_prefix('.');
    }
    false
}

fn after_word(text: &str) -> Option<&str> {
    let quoted = text.starts_with('"');
    let mut characters = text.char_indices().skip(usize::from(quoted));
    while let Some((at, character)) = characters.next() {
        match character {
            _ if character.is_ascii_control() => return None,
            '\\' => _ = characters.next()?,
            '"' if quoted => return Some(&text[at + 1..]),
            _ if !quoted && " ()<>@,;:\".[]".contains(character) => {
                return (at > 0).then(|| &text[at..]);
            }
            _ => {}
        }
    }
    (!quoted && !text.is_empty()).then_some("")
}

fn is_mail_host(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.strip_prefix("IPv6:").unwrap_or(address).parse::<IpAddr>().is_ok(),
        None => !host.ends_with('.') && is_public_name(host),
    }
}

fn is_web_url(url: Url<'_>) -> bool {
    let is_plain = |text: &str, also: &[u8]| {
        text.bytes().all(|byte| {
            byte.is_ascii_alphanumeric()
                || b"-._~%!$&'()*+,;=:".contains(&byte)
                || also.contains(&byte)
        })
    };
    let depth = url.path().split('/').try_fold(0_usize, |depth, segment| match segment {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    });
    url.has_scheme(&["http", "https", "ftp"])
        && url.user.is_none_or(|user| !user.is_empty() && is_plain(user, b""))
        && (url.host.starts_with('[')
            || url.host.parse::<Ipv4Addr>().is_ok()
            || is_public_name(url.host))
        && url.port().is_none_or(|port| u16::try_from(port).is_ok())
        && is_plain(url.path(), b"/@")
        && !url.path().contains("//")
        && depth.is_some()
}
