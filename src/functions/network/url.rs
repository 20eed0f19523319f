//! Cutting a URL into its parts. The `url` crate would decode and normalise them, which hides
//! what rules look for, such as `/../`.

use std::net::Ipv6Addr;

use crate::functions::string::trim;

const USUAL_PORTS: [(&str, u32); 13] = [
    ("http", 80),
    ("https", 443),
    ("ws", 80),
    ("wss", 443),
    ("ftp", 21),
    ("ssh", 22),
    ("sftp", 22),
    ("telnet", 23),
    ("tftp", 69),
    ("gopher", 70),
    ("ldap", 389),
    ("ldaps", 636),
    ("smb", 445),
];

/// Any other scheme needs `//` after it, or `host:8080` and `C:\temp` would be URLs.
const SCHEMES_WITHOUT_SLASHES: [&str; 8] =
    ["http", "https", "ftp", "file", "mailto", "jar", "data", "javascript"];

/// Parts of a URL, exactly as they are written.
pub(in crate::functions) struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    pub host: &'a str,
    pub port: Option<u32>,
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = trim(text);
        let in_scheme = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
        let (scheme, rest) = text.split_at(text.bytes().position(|byte| !in_scheme(byte))?);
        if !scheme.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return None;
        }
        let (rest, query) = split_query(rest.strip_prefix(':')?);
        let mut url = Self { scheme, user: None, host: "", port: None, path: rest, query };
        let Some(rest) = rest.strip_prefix("//") else {
            return url.has_scheme(&SCHEMES_WITHOUT_SLASHES).then_some(url);
        };
        // A browser takes `http://evil.test\@bank.test` to evil.test.
        let slash = if url.has_scheme(&["http", "https", "ws", "wss"]) { b'\\' } else { b'/' };
        let end = memchr::memchr2(b'/', slash, rest.as_bytes()).unwrap_or(rest.len());
        let mut server;
        (server, url.path) = rest.split_at(end);
        if let Some((user, after)) = server.rsplit_once('@') {
            url.user = Some(user);
            server = after;
        }
        (url.host, url.port) = split_port(server)?;
        Some(url)
    }

    pub fn has_scheme(&self, schemes: &[&str]) -> bool {
        schemes.iter().any(|scheme| scheme.eq_ignore_ascii_case(self.scheme))
    }

    pub fn usual_port(&self) -> Option<u32> {
        USUAL_PORTS.iter().find(|(scheme, _)| self.has_scheme(&[scheme])).map(|(_, port)| *port)
    }
}

/// Drops the fragment, and gives what is before and after the `?`.
pub(super) fn split_query(text: &str) -> (&str, Option<&str>) {
    let text = text.split_once('#').map_or(text, |(before, _)| before);
    text.split_once('?').map_or((text, None), |(before, query)| (before, Some(query)))
}

fn split_port(server: &str) -> Option<(&str, Option<u32>)> {
    let end = match server.strip_prefix('[') {
        Some(inside) => {
            let (address, _) = inside.split_once(']')?;
            address.split('%').next()?.parse::<Ipv6Addr>().ok()?;
            address.len() + 2
        }
        None => server.find(':').unwrap_or(server.len()),
    };
    match server.split_at(end) {
        (host, "" | ":") => Some((host, None)),
        (host, port) => Some((host, Some(port.strip_prefix(':')?.parse().ok()?))),
    }
}
