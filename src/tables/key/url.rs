//! The one spelling of all the URLs that lead a browser to the same page.

use std::borrow::Cow;
use std::fmt::Write;

use super::spelling::folded;
use super::without_final_dot;
use crate::value::{Url, parse_ip};

/// Tells whether text has a path or a query, and so may be a URL.
#[inline]
pub fn may_be_url(text: &str) -> bool {
    memchr::memchr2(b'/', b'?', text.as_bytes()).is_some()
}

/// With no scheme and no dot there is no host, but a path or a product such as `curl/8`.
pub fn split_url(text: &str) -> Option<Url<'_>> {
    let url = Url::split(text);
    let has_host = match url.scheme {
        "" => url.host.contains(['.', ':']),
        _ => !url.host.is_empty(),
    };
    has_host.then_some(url)
}

/// The host, also if it is percent-encoded or is an address written as in `http://0xc0000207/`.
pub fn url_host(url: Url<'_>) -> Cow<'_, str> {
    let host = without_final_dot(url.host);
    let last_label = host.rsplit('.').next().unwrap_or(host);
    let is_number = last_label.starts_with(|first: char| first.is_ascii_digit())
        && !url.scheme.is_empty()
        && parse_ip(host).is_none();
    if (is_number || host.starts_with('[') || host.contains('%'))
        && let Ok(parsed) = ::url::Host::parse(host)
    {
        return parsed.to_string().into();
    }
    host.into()
}

pub fn stated_port(url: Url<'_>) -> Option<u16> {
    url.port()?.try_into().ok()
}

/// Either of the web's ports is usual, since either of its schemes matches the other.
pub fn is_usual_port(url: Url<'_>, port: u16) -> bool {
    matches!(port, 80 | 443) || Some(port) == url.default_port()
}

/// Gives `host[:port]/path[?query]`: decoded, in lowercase, with no scheme, user, usual port,
/// dot segment or final slash.
pub fn url_spelling(url: Url<'_>, port: Option<u16>, request: &str) -> String {
    let mut text = String::with_capacity(url.authority.len() + request.len() + 8);
    text.push_str(&folded(&url_host(url)));
    if let Some(port) = port.filter(|port| !is_usual_port(url, *port)) {
        write!(text, ":{port}").expect("writing to memory cannot fail");
    }
    let root = text.len();
    let request = decoded(request);
    let (path, query) = request.split_once('?').unwrap_or((&request, ""));
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => text.truncate(root + text[root..].rfind('/').unwrap_or(0)),
            _ => text.extend(["/", segment]),
        }
    }
    if text.len() == root {
        text.push('/');
    }
    text.truncate(without_final_dot(&text).len());
    if !query.is_empty() {
        text.extend(["?", without_final_dot(query)]);
    }
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    }
    text.chars().flat_map(char::to_lowercase).collect()
}

/// Decodes until no escape is left, since a sensor may have decoded the text once already.
/// Bytes that are not UTF-8 stay escaped.
fn decoded(text: &str) -> Cow<'_, str> {
    if !text.contains('%') {
        return text.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    for byte in text.bytes() {
        bytes.push(byte);
        while let [.., b'%', high, low] = bytes[..]
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.truncate(bytes.len() - 3);
            bytes.push((high << 4 | low) as u8);
        }
    }
    let mut plain = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        plain.push_str(chunk.valid());
        plain.extend(chunk.invalid().iter().copied().map(percent_encoding::percent_encode_byte));
    }
    plain.into()
}
