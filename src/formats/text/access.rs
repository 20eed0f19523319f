//! The common and combined log formats of Apache and nginx.

use jiff::Timestamp;

use super::clock::access_time;
use super::object::Object;
use super::{split_once, split_unescaped, word};
use crate::formats::cells::{write_text, write_typed};
use crate::formats::zeek::write_string;
use crate::value::lanes::find_any;

/// A part that the line lacks is empty.
pub(super) struct Access<'l> {
    vhost: &'l [u8],
    client: &'l [u8],
    user: &'l [u8],
    timestamp: Timestamp,
    request: &'l [u8],
    status: &'l [u8],
    bytes: &'l [u8],
    rest: &'l [u8],
}

impl<'l> Access<'l> {
    #[inline]
    pub fn parse(line: &'l [u8]) -> Option<Self> {
        // The client chooses the user's name, but a quote in that is escaped.
        let quote = memchr::memchr_iter(b'"', line).find(|&at| line[..at].ends_with(b"] "))?;
        let bracket = memchr::memrchr(b'[', &line[..quote])?;
        let timestamp = access_time(&line[bracket + 1..quote - 2])?;
        let (vhost, client, user) = split_client(line[..bracket].trim_ascii())?;
        let (request, rest) = split_unescaped(&line[quote + 1..], b'"')?;
        let (status, rest) = word(rest.strip_prefix(b" ")?);
        let (bytes, rest) = word(rest);
        let is_count = |text: &[u8]| text == b"-" || text.iter().all(u8::is_ascii_digit);
        let is_whole = !bytes.is_empty() && is_count(status) && is_count(bytes);
        is_whole.then_some(Self { vhost, client, user, timestamp, request, status, bytes, rest })
    }

    #[inline]
    pub fn write(&self, event: &mut Object<'l, '_>) {
        event.optional("vhost", self.vhost, write_text);
        event.optional("client", self.client, write_text);
        event.optional("user", self.user, write_escaped);
        event.timestamp(self.timestamp);
        match split_once(self.request, b' ') {
            Some((method, target)) if method.iter().all(u8::is_ascii_alphabetic) => {
                let (uri, protocol) = match memchr::memrchr(b' ', target) {
                    Some(at) if target[at..].starts_with(b" HTTP/") => {
                        (&target[..at], &target[at + 1..])
                    }
                    _ => (target, &[][..]),
                };
                event.optional("method", method, write_text);
                event.optional("uri", uri, write_escaped);
                event.optional("protocol", protocol, write_escaped);
            }
            _ => event.optional("request", self.request, write_escaped),
        }
        event.optional("status", self.status, write_typed);
        event.optional("bytes", self.bytes, write_typed);
        let mut rest = self.rest;
        for name in ["referrer", "user_agent"] {
            let [b'"', inside @ ..] = rest else { break };
            // Servers cut a long line short.
            let (text, after) = split_unescaped(inside, b'"').unwrap_or((inside, &[]));
            event.optional(name, text, write_escaped);
            rest = after.trim_ascii_start();
        }
        event.optional("extra", rest.trim_ascii_end(), write_text);
    }
}

/// Splits `client ident user`, before which Apache's `vhost_combined` has `host:port`.
#[inline]
fn split_client(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (first, rest) = split_once(text, b' ')?;
    let (second, rest) = split_once(rest, b' ')?;
    match rest.strip_prefix(b"- ") {
        Some(user) if second != b"-" => Some((first, second, user)),
        _ if second == b"-" || !rest.contains(&b' ') => Some((&[], first, rest)),
        _ => None,
    }
}

/// Both servers write `\xNN` as Zeek does, and Apache also `\"`.
#[inline]
fn write_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    if find_any(text, *b"\\").is_none() {
        return write_text(out, text);
    }
    let mut respelled = Vec::new();
    while !text.is_empty() {
        let (piece, length): (&[u8], _) = match text {
            [b'\\', b'"', ..] => (b"\"", 2),
            [b'\\', b'\\', ..] => (br"\\", 2),
            _ => (&text[..1], 1),
        };
        respelled.extend_from_slice(piece);
        text = &text[length..];
    }
    write_string(out, &respelled);
}
